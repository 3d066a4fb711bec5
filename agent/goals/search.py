"""The search through the forward model for commands whose predicted consequences match a goal.

It minimises |residual(predicted readings)|^2 + |target - pose|^2 / effort^2 over the targets of the
goal's motors, by damped least squares.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.horizon_head import HORIZON, KNOTS, HorizonHead, PlanningState
from uema.agent.common.babbling import targets_along
from uema.agent.common.readings import Array, Arrays, BodyPlan, clipped

#: The trial step by which the search feels its way, in half ranges.
_TRIAL = 0.05
#: No target leads its joint by more than this. A blocked joint would only be wound up.
LONGEST_LEAD = 0.8
#: No target goes nearer a joint's limit than this, which would strain it.
FARTHEST = 0.97


def foresee(
    model: HorizonHead, plan: BodyPlan, now: dict[str, Tensor], goals: Tensor
) -> tuple[Tensor, Tensor]:
    """The joints and the parts after (mind, plan, tick, motor) goals, from each mind's readings of
    one tick and its `body_context`."""
    path = targets_along(plan, goals, now["target"][:, None, None], HORIZON)
    start = PlanningState.of(now["body_context"], now)
    foreseen: tuple[Tensor, Tensor] = model(start, path[:, :, torch.tensor(KNOTS) - 1])
    return foreseen


def held_for_horizon(goals: Array) -> Array:
    """(..., HORIZON, motor), from goals of any length."""
    return goals[..., np.minimum(np.arange(HORIZON), goals.shape[-2] - 1), :]


@dataclass(frozen=True)
class Search:
    """What several minds search for side by side. Each array has the mind as its first axis."""

    #: (motor,): which ones it commands. The rest follow the (tick, motor) goals `otherwise`.
    commanded: Array
    otherwise: Array
    #: The (motor,) targets that it starts from, its effort, and the most rounds that it takes.
    start: Array
    effort: Array
    rounds: Array
    #: No fewer than the motors that any one commands.
    trials: int


def descend(
    plan: BodyPlan, now: Arrays, search: Search, predicted: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """For each mind: `otherwise`, with the commanded motors sent where the predicted mismatch is
    least, and the size of the mismatch from which it took its last step.

    Each round tries a small step of every motor at once: `predicted` is given (mind, 1 + trial,
    HORIZON, motor) goals, and gives a row of mismatch for each. A mind ends once no step of its is
    larger than the trial's.
    """
    commanded, count = search.commanded, search.trials
    motors = np.arange(len(commanded))[:, None], (~commanded).argsort(1, kind="stable")[:, :count]
    is_tried = commanded[motors]
    #: (mind, trial, motor): which motor each trial moves.
    moves = np.eye(commanded.shape[1])[motors[1]] * is_tried[..., None]
    middle = now["target" if plan.direct_torque else "pose"][motors].astype(float)
    low, high = (clipped(middle + lead, FARTHEST) for lead in (-LONGEST_LEAD, LONGEST_LEAD))
    aim = np.minimum(np.maximum(search.start[motors], low), high)
    trials, damping = _TRIAL * np.eye(count + 1, count, -1), search.effort[:, None] ** -2.0
    damped = damping[..., None] * np.eye(count)
    others = (search.otherwise * ~commanded[:, None]).astype(np.float32)
    held, left = held_for_horizon(others)[:, None], np.zeros(len(aim))
    rounds = search.rounds * is_tried.any(1)
    while (goes_on := rounds > 0).any():
        tried = ((aim[:, None] + trials) @ moves).astype(np.float32)
        mismatch = predicted(held + tried[:, :, None]).astype(float)
        slopes = (mismatch[:, 1:] - mismatch[:, :1]) / _TRIAL
        uphill = (slopes @ mismatch[:, 0, :, None])[..., 0] + damping * (aim - middle)
        free = (np.where(uphill > 0, aim > low, aim < high) & is_tried & goes_on[:, None])[
            ..., None
        ]
        slopes *= free
        step = np.linalg.solve(slopes @ slopes.swapaxes(1, 2) + damped, uphill[..., None] * free)
        before, aim = aim, np.minimum(np.maximum(aim - step[..., 0], low), high)
        left[goes_on] = np.sqrt(np.square(mismatch[goes_on, 0]).sum(1))
        rounds = (rounds - 1) * (np.abs(aim - before).max(1) >= _TRIAL)
    return others + (aim[:, None] @ moves).astype(np.float32), left
