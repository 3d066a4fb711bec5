"""Goals of touch: a limb's end on a patch of the body's own skin."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.horizon_head import HorizonHead
from uema.agent.common.component import Context
from uema.agent.common.readings import Array
from uema.agent.goals.delegation import Points
from uema.agent.goals.goal import Goal, Outcomes
from uema.agent.goals.percept import Percept
from uema.agent.goals.settings import TouchSettings
from uema.agent.goals.skin_geometry import SkinGeometry
from uema.agent.goals.space import GoalSpace

#: What a miss, in metres, loses in a tick, so that newer ones get their turn.
_FADING = 1e-6
#: Metres by which a miss must shrink to make up for one setback, and ticks in which one fades.
PROGRESS, _FORGIVING_TICKS = 0.01, 20_000
#: A touch is picked e times less often for this many setbacks, and for this many metres to go.
SETBACKS, NEAR = 1.25, 0.2
#: What a second touch counts for: as a setback, and in the mismatch.
_SECOND_TRY, _SECOND = 0.3, 0.5
#: Metres between two patches that count as one unit of mismatch.
_MEETING = 0.03
#: How far a try strays from what is remembered, in half ranges: for each metre that it was missed
#: by, and at most. One of so many imagined postures is tried.
BOLDNESS, BOLDEST, IMAGINED = 6.0, 0.7, 256


class TouchGoals(GoalSpace):
    """residual = [joints - remembered, palm - patch, the same for a second touch].

    There is an outcome for each pair of a limb's end and a patch: the moment they were felt to
    meet, or else the nearest miss. Each counts its `setbacks`, the pursuits since it last came
    about or came clearly nearer. A goal's `touches` are its outcome, and perhaps a second one.
    """

    Settings = TouchSettings
    miss_scale, joint_weight, satiates, revise_every = 0.15, 0.7, True, 18
    settings: TouchSettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.geometry = SkinGeometry(context.plan)
        self.outcomes = len(self.geometry.pairs)

    def nothing_yet(self) -> Outcomes:
        return Outcomes.none(self.plan, self.outcomes, setbacks=np.zeros(self.outcomes, np.float32))

    def misses(self, percept: Percept, memory: Outcomes) -> Array:
        return self.geometry.misses(percept.readings)

    def observe(self, percept: Percept, memory: Outcomes, pursued: int, babbling: bool) -> None:
        misses, setbacks = self.misses(percept, memory), memory.details["setbacks"]
        memory.miss[:] += _FADING * (memory.miss > 0)
        setbacks *= 1 - 1 / _FORGIVING_TICKS
        gains = np.where(misses == 0, np.inf, memory.miss - misses)
        better = memory.keep(misses, percept, self.plan.limb_ends)
        setbacks[better] = (setbacks[better] - gains[better] / PROGRESS).clip(min=0)

    def appeal(self, percept: Percept, memory: Outcomes) -> Array:
        """Low for what is far, for what keeps failing, and for clumsy limbs."""
        limbs, touched = self.geometry.pair_limbs.T
        # A limb is deft if it has found its way about the trunk, which cannot come to meet it.
        successes = 1 + np.bincount(limbs, (memory.miss == 0) & (touched == 0))
        deft = (2 * successes[limbs] / successes.max()).clip(max=1)
        failing = memory.miss / self.miss_scale + memory.details["setbacks"] / SETBACKS
        return np.asarray(5 * np.log(deft) - failing - self.misses(percept, memory) / NEAR)

    def propose(self, percept: Percept, memory: Outcomes, ranked: Array) -> Goal:
        """A touch, and the most appealing other one that the remaining limbs can try meanwhile."""
        goal, uses = super().propose(percept, memory, ranked), self.geometry.pair_limbs
        every_limb, setbacks = np.arange(len(goal.limbs)), memory.details["setbacks"]
        setbacks[goal.outcome] += 1
        limbs = np.isin(every_limb, [0, *uses[goal.outcome]])
        spare = (~limbs[uses] | (uses == 0)).all(1) & (uses[:, 0] > 0)
        angles, touches = goal.angles, [goal.outcome]
        for second in ranked[spare[ranked]][:1]:
            memory.last_tried[second] = percept.tick
            setbacks[second] += _SECOND_TRY
            others = ~limbs & np.isin(every_limb, uses[second])
            angles = np.where(others[self.plan.joint_limb], memory.angles[second], angles)
            limbs, touches = limbs | others, [*touches, second]
        return replace(goal, angles=angles, limbs=limbs, details={"touches": np.array(touches)})

    def revise(
        self, goal: Goal, memory: Outcomes, model: HorizonHead, random: np.random.Generator
    ) -> Goal:
        """With its joints a little astray: the worse it was missed, the farther.

        Many such postures are imagined, and the one is tried in which the two would come nearest.
        """
        size = min(self.settings.play + BOLDNESS * float(memory.miss[goal.outcome]), BOLDEST)
        plays = size * random.standard_normal((IMAGINED, len(goal.angles)), np.float32)
        # The trunk often cannot go where it is imagined to, so it strays alike in all of them.
        on_trunk = self.plan.joint_limb == 0
        plays[:, on_trunk] = plays[0, on_trunk]
        parts = model.parts(torch.tensor((goal.angles + plays).clip(-1, 1)))
        palm, patch = self.geometry.patch_places(parts, self.geometry.pairs[goal.outcome]).unbind(1)
        return replace(goal, play=plays[int((palm - patch).norm(dim=1).argmin())])

    def motors(self, goal: Goal) -> Array:
        return np.asarray(super().motors(goal) & ~self.plan.eye_motors)

    def residual(self, goal: Goal, angles: Tensor, parts: Tensor) -> Tensor:
        places = self.geometry.patch_places(parts, self._patches(goal).ravel())
        gaps = places[:, ::2] - places[:, 1::2]
        gaps[:, 1:] *= _SECOND
        return torch.cat([self.joint_residual(goal, angles), gaps.flatten(1) / _MEETING], 1)

    def points(self, goal: Goal, foreseen: Callable[[], Tensor]) -> Points:
        """Each patch should be where the other of its pair is foreseen."""
        plan, patches = self.plan, self._patches(goal)
        return Points(
            plan.patch_part[patches.ravel()],
            plan.patch_centre[patches.ravel()],
            self.geometry.patch_places(foreseen(), patches[:, ::-1].ravel()).numpy(),
            np.repeat([_MEETING, _MEETING / _SECOND], 2)[: patches.size],
        )

    def _patches(self, goal: Goal) -> Array:
        return np.asarray(self.geometry.pairs[goal.details["touches"]])
