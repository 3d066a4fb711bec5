import mujoco
import numpy as np
import pytest

from tests.support.crib import crib, lie_still
from uema.agent.body.portrait import ExternalCamera
from uema.agent.body.rooms import CRIB_MIDDLE
from uema.agent.common.babbling import commands_toward
from uema.agent.common.random_streams import RandomStreams
from uema.agent.settings import LesionSettings

HASTY = {"patience_seconds": 2, "stuck_seconds": 3}
IN_REACH = ("rattle", "ring", "block")


def place(world, toy):
    return world.truth().toys[world.survey.toys.index(toy)]


def reach_needed(world, toy):
    """From the nearer shoulder, over the length of the arm to the middle of the fingers."""
    length = sum(world.model.body(f"left_{p}").pos[2] for p in ("forearm", "hand", "fingers"))
    shoulders = [world.data.body(f"{side}_arm").xpos for side in ("left", "right")]
    return np.linalg.norm(place(world, toy) - shoulders, axis=1).min() / length


def moved(world, shift=(0, 0, 0), axis=(0, 0, 1), degrees=0):
    """As if it had got there by itself."""
    state, turn, pose = world.state(), np.empty(4), world.data.joint("pelvis").qpos
    mujoco.mju_axisAngle2Quat(turn, np.array(axis, float), np.radians(degrees))
    pose[:3] += shift
    mujoco.mju_mulQuat(pose[3:], turn, pose[3:].copy())
    world.restore(state | {"physics": world.state()["physics"]})


def test_layouts_differ_by_seed_and_keep_toys_in_reach_at_every_age():
    sides = set()
    for seed, months in enumerate((1, 2, 3, 6, 12, 24)):
        world = crib(months, seed=seed)
        assert all(0.5 < reach_needed(world, toy) < 1 for toy in IN_REACH)
        assert not any(readings.pain.any() for readings, _ in lie_still(world, 5))
        sides.add(tuple(np.sign([place(world, toy)[1] for toy in ("rattle", "burr")])))
    assert len(sides) > 2
    assert np.array_equal(crib(seed=3).data.qpos, crib(seed=3).data.qpos)


def test_the_carer_lays_the_toys_out_anew_and_those_ticks_are_marked():
    world = crib(routine={"rearrange_seconds": 3})
    truths = [truth for _, truth in lie_still(world, 110)]
    handled = np.flatnonzero([truth.handled for truth in truths])
    assert handled.tolist() == list(range(60, 80))
    shifts = np.linalg.norm(truths[-1].toys - truths[59].toys, axis=1)
    assert np.nanmax(shifts) > 0.1 and np.nanmedian(shifts) > 0.01


def test_a_new_toy_arrives_when_it_is_due_and_history_is_told():
    world = crib()
    assert np.isnan(place(world, "peg")).all()
    world.tick = 25 * 1200 - 5
    lie_still(world, 45, events=(events := []))
    assert reach_needed(world, "peg") < 1 and np.isnan(place(world, "stick")).all()
    assert events == [{"carer": "routine", "did": "brought a new toy", "toy": "peg"}]
    world.begin(12, 200 * 1200, RandomStreams(1))
    assert np.isfinite(world.truth().toys).all()


@pytest.mark.parametrize("thrown_to", [(0.7, 0.5, 0.02), (2.0, 0.5, 0.02)])
def test_a_dropped_toy_is_returned_from_inside_the_walls_or_beyond_them(thrown_to):
    world = crib(routine=HASTY)
    world.data.joint("toy:block:free").qpos[:3] = thrown_to
    lie_still(world, 30)
    assert reach_needed(world, "block") > 2
    lie_still(world, 60)
    assert reach_needed(world, "block") < 1


def test_toys_are_hung_where_the_infant_now_lies():
    world = crib(routine=HASTY)
    moved(world, (0, 0.25, 0), degrees=70)
    assert reach_needed(world, "rattle") > 1
    lie_still(world, 95)
    assert all(reach_needed(world, toy) < 1 for toy in IN_REACH)
    assert world.sense()[1].mask.max() > 1


