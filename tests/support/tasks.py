"""The Gymnasium tasks, and the controllers that are given the truth."""

import gymnasium

from tests.support import grasping, rolling


def task(name, **options):
    return gymnasium.make(f"uema.agent.body.gym:Infant{name}-v0", **options)


def knowing(env, random):
    """The commands of a controller that is given the truth, for the episode that has just begun."""
    world = env.unwrapped.world
    if "Roll" in env.spec.id:
        return rolling.rolling(world, env.unwrapped.to)
    return grasping.rehearse(world, env.unwrapped.toy, random)[-1].commands
