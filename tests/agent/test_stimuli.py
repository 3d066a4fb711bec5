"""Fixed things and things on a path, and toys and carers around a body from a file."""

import numpy as np
import pytest

from tests.support.bodies import drive, world_of
from tests.support.lives import ARM
from uema.agent.body.setting_up import new_world
from uema.agent.body.survey import FIRST_TOY
from uema.agent.plugins import CarerError
from uema.agent.settings import BodySettings, SceneSettings

PATH = [(0, 0, -0.1, 0), (0.5, 0, 0.1, 0), (0.75, 0, 0.1, 0.05)]
#: A free body with an unnamed joint and a keyframe, among a turned free toy, a mocap toy and a
#: table. Its defaults would spoil any toy that took them.
CRAWLER = """<mujoco><compiler angle="radian" texturedir="art"/>
  <default><joint limited="true" range="-.5 .5" damping=".1"/>
    <geom margin=".002" group="1"/></default>
  <worldbody><geom type="plane" size="2 2 .1"/><camera pos="0 0 1.5"/>
  <body pos="0 -.6 .1"><geom type="box" size=".2 .2 .1"/></body>
  <body name="trunk" pos="0 0 .05"><freejoint/><geom type="box" size=".1 .1 .05"/>
    <body name="arm" pos=".12 0 0"><joint name="j" axis="0 0 1"/>
      <geom type="capsule" fromto="0 0 0 .1 0 0" size=".02"/></body></body>
  <body name="die" pos="-.3 .3 .03" euler="0 0 1"><freejoint/>
    <geom type="box" size=".03 .03 .03"/></body>
  <body name="lamp" mocap="true" pos=".5 .5 .3"><geom size=".04"/></body>
  <body name="door" pos=".8 0 .2"><joint axis="0 0 1"/><geom size=".04"/></body>
  </worldbody><actuator><position joint="j" kp="1" ctrlrange="-.5 .5"/></actuator>
  <keyframe><key qpos="0 .1 .05 1 0 0 0 .2 -.3 .3 .03 .8775826 0 0 .4794255 .1"/></keyframe>
</mujoco>"""


def toy(name, position, motion, **more):
    return {"name": name, "position": position, "colour": (1, 0, 1), "motion": motion} | more


def place(world, name):
    return world.truth().toys[world.survey.toys.index(name)]


def ask(world, callback, ticks=1):
    world.carers.consult(world, False, callback)
    drive(world, 0, ticks)


@pytest.mark.parametrize("name", ["nursery", "den", "playroom", "crib", "toybox"])
def test_a_flat_thing_is_seen_and_stays_and_another_keeps_to_its_path(name):
    toys = [
        toy("card", (0.03, 0, 0.26), "fixed", shape="flat", size=0.06, anchor="room"),
        toy("train", (0, 0, 0.6), "path", path=PATH, anchor="room"),
    ]
    body = BodySettings(age_months=6 if name in ("crib", "toybox") else None, eye_pixels=16)
    world = new_world(body, SceneSettings(name=name, toys=toys), None)
    card, track, touched = world.survey.toys.index("card"), [], 0
    motors = np.random.default_rng(0).choice(np.float32([-1, 1]), (7, len(world.plan.motors)))
    assert (world.sense()[1].mask == FIRST_TOY + card).mean() > 0.05
    for tick in range(31):
        track.append(place(world, "train"))
        touched += world.truth().touching[card]
        assert place(world, "card") == pytest.approx((0.03, 0, 0.26), abs=1e-4)
        assert world.act(motors[tick // 5])
    assert touched
    wanted = [(0, -0.1, 0.6), (0, 0, 0.6), (0, 0.1, 0.6), (0, 0.1, 0.65), (0, -0.08, 0.6)]
    np.testing.assert_allclose(np.array(track)[[0, 5, 10, 15, 16]], wanted, atol=1e-6)
    np.testing.assert_allclose(track[16:31], track[1:16], atol=1e-6)


def test_a_fixed_thing_stops_an_arm_and_one_out_of_the_way_changes_nothing():
    def swung(*toys):
        return drive(world_of(ARM, {"toys": toys}), (1, 0), 30)[0]

    assert swung(toy("post", (0.12, 0.12, 0.05), "fixed")) < 0.5 < 1.4 < swung()
    assert swung(toy("post", (1, 1, 0.05), "fixed")) == pytest.approx(swung(), abs=1e-6)


def test_toys_of_every_motion_join_a_file_and_take_none_of_its_defaults():
    toys = [
        toy("hung", (0, 0.5, 0.4), "hanging", pattern="checks"),
        toy("drifter", (0, 0.8, 0.4), "drifting"),
        toy("loose", (-0.5, 0, 0.9), "loose"),
        toy("sunk", (0, -0.6, 0.2), "fixed"),
        toy("train", (0, 1.2, 0.5), "path", path=PATH),
        toy("rattle", (0, 0, 0), "held", tied_to="arm"),
    ]
    world, bare = world_of(CRAWLER, {"toys": toys}), world_of(CRAWLER)
    assert world.survey.toys == [*bare.survey.toys, *(each["name"] for each in toys)]
    assert world.plan.motors == bare.plan.motors and not world.pending_warnings
    np.testing.assert_allclose(world.data.qpos[: bare.model.nq], bare.data.qpos)
    held = place(world, "rattle")
    drive(world, -1, 20)
    assert place(world, "hung") == pytest.approx((0, 0.5, 0.4), abs=1e-6)
    assert place(world, "drifter")[1] > 0.82 and place(world, "loose")[2] < 0.05
    assert place(world, "sunk") == pytest.approx((0, -0.6, 0.2), abs=1e-6)
    assert place(world, "train")[1] == pytest.approx(1.2, abs=1e-6)
    assert np.linalg.norm(place(world, "rattle") - held) > 0.02


def test_a_toy_that_is_tied_to_a_files_hand_follows_it():
    tied = toy("bell", (0, 0.5, 0.4), "tethered", tied_to="Hand")
    arm = ARM.replace('<body pos=".2', '<body name="hand" pos=".2')
    for tether, moves in ((True, True), (False, False)):
        world = world_of(arm, {"toys": [tied], "tether": tether})
        drive(world, (1, 0), 30)
        assert (place(world, "bell")[1] > 0.6) == moves


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"toys": [toy("puck", (0, 0, 1), "fixed")]}, "has a part 'puck'"),
        ({"toys": [toy("b", (0, 0, 1), "held")]}, "unknown part 'left_foot'; choose from a, puck"),
        ({"without": ["ball"]}, "takes away only scene.toys"),
        ({"mirror": True}, "scene.mirror is for `mimo`"),
    ],
)
def test_what_a_file_cannot_take_is_refused(scene, message):
    with pytest.raises(ValueError, match=message):
        world_of(ARM, scene)