@pytest.mark.parametrize("months", [1, 12])
def test_an_infant_that_is_stuck_on_its_front_is_laid_on_its_back(months):
    world = crib(months, routine=HASTY, without=("burr",))
    world.data.qpos[7:54], world.muscles.target = (
        world.scene.sleep_pose[7:54],
        world.plan.sleep_rest,
    )
    moved(world, axis=(1, 0, 0), degrees=180)
    felt = lie_still(world, 160, events=(events := []))
    truths = [truth for _, truth in felt]
    assert truths[55].chest_up < -0.8 and truths[-1].chest_up > 0.9
    assert not any(readings.pain.any() for readings, _ in felt)
    assert np.sum([truth.handled for truth in truths]) >= 49
    assert events[0]["did"] == "laid the infant on its back"


def test_an_infant_that_lies_against_a_wall_is_brought_to_the_middle():
    world = crib(routine=HASTY)
    moved(world, (0, 0.52, 0))
    lie_still(world, 140)
    assert np.linalg.norm(world.data.body("pelvis").xpos[:2] - CRIB_MIDDLE) < 0.05


def test_without_the_carer_nothing_is_moved():
    world = crib(routine=HASTY | {"rearrange_seconds": 2, "enabled": False})
    assert not any(truth.handled for _, truth in lie_still(world, 70))


def test_a_world_is_restored_exactly_while_the_carer_is_at_work():
    world, twin = (crib(routine=HASTY | {"stuck_seconds": 1}) for _ in range(2))
    moved(world, (0, 0.52, 0))
    lie_still(world, 45)
    assert world.handling.holds_infant
    twin.restore(world.state())
    for each in (world, twin):
        lie_still(each, 60)
    for name, array in world.state().items():
        assert array.tobytes() == twin.state()[name].tobytes(), name


@pytest.mark.parametrize(("tether", "least", "most"), [(True, 0.02, 0.2), (False, 0, 0.001)])
def test_the_bell_follows_the_left_foot(tether, least, most):
    world = crib(tether=tether)
    lie_still(world, 10)
    goal, before = world.plan.rest.copy(), place(world, "bell")
    goal[[world.plan.motors.index(f"left_{name}") for name in ("hip_flex", "knee")]] -= 0.5
    for _ in range(20):
        world.act(commands_toward(world.plan, goal[None], world.muscles.target)[0])
    assert least <= np.linalg.norm(place(world, "bell") - before) < most


def closing(months, side, face, lesion=0.0):
    """Degrees by which the fingers close when a rod presses on that face of the hand."""
    rod = {"name": "rod", "position": (0, 0, 1), "anchor": "room", "colour": (1, 0, 0)}
    others = ("ball", "burr", "rattle", "ring")
    world = crib(months, toys=[rod | {"size": 0.006, "motion": "fixed"}], without=others)
    world.impair(LesionSettings(palmar_reflex=lesion))
    lie_still(world, 15)
    palm, knuckles = world.data.geom(f"{side}_hand_0"), world.data.joint(f"{side}_knuckles").qpos
    outward = palm.xmat.reshape(3, 3)[:, 1] * (1 if (side == "left") == (face == "palm") else -1)
    at = palm.xpos + outward * (world.model.geom(f"{side}_hand_0").size[1] + 0.003)
    world.handling.begin({"do": "move", "toy": "rod", "position": at, "turn": None, "ticks": 0})
    before = knuckles[0]
    lie_still(world, 8)
    return np.degrees(before - knuckles[0])


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_touch_in_the_palm_closes_a_young_hand_and_one_on_its_back_does_not(side):
    assert closing(1, side, "palm") > 45 and abs(closing(1, side, "back")) < 5


def test_the_palmar_reflex_fades_with_age_and_has_a_lesion():
    assert 10 < closing(5, "left", "palm") < 0.6 * closing(2, "left", "palm")
    assert abs(closing(7, "left", "palm")) < 5 and abs(closing(1, "left", "palm", lesion=1)) < 5
    with pytest.raises(ValueError, match="born under 6 months"):
        crib(7).check(LesionSettings(palmar_reflex=1))


def test_a_tether_is_drawn_however_its_limb_is_spelled():
    def picture(limb):
        bell = {"name": "bell", "position": (0.1, 0, 0.4), "colour": (0, 0, 1)}
        world = crib(toys=[bell | {"motion": "tethered", "tied_to": limb}])
        return ExternalCamera(world).picture(world.data.qpos, 96, 64)

    assert np.array_equal(picture("Right_Foot"), picture("right_foot"))
