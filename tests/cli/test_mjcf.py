"""`mjcf` writes a model that MuJoCo loads by itself, and that a life can be born in."""

import shutil

import mujoco
import numpy as np
import pytest
from PIL import Image

from tests.support.crib import crib, lie_still
from uema.api import open_life

TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
LEVER = """<mujoco><compiler meshdir="../parts"/><asset><mesh file="wedge.obj"/>
  <texture name="t" type="2d" file="../parts/mat.png"/><material name="m" texture="t"/></asset>
  <worldbody><geom type="plane" size="1 1 1" material="m"/><body name="lever" pos="0 0 .3">
  <joint name="j" range="-40 40" damping=".1"/><geom type="mesh" mesh="wedge"/></body></worldbody>
  <actuator><motor joint="j" ctrlrange="-1 1"/></actuator>
  <keyframe><key name="home" qpos=".1"/></keyframe></mujoco>"""


def loaded(path):
    model = mujoco.MjSpec.from_file(str(path)).compile()
    mujoco.mj_resetDataKeyframe(model, data := mujoco.MjData(model), 0)
    mujoco.mj_forward(model, data)
    return model, data


def assert_same(path, world):
    """Every part that is in the scene has the world's mass, shape and pose, and no other is."""
    model, data = loaded(path)
    present = [part for part in range(1, world.model.nbody) if world.data.xpos[part, 2] < 50]
    geoms = np.isin(world.model.geom_bodyid, [0, *present])
    assert np.allclose(model.body_mass[1:], world.model.body_mass[present], rtol=1e-9)
    assert np.allclose(model.geom_size, world.model.geom_size[geoms], rtol=1e-9)
    assert np.allclose(data.geom_xpos, world.data.geom_xpos[geoms], atol=1e-9)
    assert np.allclose(data.geom_xmat, world.data.geom_xmat[geoms], atol=1e-9)
    return model, data


def test_the_crib_at_an_age_stays_as_it_was_laid_out(real, tmp_path):
    real("mjcf", path := tmp_path / "infant.xml", "--age=7.5", "--seed=3")
    model, data = assert_same(path, crib(7.5, seed=3))
    assert model.opt.impratio == 10 and not model.neq and not real.path.exists()
    bell = data.body("toy:bell").xpos.copy()
    mujoco.mj_step(model, data, 200)
    assert np.allclose(data.body("toy:bell").xpos, bell, atol=1e-3)
    assert data.body("chest").xmat[6] > 0.9 and not data.warning.number.any()


def test_the_nursery_keeps_its_weld_and_its_tether(real, tmp_path):
    real("mjcf", path := tmp_path / "nursery.xml", "--scene=nursery", "--set=scene.mirror=true")
    model, data = loaded(path)
    assert model.body_mass[1:].sum() == pytest.approx(10.9 + 4 * 0.04, abs=0.05)
    assert np.abs(data.qacc[model.body("toy:bell").dofadr[0] :][:3]).max() < 1e-3
    mujoco.mj_step(model, data, 100)
    assert model.eq_active0.all() and np.allclose(data.qpos[:3], model.qpos0[:3], atol=0.01)


@pytest.mark.parametrize("name", ["toy box.xml", "toys.mjz"])
def test_textures_come_along(real, tmp_path, name):
    (tmp_path / "here").mkdir()
    real("mjcf", tmp_path / "here" / name, "--scene=toybox")
    model, _ = loaded((tmp_path / "here").rename(tmp_path / "there") / name)
    assert model.ntex > 1 and model.tex_data.std() > 10


def test_a_life_at_a_tick_is_written_and_another_is_born_in_it(real, tmp_path):
    real.live("ada", 30, "--set=body.age_months=4", "--set=body.eye_pixels=8")
    real("mjcf", path := tmp_path / "ada.xml", "--from=ada@20")
    real.live("bea", 0, f"--body={path}", "--set=body.eye_pixels=8")
    ada, bea = (open_life(name, real.path) for name in ("ada", "bea"))
    with ada.agent(at=20) as first, bea.agent() as second:
        assert_same(path, first.world)
        assert_same(path, second.world)
        assert second.world.plan.motors == first.world.plan.motors
        assert second.world.plan.limbs == first.world.plan.limbs
        assert "rattle" in second.world.survey.toys and second.world.plan.eyes == 2
        assert not any(readings.pain.any() for readings, _ in lie_still(second.world, 20))


def test_a_body_file_comes_back_with_its_assets_keyframes_and_added_toys(real, tmp_path):
    for folder in ("robot/parts", "robot/model"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "robot/parts/wedge.obj").write_text(TETRAHEDRON)
    Image.new("RGB", (600, 600), "red").save(tmp_path / "robot/parts/mat.png")
    (body := tmp_path / "robot/model/lever.xml").write_text(LEVER)
    toy = '[{name="cube", position=[0.5, 0, 0.1], colour=[0, 0, 1], motion="loose", shape="box"}]'
    (settings := tmp_path / "toy.toml").write_text(f"scene.toys = {toy}")
    real.live("lever", 10, f"--body={body}", f"--config={settings}")
    shutil.rmtree(tmp_path / "robot")
    said = real("mjcf", path := tmp_path / "lever.xml", "--from=lever")
    with open_life("lever", real.path).agent() as agent:
        model, _ = assert_same(path, agent.world)
    assert "lever_assets" in said and model.tex_width[0] == 600
    assert model.key(1).name == "home" and model.key(1).qpos[0] == 0.1


def test_nothing_is_replaced_and_wrong_input_is_named(real, tmp_path):
    (edited := tmp_path / "edited.xml").write_text("mine")
    assert "already exists" in real.refused("mjcf", edited)
    new = tmp_path / "new.xml"
    assert ".xml or .mjz" in real.refused("mjcf", tmp_path / "infant.txt")
    assert "age_months" in real.refused("mjcf", new, "--age=30")
    assert "not both" in real.refused("mjcf", new, "--from=ada", "--age=3")
    assert "ada" in real.refused("mjcf", new, "--from=ada")
    assert edited.read_text() == "mine" and list(tmp_path.glob("*new*")) == []
