"""The crib can be mastered: a controller that is given the truth grasps and rolls."""

from itertools import islice

import numpy as np
import pytest

from tests.support import grasping, rolling
from tests.support.crib import GRASPABLE, babbling, crib, lay_out
from uema.agent.body.prone import lay_prone

each_age = pytest.mark.parametrize("months", [3, 6, 12])


@pytest.fixture(scope="module")
def world():
    return crib()


@each_age
@pytest.mark.parametrize("name", GRASPABLE)
def test_each_graspable_toy_is_grasped_within_6_seconds_without_pain(world, name, months):
    lay_out(world, months, seed=months)
    toy, before = world.survey.toys.index(name), world.truth().toys
    commands = grasping.rehearse(world, toy, np.random.default_rng(0))[-1].commands
    assert grasping.attempt(world, toy, commands[:120]).is_good
    is_loose = world.scene.motions[name] == "loose"
    assert not is_loose or world.truth().toys[toy, 2] > before[toy, 2] + 0.02


@each_age
def test_it_rolls_both_ways_within_8_seconds_and_the_mat_does_not_hurt(months):
    world = crib(months, without=("block",))
    for to in ("prone", "supine"):
        ticks, pain = rolling.attempt(world, to, rolling.rolling(world, to))
        assert ticks and pain < 0.5
        if to == "prone":
            world.begin(months, 0, world.streams)
            lay_prone(world)


def test_babbling_does_neither(world):
    lay_out(world, 6, seed=0)
    block = world.survey.toys.index("block")
    assert not grasping.attempt(world, block, islice(babbling(world), 120)).is_grasped
    lay_prone(world)
    assert world.truth().chest_up < -0.95
    assert rolling.attempt(world, "supine", babbling(world), ticks=100)[0] is None
