"""Goals of place: any remembered posture."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.readings import Array
from uema.agent.goals.delegation import Points
from uema.agent.goals.goal import Goal, Outcomes
from uema.agent.goals.percept import Percept
from uema.agent.goals.space import END, GoalSpace

#: Ticks between two remembered places.
_EVERY = 97
#: How strongly a place is wanted for being far from here.
RESTLESSNESS = 4


class PlaceGoals(GoalSpace):
    """residual = [joints - remembered, limbs' ends - remembered]."""

    outcomes = 32

    def misses(self, percept: Percept, memory: Outcomes) -> Array:
        misses = np.full(self.outcomes, np.inf)
        if percept.tick % _EVERY == 0:
            misses[percept.tick // _EVERY % self.outcomes] = 0
        return misses

    def appeal(self, percept: Percept, memory: Outcomes) -> Array:
        return RESTLESSNESS * self.remoteness(percept, memory)

    def residual(self, goal: Goal, angles: Tensor, parts: Tensor) -> Tensor:
        ends = (parts[:, self.plan.limb_ends, :3] - torch.tensor(goal.ends)) / END
        return torch.cat([self.joint_residual(goal, angles), ends.flatten(1)], 1)

    def points(self, goal: Goal, foreseen: Callable[[], Tensor]) -> Points:
        return Points.of_parts(self.plan.limb_ends, goal.ends, END)
