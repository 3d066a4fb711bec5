"""What counts as a touch of the palm, a grasp and a roll."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from tests.support import grasping
from tests.support.crib import crib, lie_still
from uema.agent.body.feats import Grasps, Rolls, reached

STICK = {"name": "rattle", "position": (0, 0, 0.6), "colour": (1, 0, 0), "shape": "rod"}
STICK |= {"size": 0.05, "mass": 0.015, "friction": 1.5, "swing_seconds": 1}


def with_a_rod_against(side, face, months):
    """Its cords press it on the palm if `face` is 1, and on the back of the hand if it is -1."""
    world = crib(months, toys=[STICK], without=("ball", "burr", "ring"), routine={"enabled": False})
    lie_still(world, 10)
    arm, toy, turn = grasping.Arm(world, side), world.survey.toys.index("rattle"), np.empty(4)
    hand = world.data.body(arm.hand)
    frame = hand.xmat.reshape(3, 3)
    outward = face * arm.facing * frame[:, 1]
    place = hand.xpos + 0.7 * arm.length * frame[:, 2] + (arm.thickness + 0.009) * outward
    mujoco.mju_mat2Quat(turn, hand.xmat)
    world.rigging.set_home(toy, place - 0.02 * outward, turn)
    world.rigging.send_home(toy, 0.02 * outward)
    return world, arm, toy


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("face", [1, -1])
def test_only_the_palm_counts_and_sets_off_the_reflex(side, face):
    world, arm, toy = with_a_rod_against(side, face, months=2)
    truths = [truth for _, truth in lie_still(world, 40)]
    assert sum(truth.touching[toy] for truth in truths) > 20
    assert any(reached(truth)[toy] for truth in truths) == (face > 0)
    assert any(truth.gripping[:, toy].any() for truth in truths) == (face > 0)
    knuckles = np.degrees([truth.pose[arm.fingers.qposadr] for truth in truths])
    assert knuckles.min() < -80 if face > 0 else knuckles.min() > -45


def test_a_toy_that_goes_along_on_an_open_hand_is_not_grasped():
    world, arm, toy = with_a_rod_against("left", 1, months=8)
    grasps, truths = Grasps(len(world.plan.limbs), len(world.survey.toys)), []
    command = np.zeros(len(world.plan.motors), np.float32)
    command[arm.motors[0]] = 0.05
    hand, (home, turn) = (
        world.data.body(arm.hand),
        (world.rigging.home(toy), world.rigging.turns[toy]),
    )
    on_palm = (home - hand.xpos) @ hand.xmat.reshape(3, 3)
    for _ in range(70):
        # Its cords keep it on the palm, as its weight would.
        world.rigging.set_home(toy, hand.xpos + hand.xmat.reshape(3, 3) @ on_palm, turn)
        world.act(command)
        truths.append(world.truth())
    places = np.array([truth.toys[toy] for truth in truths if reached(truth)[toy]])
    assert len(places) > 30 and np.linalg.norm(places[-1] - places[0]) > 0.05
    assert not any(grasps.update(truth)[toy] for truth in truths)


@pytest.fixture(scope="module")
def truth():
    return crib().truth()


def grasped_on(truth, grips, metres=0.06, handled=()):
    """The ticks of grasp, while the first toy moves steadily and is gripped on those that are 1."""
    grasps, found = Grasps(*truth.gripping.shape), []
    for tick, grip in enumerate(grips):
        gripping = np.zeros_like(truth.gripping)
        gripping[1, 0] = grip
        toys = truth.toys + metres * tick / len(grips) * np.array([0, 1, 0])
        now = replace(truth, gripping=gripping, toys=toys, handled=tick in handled)
        found += [tick] * int(grasps.update(now)[0])
        state, grasps = grasps.state(), Grasps(*truth.gripping.shape)
        grasps.restore(state)
    return found


def test_a_grasp_needs_a_second_and_5_centimetres_in_one_hold(truth):
    assert grasped_on(truth, [1] * 20) == [19]
    assert grasped_on(truth, [1] * 19, metres=0.2) == []
    assert grasped_on(truth, [1] * 60, metres=0.045) == []
    assert grasped_on(truth, [1] * 10 + [0] * 2 + [1] * 10) == [21]
    assert grasped_on(truth, [1] * 15 + [0] * 3 + [1] * 15, metres=0.3) == []
    assert grasped_on(truth, [0] * 60 + [1] * 20, metres=0.15) == []
    assert grasped_on(truth, [1] * 30, metres=0.3, handled=[15]) == []


def rolled(truth, ups, handled=()):
    rolls = Rolls()
    ticks = (replace(truth, chest_up=up, handled=n in handled) for n, up in enumerate(ups))
    return [(tick, to) for tick, to in enumerate(map(rolls.update, ticks)) if to]


def test_a_roll_ends_lying_flat_and_is_the_infants_own(truth):
    assert rolled(truth, [1, 0] + [-1] * 15 + [1] * 10) == [(11, "prone"), (26, "supine")]
    assert rolled(truth, [1] + [-0.6] * 20 + [1] * 20) == []
    assert rolled(truth, [1] + [-1] * 9 + [1] * 20) == []
    assert rolled(truth, [0] + [-1] * 20) == rolled(truth, [np.nan] * 20) == []
    assert rolled(truth, [-1, 0] + [1] * 30, handled=range(1, 4)) == []
