"""Goals of sight: the far end of something labelled self, in the middle of the view."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from uema.agent.common.component import Context
from uema.agent.common.readings import Array
from uema.agent.goals.delegation import Points
from uema.agent.goals.goal import Goal, Outcomes
from uema.agent.goals.percept import Percept
from uema.agent.goals.settings import SightSettings
from uema.agent.goals.sighting import line_of_sight, no_tallies, self_in_sight, tally
from uema.agent.goals.skin_geometry import SkinGeometry
from uema.agent.goals.space import END, GoalSpace

#: How far each tick of pursuit moves a sight's worth toward what is then seen.
_DOUBT = 0.002
#: What a remembered sight loses in a tick, so that newer ones get their turn.
_FADING = 2e-5
#: Radians off the line of sight that count as one unit of mismatch.
_BEARING = 0.09


class SightGoals(GoalSpace):
    """residual = [joints - remembered, the bearing of a limb's end from each eye - line of sight].

    Its memory's details are each outcome's `seen_limb`, and the `tallies` of the line of sight.
    """

    Settings = SightSettings
    outcomes, miss_scale, joint_weight = 12, 0.08, 0.7

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.geometry = SkinGeometry(context.plan)

    def nothing_yet(self) -> Outcomes:
        seen_limb = np.zeros(self.outcomes, int)
        return Outcomes.none(self.plan, self.outcomes, seen_limb=seen_limb, tallies=no_tallies())

    def observe(self, percept: Percept, memory: Outcomes, pursued: int, babbling: bool) -> None:
        """Sights are gathered only while babbling: among goals, limbs often lie across the face,
        and the head in postures that it cannot find again."""
        geometry, tallies, readings = self.geometry, memory.details["tallies"], percept.readings
        misses, seen_limb, patches = np.full(self.outcomes, np.inf), 0, geometry.limb_patches
        if pursued >= 0:
            # A sight that was only a glimpse, and cannot be had again, soon counts for less.
            _, quality = self_in_sight(readings, percept.mask, percept.is_self)
            memory.miss[pursued] += _DOUBT * (1 - quality - memory.miss[pursued])
        elif babbling and len(self.plan.eye_parts) and len(patches) and percept.tick % 2:
            seen, quality = self_in_sight(readings, percept.mask, percept.is_self)
            places = geometry.limbs_from_eye(readings)
            tally(tallies, places, self.plan.patch_size[patches], seen)
            if quality:
                in_line = places @ line_of_sight(tallies) / np.linalg.norm(places, axis=1)
                seen_limb = geometry.patch_limb[patches[in_line.argmax()]]
                misses[memory.miss.argmax()] = 1 - quality
        memory.miss[:] += _FADING
        memory.details["seen_limb"][memory.keep(misses, percept, self.plan.limb_ends)] = seen_limb

    def propose(self, percept: Percept, memory: Outcomes, ranked: Array) -> Goal:
        goal = super().propose(percept, memory, ranked)
        limb = memory.details["seen_limb"][goal.outcome]
        details = {
            "seen_end": np.array(limb - 1),
            "bearing": line_of_sight(memory.details["tallies"]),
        }
        return replace(goal, limbs=np.isin(np.arange(len(goal.limbs)), [0, limb]), details=details)

    def residual(self, goal: Goal, angles: Tensor, parts: Tensor) -> Tensor:
        end = self.geometry.from_eyes(parts, parts[:, self._seen_part(goal), :3])
        off = normalize(end, dim=-1) - normalize(torch.tensor(goal.details["bearing"]), dim=-1)
        return torch.cat([self.joint_residual(goal, angles), off.flatten(1) / _BEARING], 1)

    def points(self, goal: Goal, foreseen: Callable[[], Tensor]) -> Points:
        part = self._seen_part(goal)
        return Points.of_parts(part, foreseen()[part, :3].numpy(), END / 2)

    def _seen_part(self, goal: Goal) -> Array:
        return np.asarray(self.plan.limb_ends[[int(goal.details["seen_end"])]])