def test_a_carer_moves_a_files_free_and_mocap_toys_and_no_other():
    world = world_of(CRAWLER)
    ask(world, lambda care: [care.put_away(name) for name in ("die", "lamp")], 5)
    assert np.isnan(world.truth().toys[:2]).all() and np.isfinite(place(world, "door")).all()
    ask(world, lambda c: (c.move("die", (-0.5, 0, 0.03), (0, 0, 30)), c.move("lamp", (0, 1, 1))))
    assert place(world, "die") == pytest.approx((-0.5, 0, 0.03), abs=0.003)
    assert 2 * np.arccos(world.data.body("die").xquat[0]) == pytest.approx(1 + np.pi / 6, abs=1e-3)
    ask(world, lambda care: care.move("lamp", (0, 0, 1), ticks=10), 5)
    assert place(world, "lamp") == pytest.approx((0, 0.5, 1))
    with pytest.raises(
        CarerError, match="'door', which is not free to move; choose from die, lamp"
    ):
        ask(world, lambda care: care.put_away("door"))


@pytest.mark.parametrize("enabled", [True, None])
def test_the_routine_looks_after_a_files_toys_and_body_only_if_asked(enabled):
    routine = {"enabled": enabled, "patience_seconds": 2, "stuck_seconds": 2}
    world = world_of(CRAWLER, {"toys": [toy("cube", (1, 1, 0.04), "loose")]}, {"routine": routine})
    world.data.qpos[:7], world.data.qpos[8:10] = (0.3, 0, 0.05, 0, 1, 0, 0), (-1, -1)
    drive(world, 0, 80)
    assert (np.linalg.norm(place(world, "die")[:2] - (-0.3, 0.3)) < 0.02) == bool(enabled)
    assert np.allclose(world.data.qpos[:7], (0, 0.1, 0.05, 1, 0, 0, 0), atol=0.01) == bool(enabled)


def test_a_files_body_is_laid_where_it_is_told_unless_its_root_is_fixed():
    world = world_of(
        CRAWLER, {"toys": [toy("rattle", (0, 0, 0), "held", tied_to="arm", size=0.02)]}
    )
    drive(world, -1, 10)
    ask(world, lambda care: care.lay_on_back((-1, -1), heading=180))
    assert world.data.qpos[:8] == pytest.approx((-1, -1, 0.05, 0, 0, 0, 1, 0.2), abs=0.01)
    assert place(world, "rattle") == pytest.approx((-1.218, -1.02, 0.05), abs=0.01)
    with pytest.raises(CarerError, match="its root is not free"):
        ask(world_of(ARM), lambda care: care.lay_on_back())


def test_a_file_keeps_its_state_when_a_toy_comes():
    old = world_of(CRAWLER)
    old.data.qvel[-1] = 1
    ask(old, lambda care: (care.move("lamp", (0, 1, 1)), care.move("die", (-1, 0, 0.03))), 5)
    drive(old, -1, 5)
    new = world_of(CRAWLER, {"toys": [toy("card", (1, 1, 1), "fixed")]})
    new.move_in_from(old)
    np.testing.assert_allclose(drive(new, 1, 5)[: old.model.nq], drive(old, 1, 5), atol=1e-4)
    assert place(new, "lamp") == pytest.approx((0, 1, 1))
