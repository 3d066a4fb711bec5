"""The search through the forward model for commands whose predicted consequences match a goal.

It minimises |residual(predicted readings)|^2 + |target - pose|^2 / effort^2 over the targets of the
goal's motors, by damped least squares.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.linalg.lapack import dposv
from torch import Tensor

from uema.agent.body_model.horizon_head import HORIZON, KNOTS, HorizonHead, PlanningState
from uema.agent.common.babbling import targets_along
from uema.agent.common.readings import Array, Arrays, BodyPlan

#: The trial step by which the search feels its way, in half ranges.
_TRIAL = 0.05
#: No target leads its joint by more than this. A blocked joint would only be wound up.
LONGEST_LEAD = 0.8
#: No target goes nearer a joint's limit than this, which would strain it.
FARTHEST = 0.97


def foresee(
    model: HorizonHead, plan: BodyPlan, now: dict[str, Tensor], goals: Tensor
) -> tuple[Tensor, Tensor]:
    """The joints and the parts after (plan, tick, motor) goals, from one tick's readings and its
    `body_context`."""
    batch = {name: each[None] for name, each in now.items()}
    path = targets_along(plan, goals, now["target"], HORIZON)[:, torch.tensor(KNOTS) - 1]
    foreseen: tuple[Tensor, Tensor] = model(PlanningState.of(batch["body_context"], batch), path)
    return foreseen


def held_for_horizon(goals: Array) -> Array:
    """(..., HORIZON, motor), from goals of any length."""
    return goals[..., np.minimum(np.arange(HORIZON), goals.shape[-2] - 1), :]


def descend(
    plan: BodyPlan,
    now: Arrays,
    commanded: Array,
    otherwise: Array,
    effort: float,
    predicted: Callable[[Array], Array],
    rounds: int = 3,
    guess: Array | None = None,
) -> Array:
    """`otherwise`, with the `commanded` motors sent where the predicted mismatch is least.

    Each round tries a small step of every motor at once: `predicted` is given (1 + motor, HORIZON,
    motor) goals, and gives a row of mismatch for each. It starts from a (motor,) `guess` or from
    the present targets, and ends once no step is larger than the trial's.
    """
    motors, start = np.flatnonzero(commanded), now["target"][commanded].astype(float)
    middle = start if plan.direct_torque else now["pose"][commanded].astype(float)
    low = (middle - LONGEST_LEAD).clip(-FARTHEST, FARTHEST)
    high = (middle + LONGEST_LEAD).clip(-FARTHEST, FARTHEST)
    trials, damping = _TRIAL * np.eye(len(motors) + 1, len(motors), -1), effort**-2
    goals = np.repeat(held_for_horizon(otherwise)[None], len(trials), 0)
    aim = (start if guess is None else guess[commanded]).clip(low, high)
    damped = damping * np.eye(len(motors))
    for _ in range(rounds if len(motors) else 0):
        goals[:, :, motors] = (aim + trials)[:, None]
        mismatch = predicted(goals).astype(float)
        slopes = (mismatch[1:] - mismatch[0]) / _TRIAL
        uphill = slopes @ mismatch[0] + damping * (aim - middle)
        free = np.where(uphill > 0, aim > low, aim < high)
        slopes *= free[:, None]
        step = dposv(slopes @ slopes.T + damped, uphill * free)[1]
        before, aim = aim, np.minimum(np.maximum(aim - step, low), high)
        if np.abs(aim - before).max() < _TRIAL:
            break
    best = otherwise.copy()
    best[:, motors] = aim
    return best
