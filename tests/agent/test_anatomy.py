"""Eyes and limbs are found in a body file, and the eyes and the film show what is there."""

import logging

import mujoco
import numpy as np
import pytest

from tests.support.bodies import drive, lever, world_of
from uema.agent.body.findings import findings
from uema.agent.body.portrait import ExternalCamera
from uema.agent.body.survey import BODY
from uema.cli.body_wording import found_lines, warning_lines

MOTOR = '<motor joint="j" ctrlrange="-1 1"/>'
OVERHEAD = '<camera name="top" pos="0 0 1.2" {}/>'


def robot(tree, cameras=""):
    """From nested (name, place, vector to its end, what it carries...), each on a driven hinge."""
    names = []

    def part(name, place, end, *carried):
        names.append(name)
        inside = "".join(each if isinstance(each, str) else part(*each) for each in carried)
        return f"""<body name="{name}" pos="{place}"><joint name="{name}" range="-50 50"/>
          <geom type="capsule" size=".01" fromto="0 0 0 {end}"/>{inside}</body>"""

    bodies = part(*tree)
    motors = "".join(f'<motor joint="{name}" ctrlrange="-1 1"/>' for name in names)
    return f"""<mujoco><option gravity="0 0 0"/><worldbody>{cameras}{bodies}</worldbody>
      <actuator>{motors}</actuator></mujoco>"""


def biped(on_a="", on_top="", on_spine="", cameras=""):
    """No name tells what a part is: a and b are arms, and d and e are legs on the pelvis c."""
    legs = [(name, f"0 {y} -.1", "0 0 -.6") for name, y in (("d", 0.1), ("e", -0.1))]
    arms = ("a", "0 .1 .4", "0 .45 0", on_a), ("b", "0 -.1 .4", "0 -.45 0")
    top, pelvis = ("top", "0 0 .5", "0 0 .12", on_top), ("c", "0 0 -.05", "0 0 -.1", *legs)
    return robot(("spine", "0 0 1", "0 0 .4", on_spine, top, *arms, pelvis), cameras)


LENS, CHASE = '<camera name="lens"/>', '<camera name="chase" mode="track" pos="0 0 2"/>'


@pytest.mark.parametrize(
    "xml, eyes, limbs, gaze",
    [
        (biped(on_top=LENS, on_a="<camera/>"), ["lens"], "a b d e", 2),
        (biped(on_a=LENS, on_spine=CHASE), ["chase"], "top a b d e", 0),
        (biped(on_a=LENS, on_spine=CHASE, cameras=OVERHEAD.format("")), ["top"], "top a b d e", 0),
        (biped(on_a=LENS), ["lens"], "top a b d e", 2),
    ],
)
def test_eyes_and_limbs_are_found_by_shape(xml, eyes, limbs, gaze):
    world = world_of(xml)
    assert [eye["camera"] for eye in findings(world)["eyes"]] == eyes
    assert world.plan.limbs == ("trunk", *limbs.split())
    assert world.plan.gaze_motors.sum() == gaze and len(world.plan.eye_parts) == bool(gaze)
    # No limb is babbled as if it were a neck.
    assert (np.abs(world.plan.gaze_axes[world.plan.motor_limb > 0]) < 1e-3).all()


def test_an_arm_with_fingers_and_a_wrist_camera_is_one_limb():
    fingers = [(f"jaw{n}", f".05 {y} 0", ".05 0 0") for n, y in enumerate((0.02, -0.02))]
    tool = ("link3", ".3 0 0", ".05 0 0", LENS, *fingers)
    world = world_of(robot(("link1", "0 0 0", ".3 0 0", ("link2", ".3 0 0", ".3 0 0", tool))))
    assert world.plan.limbs == ("trunk", "link1") and world.plan.motor_limb.all()


def test_settings_override_eyes_and_limbs():
    xml = biped(on_top=LENS, on_a="<camera/>")
    world = world_of(xml, eyes=("camera 1", "lens"), limbs=("c", "e"))
    assert world.survey.cameras == [1, 0] and world.plan.limbs == ("trunk", "c", "e")
    assert world.plan.motor_limb.tolist() == [0, 0, 0, 0, 1, 1, 2]
    assert "eye_left" not in world_of(xml, eyes=("none",)).sense()[0].senses
    with pytest.raises(ValueError, match=r"body\.eyes: unknown name 'lense'; choose from lens, c"):
        world_of(xml, eyes=("lense",))


def test_an_orthographic_eye_sees_true_sizes_at_any_distance():
    for height in ("1.2", "4"):
        camera = OVERHEAD.format('projection="orthographic" fovy="1"').replace("1.2", height)
        mask = world_of(lever(MOTOR, scene=camera), eye_pixels=100).sense()[1].mask
        columns = np.flatnonzero((mask == BODY).any(0))
        assert (columns.min(), columns.max()) == pytest.approx((47.5, 82), abs=1)


