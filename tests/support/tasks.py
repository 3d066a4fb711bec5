"""The Gymnasium tasks, and the controllers that are given the truth."""

from itertools import chain, repeat

import gymnasium

from tests.support import grasping, rolling


def task(name, **options):
    return gymnasium.make(f"uema.agent.body.gym:Infant{name}-v0", **options)


def knowing(env, random):
    """The commands of a controller that is given the truth, for the episode that has just begun."""
    world = env.unwrapped.world
    if "Roll" in env.spec.id:
        return rolling.rolling(world, env.unwrapped.to)
    commands = grasping.rehearse(world, env.unwrapped.toy, random)[-1].commands
    return chain(commands, repeat(0 * commands[0]))


def episode(env, commands):
    """Its return, whether it ended in success, and whether it was cut off."""
    total = 0.0
    for command in commands:
        _, reward, terminated, truncated, info = env.step(command)
        total += reward
        assert info["is_success"] == terminated
        if terminated or truncated:
            return total, terminated, truncated
    raise AssertionError("the episode did not end")
