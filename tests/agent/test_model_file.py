"""A body file is frozen as the model that MuJoCo makes of it, or refused with the cause."""

import io
import os
import signal
import subprocess
import threading
import zipfile
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pytest
from PIL import Image

from tests.support.bodies import drive, lever
from uema.agent.body.model_archive import differences
from uema.agent.body.model_file import freeze, is_same_body, thaw
from uema.agent.body.setting_up import new_world
from uema.agent.settings import BodySettings, LesionSettings, SceneSettings, SelfSettings

MOTOR = '<motor joint="j" ctrlrange="-1 1"/>'
GYMNASIUM = sorted((Path(gymnasium.__file__).parent / "envs/mujoco/assets").glob("*.xml"))
SWARM = lever(
    MOTOR,
    scene='<replicate count="1000"><replicate count="1000"><body><geom size="1"/></body>'
    "</replicate></replicate>",
)


def write(folder, files):
    """Returns the path of the first."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files))


def wedge(length):
    return f"v 0 0 0\nv {length} 0 0\nv 0 .1 0\nv 0 0 .1\n"


def png(colour):
    Image.new("RGB", (40, 40), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def stored_by_the_release(xml):
    with zipfile.ZipFile(frozen := io.BytesIO(), "w") as archive:
        archive.writestr("model.xml", xml)
    return frozen.getvalue()


@pytest.mark.filterwarnings("ignore:compiler attribute")
@pytest.mark.parametrize("path", GYMNASIUM, ids=lambda path: path.stem)
def test_gymnasiums_models_move_as_in_plain_mujoco(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frozen, random = freeze(path), np.random.default_rng(0)
    world = new_world(BodySettings(control="torque"), SceneSettings(), frozen)
    world.modulate(SelfSettings(body_function="off"))
    assert not list(tmp_path.iterdir()), "only plain MuJoCo leaves a log in the working folder"
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.timestep, data = world.model.opt.timestep, mujoco.MjData(model)
    for _ in range(10):
        command = random.integers(-8, 9, model.nu) / 8
        data.ctrl[:] = command * model.actuator_ctrlrange[:, 1]
        mujoco.mj_step(model, data, world.steps)
        assert drive(world, command, 1) == pytest.approx(data.qpos, abs=1e-6)
    assert np.abs(data.qpos - model.qpos0).max() > 1e-4
    servos = new_world(BodySettings(), SceneSettings(), frozen)
    for _ in range(10):
        drive(servos, random.uniform(-1, 1, model.nu), 1)
    if "humanoid" in path.stem:
        assert len(servos.plan.limbs) == 5 and not servos.plan.gaze_motors.any()


def test_a_model_of_many_files_is_frozen_whole(tmp_path):
    main = write(tmp_path, {
        "scene/main.xml": b'\xef\xbb\xbf<mujoco>\r\n<!-- d\xe9cor -- new -->'
        b'<compiler meshdir="../shapes" assetdir="other"/><include file="common.xml"/>'
        b'<asset><mesh file="wedge.obj"/><model name="arm" file="robot\\arm.xml"/>'
        b'<texture name="t" type="2d" file="paint.png"/><material name="m" texture="t"/>'
        b'<hfield name="h" file="../scene/other/paint.png" size="1 1 1 1"/></asset>'
        b'<worldbody><body name="R&D caf\xe9"><geom type="mesh" mesh="wedge" material="m"/></body>'
        b'<attach model="arm" body="link" prefix="arm/"/></worldbody></mujoco>',
        "scene/common.xml": '<mujoco><default><geom density="3000"/></default></mujoco>',
        "scene/robot/common.xml": '<mujoco><default><geom density="500"/></default></mujoco>',
        "scene/robot/arm.xml": '<mujoco><include file="common.xml"/><asset><mesh file="wedge.obj"/>'
        '</asset><worldbody><body name="link"><joint name="j" range="-33.3333333 10"/>'
        f'<geom type="mesh" mesh="wedge"/></body></worldbody><actuator>{MOTOR}</actuator></mujoco>',
        "scene/robot/wedge.obj": wedge(0.3),
        "scene/other/wedge.obj": wedge(0.2),
        "scene/other/paint.png": png("blue"),
        "shapes/wedge.obj": wedge(0.1),
    })  # fmt: skip
    expected, frozen = mujoco.MjModel.from_xml_path(str(main)), freeze(main)
    write(tmp_path, {"scene/other/paint.png": png("red")})
    assert not is_same_body(main, frozen)
    for file in list(tmp_path.rglob("*.*")):
        file.unlink()
    model = thaw(frozen, with_textures=True).model
    assert all(name.startswith("name") for name in differences(model, expected))
    assert model.body_mass[1:] == pytest.approx([0.5, 0.25])
    assert model.body(1).name == "R&D café"


def test_an_attached_model_keeps_its_own_compiler_settings(tmp_path):
    main = write(tmp_path, {
        "main.MJCF": '<mujoco><asset><model name="arm" file="arm.xml"/></asset><worldbody>'
        '<attach model="arm" body="link" prefix="a"/></worldbody></mujoco>',
        "arm.xml": '<mujoco><compiler inertiafromgeom="true"/><worldbody><body name="link">'
        '<inertial pos="0 0 0" mass="7" diaginertia="1 1 1"/><joint name="j"/>'
        f'<geom size=".1" mass="2"/></body></worldbody><actuator>{MOTOR}</actuator></mujoco>',
    })  # fmt: skip
    assert thaw(freeze(main)).model.body_mass[1] == pytest.approx(2)


def test_a_urdf_is_refused_with_a_hint_that_works(tmp_path):
    urdf = write(tmp_path, {
        "hinge.urdf": '<robot name="r"><link name="post"/><link name="door"><collision><geometry>'
        '<sphere radius=".1"/></geometry></collision></link><joint name="JOINT" type="revolute">'
        '<parent link="post"/><child link="door"/><limit lower="0" upper="2" effort="7"/></joint>'
        "</robot>"
    })  # fmt: skip
    with pytest.raises(ValueError, match="URDF, which has no actuators") as error:
        freeze(urdf)
    hint = write(tmp_path, {"hinge.xml": str(error.value).partition("adds them: ")[2]})
    world = new_world(BodySettings(), SceneSettings(), freeze(hint))
    assert world.muscles.strength.tolist() == [[-7, 7]]


CLOTH = '<flexcomp name="cloth" dim="2" count="2 2 1" spacing="1 1 1"><edge equality="true"/>'
BAD = {
    "no body file": None,
    "actuators": "<mujoco/>",
    "line 4": '<mujoco>\n<worldbody>\n\n<geom size="-1"/></worldbody></mujoco>',
    "gone.xml": '<mujoco><include file="gone.xml"/></mujoco>',
    "already included": '<mujoco><include file="body.xml"/></mujoco>',
    "UTF-16": lever(MOTOR).encode("utf-16"),
    "flex 'cloth' is not supported": lever(MOTOR, scene=f"{CLOTH}</flexcomp>"),
    "timestep": lever(MOTOR).replace("<option ", '<option timestep="1e-9" '),
    "256 MB": '<mujoco><asset><texture name="t" builtin="flat" width="30000"/></asset></mujoco>',
    "300 free joints": lever(
        MOTOR, scene='<replicate count="300"><body><freejoint/><geom size="1"/></body></replicate>'
    ),
    "limit of 4 s": SWARM,
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_model_is_refused_in_one_line(tmp_path, cause):
    if BAD[cause]:
        write(tmp_path, {"body.xml": BAD[cause]})
    with pytest.raises(ValueError, match=cause) as error:
        freeze(tmp_path / "body.xml")
    assert "\n" not in str(error.value)


def test_an_interrupt_ends_the_reading(tmp_path, monkeypatch):
    readers, communicate = [], subprocess.Popen.communicate

    def interrupted(reader, *arguments, **options):
        readers.append(reader)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        return communicate(reader, *arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "communicate", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            freeze(write(tmp_path, {"swarm.xml": SWARM}))
    finally:
        signal.signal(signal.SIGINT, before)
    assert readers[0].wait() == -signal.SIGKILL


#: Today this would have no eye on the lever, a felt ball joint and a wider target, or be refused.
OLD = lever(
    '<position joint="j" kp="30" kv="2"/>',
    geom='size=".1"/><camera/><body pos=".3 0 0"><joint type="ball"/><geom size=".1"/></body><site',
    scene=f"<camera/>{CLOTH.replace('<flexcomp', '<flexcomp pos=~5 5 5~')}</flexcomp>",
).replace("~", '"')


def test_a_model_that_the_release_stored_is_read_as_it_was(tmp_path, caplog):
    stored = stored_by_the_release(OLD)
    world = new_world(BodySettings(), SceneSettings(), stored)
    assert world.plan.limbs == ("trunk",) and world.plan.eye_parts.tolist() == [0]
    assert len(world.plan.joint_limb) == 1 and len(world.survey.toys) == 4
    assert world.muscles.span.tolist() == [[-1, 1]]
    world.check(LesionSettings(vestibular=1))
    assert "lesions.vestibular cannot take effect" in caplog.text
    assert is_same_body(write(tmp_path, {"same.xml": f"<!-- a note -->{OLD}"}), stored)
    assert not is_same_body(stored_by_the_release(OLD.replace('kp="30"', 'kp="30.00001"')), stored)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_stored_model_does_not_tell_where_its_files_lay(tmp_path, is_absolute):
    folder, mesh = tmp_path / "R&D", '<asset><mesh file="wedge.obj"/></asset>'
    meshdir = f'<compiler meshdir="{tmp_path}/R&amp;D/parts"/>'
    files = {
        "body.xml": lever(MOTOR, scene='<geom type="mesh" mesh="wedge" pos="1 0 0"/>').replace(
            "<worldbody>",
            (meshdir + mesh if is_absolute else '<include file="parts/a.xml"/>') + "<worldbody>",
        ),
        "parts/a.xml": f"<mujoco>{mesh}</mujoco>",
        "parts/wedge.obj": wedge(0.2),
    }
    frozen = freeze(write(folder, files))
    with zipfile.ZipFile(io.BytesIO(frozen)) as archive:
        told = " ".join(archive.namelist()) + archive.read("model.xml").decode()
    assert tmp_path.name not in told and thaw(frozen).model.nmesh == 1
