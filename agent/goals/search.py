"""The search through the forward model for commands whose predicted consequences match a goal."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from uema.agent.body_model.horizon_head import HORIZON, KNOTS, HorizonHead, PlanningState
from uema.agent.body_model.model import BodyModel
from uema.agent.common.babbling import commands_toward
from uema.agent.common.readings import TARGET_STEP, Array, BodyPlan
from uema.agent.common.vocabulary import Kind
from uema.agent.goals.delegation import Subgoal
from uema.agent.goals.selection import Goal
from uema.agent.goals.skin_geometry import SkinGeometry

#: Rounds of the search, and the trial step by which it feels its way, in half ranges.
ROUNDS, _TRIAL = 3, 0.05
#: What counts as one unit of mismatch: in a joint, in metres at a limb's end or between two
#: patches that are to meet, and in radians off the line of sight.
JOINT, END, _MEETING, _BEARING = 0.2, 0.03, 0.03, 0.09
#: What the joints count for where they are only a means, and what a second touch counts for.
_MEANS, _SECOND = 0.7, 0.5
#: A target this far from its joint costs a unit of mismatch. Holding a sight takes a steady hand.
EFFORT = {Kind.TOUCH: 0.6, Kind.PLACE: 0.6, Kind.SIGHT: 0.27}
#: No target leads its joint by more than this. A blocked joint would only be wound up.
LONGEST_LEAD = 0.8
#: No target goes nearer a joint's limit than this, which would strain it.
FARTHEST = 0.97


def targets_along(plan: BodyPlan, goals: Array, target: Array, ticks: int) -> Tensor:
    """The motors' targets on each of `ticks`, under (plan, tick, motor) goals. The last is held."""
    held = goals[:, np.minimum(np.arange(ticks), goals.shape[1] - 1)]
    commands = commands_toward(plan, held, target)
    path = commands if plan.direct_torque else target + TARGET_STEP * commands.cumsum(1)
    return torch.tensor(path, dtype=torch.float32)


class Search:
    def __init__(
        self, model: BodyModel, geometry: SkinGeometry, goal: Goal, now: PlanningState
    ) -> None:
        self.model, self.geometry, self.goal, self.now = model, geometry, goal, now
        plan = self.plan = geometry.plan
        #: The motors that the goal commands. The eyes take no part in a touch.
        self.motors: Array = goal.limbs[plan.motor_limb]
        if goal.kind == Kind.TOUCH:
            self.motors &= ~plan.eye_motors
        self._touches = [touch for touch in (goal.outcome, goal.companion) if touch >= 0]
        self._angles: Array = np.nan_to_num((goal.angles + goal.play).clip(-1, 1))
        self._joint_unit = math.inf if np.isnan(goal.angles).all() else JOINT

    def mismatch(self, angles: Tensor, parts: Tensor) -> Tensor:
        """(batch, ...) differences from the goal, of felt or predicted readings."""
        goal, plan = self.goal, self.plan
        gaps = angles - torch.tensor(self._angles)
        joints = gaps[:, goal.limbs[plan.joint_limb]] / self._joint_unit
        if goal.kind == Kind.TOUCH:
            patches = self.geometry.pairs[self._touches].ravel()
            places = self.geometry.patch_places(parts, patches)
            gaps = places[:, ::2] - places[:, 1::2]
            gaps[:, 1:] *= _SECOND
            return torch.cat([_MEANS * joints, gaps.flatten(1) / _MEETING], 1)
        if goal.kind == Kind.SIGHT:
            end = self.geometry.from_eyes(parts, parts[:, plan.limb_ends[[goal.seen_end]], :3])
            off = normalize(end, dim=-1) - normalize(torch.tensor(goal.bearing), dim=-1)
            return torch.cat([_MEANS * joints, off.flatten(1) / _BEARING], 1)
        ends = (parts[:, plan.limb_ends, :3] - torch.tensor(goal.ends)) / END
        return torch.cat([joints, ends.flatten(1)], 1)

    def predicted(self, goals: Array) -> Tensor:
        """The mismatch that (plan, tick, motor) goals are expected to leave."""
        return self.mismatch(*foresee(self.model.horizon_head, self.plan, self.now, goals))

    def best(self, otherwise: Array) -> Array:
        """(tick, motor) goals: `otherwise`, with the goal's own motors sent where they do best."""
        effort = EFFORT[Kind(self.goal.kind)]
        return descend(self.plan, self.now, self.motors, otherwise, effort, self.predicted)

    def subgoal(self, goals: Array) -> Subgoal:
        """The goal for one limb at a time, given that the others follow (tick, motor) `goals`."""
        goal, plan, kind = self.goal, self.plan, Kind(self.goal.kind)
        parts, along = plan.limb_ends, np.zeros((len(plan.limb_ends), 3), np.float32)
        places, units = goal.ends, np.full(len(parts), END)
        if kind != Kind.PLACE:
            foreseen = foresee(self.model.horizon_head, plan, self.now, goals[None])[1][0]
        if kind == Kind.TOUCH:
            patches = self.geometry.pairs[self._touches]
            parts, along = plan.patch_part[patches.ravel()], plan.patch_centre[patches.ravel()]
            places = self.geometry.patch_places(foreseen, patches[:, ::-1].ravel()).numpy()
            units = np.repeat([_MEETING, _MEETING / _SECOND], 2)[: len(parts)]
        elif kind == Kind.SIGHT:
            parts, along, units = parts[[goal.seen_end]], along[:1], units[:1] / 2
            places = foreseen[parts, :3].numpy()
        unit = self._joint_unit / (1 if kind == Kind.PLACE else _MEANS)
        return Subgoal(self.motors, self._angles, unit, parts, along, places, units, EFFORT[kind])


def foresee(
    horizon_head: HorizonHead, plan: BodyPlan, now: PlanningState, goals: Array
) -> tuple[Tensor, Tensor]:
    """The joints and the parts after (plan, tick, motor) goals."""
    path = targets_along(plan, goals, now.target[0].numpy(), HORIZON)
    foreseen: tuple[Tensor, Tensor] = horizon_head(now, path[:, np.array(KNOTS) - 1])
    return foreseen


def descend(
    plan: BodyPlan,
    now: PlanningState,
    commanded: Array,
    otherwise: Array,
    effort: float,
    predicted: Callable[[Array], Tensor],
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
    for _ in range(ROUNDS):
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
