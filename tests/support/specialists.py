"""Ways to specialists that take hundreds of ticks, and not thousands."""

import math
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from unittest import mock

import numpy as np
import torch

from uema.agent.body.setting_up import new_world
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.batches import as_tensors
from uema.agent.common.random_streams import RandomStreams
from uema.agent.settings import BodySettings, SceneSettings
from uema.specialists import mastery, trainer
from uema.specialists.domains import Couplings

EAGER = {
    "sleep.asleep_ticks": 0,
    "specialists.patience": 1,
    "specialists.mastery": 50,
    "specialists.most": 5,
    "specialists.useless": 0,
    "specialists.risen": 1e9,
    "specialists.overtaken": 1e9,
}


@cache
def couplings_after_babbling(model, ticks):
    world = new_world(BodySettings(eye_pixels=8), SceneSettings(), model)
    babbling, felt = Babbling(world.plan, RandomStreams(0)), []
    for tick in range(ticks):
        felt.append(world.sense(eyes_open=False)[0].senses)
        world.act(commands_toward(world.plan, babbling.goals(tick, 1), world.muscles.target)[0])
    couplings = Couplings(world.plan)
    columns = as_tensors({name: np.stack([each[name] for each in felt]) for name in felt[0]})
    couplings.update(columns | {"settled": torch.ones(ticks)})
    return couplings


@contextmanager
def born_having_babbled():
    """And no error is too large for mastery, since rounding decides those of a `tiny` mind."""
    couplings = couplings_after_babbling(None, 1200)
    with (
        mock.patch.multiple(trainer, Couplings=lambda plan: deepcopy(couplings)),
        mock.patch.multiple(mastery, IN_USE=0, LEVELLED=math.inf),
    ):
        yield


def following_intention():
    """Layer 4 takes the last candidate but one, which is intention's if there is a goal. A `tiny`
    mind would choose that only by luck."""
    return mock.patch("uema.agent.action.selection.choose", lambda worth, *_: len(worth) - 2)
