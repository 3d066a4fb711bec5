"""Who moves the body in a trial: each gives the motor output for a tick."""

from collections.abc import Callable

import numpy as np

from uema.agent.body.world import World
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.readings import Array
from uema.agent.common.stages import Stage
from uema.agent.mind import Circumstances, Mind

Policy = Callable[[int], Array]


def by_mind(world: World, mind: Mind, age: int = 0) -> Policy:
    def policy(tick: int) -> Array:
        return mind.think(
            world.sense()[0], Circumstances(age + tick, Stage.COHERENCE, False, world.lesions)
        ).motor

    return policy


def by_babbling(world: World, babbling: Babbling) -> Policy:
    def policy(tick: int) -> Array:
        goals = babbling.goals(tick, 1)
        return np.asarray(commands_toward(world.plan, goals, world.muscles.target)[0])

    return policy
