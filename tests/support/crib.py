"""The crib, without a mind."""

import numpy as np

from uema.agent.body.setting_up import new_world
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.random_streams import RandomStreams
from uema.agent.settings import BodySettings, ComponentSettings, SceneSettings

GRASPABLE = ("rattle", "ring", "stick", "block", "peg", "shaker")


def crib(months=6, pace=0, seed=0, routine=None, **scene):
    body = BodySettings(age_months=months, months_per_hour=pace, eye_pixels=8)
    room = SceneSettings(name="crib", **scene)
    return new_world(body, room, None, ComponentSettings(routine=routine or {}), seed)


def lie_still(world, ticks, asleep=False, events=None):
    """The readings and the truth after each tick. What carers log is added to `events`."""
    felt = []
    for _ in range(ticks):
        assert world.act(np.zeros(len(world.plan.motors), np.float32), asleep)
        if events is not None:
            events += world.carers.events
        felt.append(world.sense(eyes_open=False))
    return felt


def lay_out(world, months, seed):
    """As at birth, but at that age and late enough for every toy to have arrived and settled."""
    world.begin(months, 160_000, RandomStreams(seed))
    lie_still(world, 10)


def babbling(world):
    """Its commands, without end."""
    innate = Babbling(world.plan, world.streams)
    while True:
        yield commands_toward(world.plan, innate.goals(world.tick, 1), world.muscles.target)[0]