def test_an_eye_with_intrinsics_projects_as_mujoco_does():
    lens = 'sensorsize=".004 .003" focal=".005 .005" principal=".0006 .0003" resolution="64 64"'
    xml = lever(MOTOR, geom='size=".02" pos=".15 .1 0"', scene=OVERHEAD.format(lens))
    world = world_of(xml, eye_pixels=64)
    view = mujoco.MjvCamera()
    view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    vertical, horizontal, clip = np.zeros((3, 2), np.float32)
    mujoco.mjv_cameraFrustum(vertical, horizontal, clip, world.model, view)
    x, y = np.array([0.15, 0.1]) * clip[0] / 1.2
    expected = (vertical[0] - y) / vertical.sum(), (horizontal[0] + x) / horizontal.sum()
    seen = np.argwhere(world.sense()[1].mask == BODY).mean(0) + 0.5
    assert seen == pytest.approx(64 * np.array(expected), abs=0.7)


def test_a_fisheye_is_refused_by_name():
    with pytest.raises(ValueError, match="'top' has a fisheye lens"):
        world_of(lever(MOTOR, scene=OVERHEAD.format('projection="fisheye"')))


@pytest.mark.parametrize("look", ['rgba="0 0 1 .25"', 'material="tinted"'])
def test_glass_tints_what_is_behind_it(look):
    pane = f'<geom type="box" size="1 1 .01" pos="0 0 .5" {look}/>'
    material = '<asset><material name="tinted" rgba="0 0 1 .25"/></asset>'
    (bare, truth), (glazed, behind) = (
        world_of(lever(MOTOR, scene=OVERHEAD.format("") + glass, more=material)).sense()
        for glass in ("", pane)
    )
    body = truth.mask == BODY
    assert body.any() and (behind.mask == truth.mask).all()
    assert (glazed.senses["depth_left"] == bare.senses["depth_left"]).all()
    red, _, blue = glazed.senses["eye_left"][body].T
    assert red == pytest.approx(0.75 * bare.senses["eye_left"][body, 0], abs=1)
    assert blue == pytest.approx(0.25 * 255, abs=3)


def test_the_film_shows_a_body_in_a_closed_room():
    walls = "".join(
        f'<geom type="box" size="{size}" pos="{place}"/>'
        for size, place in (
            ("3 .02 3", "0 -.2 0"), ("3 .02 3", "0 -.3 0"), ("3 .02 3", "0 .4 0"),
            ("3 3 .02", "0 0 .2"),
        )
    )  # fmt: skip
    red = []
    for scene in ("", walls):
        world = world_of(lever(MOTOR, scene=scene))
        picture = ExternalCamera(world).picture(world.data.qpos, 96, 64)
        red.append((picture[..., 0] > 100) & (picture[..., 1] < 20))
    assert red[0].sum() > 100 and red[1].sum() == pytest.approx(red[0].sum(), rel=0.05)


def test_birth_tells_what_it_found_and_warns_of_constant_pain():
    vice = '<body name="vice" pos=".2 0 .04"><geom size=".03"/></body>'
    toy = '<body name="cube" pos="1 0 0"><freejoint/><geom size=".03"/></body>'
    squeezed = lever(MOTOR, 'type="slide" damping="1e9"', scene=vice + toy)
    world = world_of(squeezed)
    before, found = world.state(), findings(world)
    assert all((array == before[name]).all() for name, array in world.state().items())
    assert found_lines(found) == [
        "eyes: none",
        "limbs: trunk (0 motors), lever (1 motor)",
        "toys: cube",
        "missing senses: vision (no camera is an eye), vestibular (no accelerometer or gyro)",
    ]
    (warning,) = warning_lines(found)
    assert "constant pain in lever: at rest, lever presses on vice" in warning
    assert warning_lines(findings(world_of(lever(MOTOR, scene=toy)))) == []


HEAP = """<geom type="plane" size="9 9 1" pos="0 0 -1"/><replicate count="14" offset=".3 0 0">
  <body pos="0 1 -.89"><freejoint/><geom type="box" size=".1 .1 .1"/></body></replicate>"""


def test_a_tick_in_which_mujoco_runs_out_of_memory_is_undone(caplog):
    xml = lever(MOTOR, scene=HEAP, more='<size memory="20K"/>').replace("0 0 0", "0 0 -9", 1)
    world = world_of(xml)
    for _ in range(5):
        before = world.data.qpos.copy()
        if not world.act(np.zeros(1)):
            break
    assert (world.data.qpos == before).all() and "out of memory" in caplog.text
    assert not findings(world)["stable"]
    with pytest.raises(ValueError, match=r"out of memory.*<size memory"):
        world_of(xml.replace("-.89", "-.91"))


def test_mujocos_warnings_are_logged_sparingly_and_its_handler_is_given_back(caplog):
    world = world_of(lever(MOTOR, scene=HEAP.replace("-.89", "-.91"), more='<size memory="48K"/>'))
    assert "arena memory" in warning_lines(findings(world))[0] and not caplog.records
    with caplog.at_level(logging.WARNING, "uema.mujoco"):
        drive(world, 0, 12)
    assert 1 <= len(caplog.messages) <= 2 and "arena memory" in caplog.messages[0]
    assert mujoco.get_mju_user_warning() is None
