"""The search through the forward model for commands whose predicted consequences match a goal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.horizon_head import HORIZON, KNOTS, HorizonHead, PlanningState
from uema.agent.common.babbling import targets_along
from uema.agent.common.readings import Array, BodyPlan
from uema.agent.goals.delegation import Subgoal
from uema.agent.goals.goal import Goal
from uema.agent.goals.space import GoalSpace

#: The trial step by which the search feels its way, in half ranges.
_TRIAL = 0.05
#: No target leads its joint by more than this. A blocked joint would only be wound up.
LONGEST_LEAD = 0.8
#: No target goes nearer a joint's limit than this, which would strain it.
FARTHEST = 0.97


@dataclass(frozen=True)
class Search:
    """Minimises |residual(predicted readings)|^2 + |target - pose|^2 / effort^2 over the targets of
    a goal's motors, by damped least squares."""

    model: HorizonHead
    space: GoalSpace
    goal: Goal
    now: PlanningState
    rounds: int

    @cached_property
    def motors(self) -> Array:
        return self.space.motors(self.goal)

    def predicted(self, goals: Array) -> Tensor:
        """The mismatch that (plan, tick, motor) goals are expected to leave."""
        return self.space.residual(
            self.goal, *foresee(self.model, self.space.plan, self.now, goals)
        )

    def best(self, otherwise: Array) -> Array:
        """(tick, motor) goals: `otherwise`, with the goal's own motors sent where they do best."""
        given = (self.space.plan, self.now, self.motors, otherwise, self.space.settings.effort)
        return descend(*given, self.predicted, self.rounds)

    def subgoal(self, goals: Array) -> Subgoal:
        """The goal for one limb at a time, given that the others follow (tick, motor) `goals`."""
        plan = self.space.plan
        return self.space.subgoal(
            self.goal, lambda: foresee(self.model, plan, self.now, goals[None])[1][0]
        )


def foresee(
    horizon_head: HorizonHead, plan: BodyPlan, now: PlanningState, goals: Array
) -> tuple[Tensor, Tensor]:
    """The joints and the parts after (plan, tick, motor) goals."""
    path = torch.from_numpy(targets_along(plan, goals, now.target[0].numpy(), HORIZON))
    foreseen: tuple[Tensor, Tensor] = horizon_head(now, path[:, np.array(KNOTS) - 1])
    return foreseen


def descend(
    plan: BodyPlan,
    now: PlanningState,
    commanded: Array,
    otherwise: Array,
    effort: float,
    predicted: Callable[[Array], Tensor],
    rounds: int = 3,
) -> Array:
    """`otherwise`, with the `commanded` motors sent where the predicted mismatch is least.

    Each round tries a small step of every motor at once, and moves by damped least squares.
    """
    motors, start = np.flatnonzero(commanded), now.target[0].numpy()[commanded]
    middle = start if plan.direct_torque else now.pose[0].numpy()[commanded]
    low, high = ((middle + side * LONGEST_LEAD).clip(-FARTHEST, FARTHEST) for side in (-1, 1))
    trials = np.vstack([np.zeros(len(motors)), _TRIAL * np.eye(len(motors))])
    goals, aim = np.repeat(otherwise[None], len(trials), 0), start.clip(low, high).astype(float)
    damping = effort**-2
    for _ in range(rounds):
        goals[:, :, motors] = (aim + trials)[:, None]
        mismatch = predicted(goals).double().numpy()
        slopes = (mismatch[1:] - mismatch[0]) / _TRIAL
        uphill = slopes @ mismatch[0] + damping * (aim - middle)
        free = np.where(uphill > 0, aim > low, aim < high)
        curvature = slopes[free] @ slopes[free].T + damping * np.eye(free.sum())
        aim[free] -= np.linalg.solve(curvature, uphill[free])
        aim = aim.clip(low, high)
    goals[0, :, motors] = aim[:, None]
    return np.asarray(goals[0])
