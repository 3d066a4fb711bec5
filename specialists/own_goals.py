"""A specialist's wellness, and what it wants when its parent wants nothing of it."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from uema.agent.body_model.wellness import wellness
from uema.agent.common.readings import Array, Readings
from uema.agent.goals.delegation import Points, Subgoal
from uema.agent.goals.drives import EASE
from uema.agent.goals.place import RESTLESSNESS
from uema.agent.goals.settings import GoalSpaceSettings
from uema.agent.goals.space import END, JOINT, remoteness
from uema.specialists.specialist import Specialist

PLACES, _PLACE_TICKS = 16, 89
_PLACE = GoalSpaceSettings()


def wellness_of(specialist: Specialist, readings: Readings) -> float:
    """The whole mind's measure, on its own skin, motors and joints."""
    domain, selection = specialist.domain, specialist.selection
    angles = readings.senses["proprioception"][domain.joints, 0]
    own = replace(
        readings,
        capacity=readings.capacity[domain.motors],
        skin_precision=readings.skin_precision[selection.rows.get("touch", slice(0))],
        pain=readings.pain[selection.whole.motor_limb[domain.motors]],
        strain=np.count_nonzero(np.abs(angles) > 0.98) / len(angles),
    )
    return wellness(own)


@dataclass
class OwnGoals:
    """The places that one specialist remembers, and the one that it is after."""

    #: (place, ...): the body's joints and its own last part as they were, and how well it was.
    angles: Array
    ends: Array
    wellness: Array
    remembered: int = 0
    #: The place that it is after, and the tick at which it gives that up.
    wanted: int = 0
    until: int = 0

    @staticmethod
    def none(specialist: Specialist) -> "OwnGoals":
        shapes = ((PLACES, len(specialist.domain.joints)), (PLACES, 3), PLACES)
        return OwnGoals(*(np.zeros(shape, np.float32) for shape in shapes))  # type: ignore[arg-type]

    def note(
        self, specialist: Specialist, readings: Readings, well: float, tick: int, settled: bool
    ) -> None:
        """A limb that lies still remembers one place, and keeps the others."""
        if self.remembered and (tick % _PLACE_TICKS or not settled):
            return
        angles = readings.senses["proprioception"][:, 0] * specialist.domain.joints
        last, place = (self.remembered - 1) % PLACES, self.remembered % PLACES
        if not self.remembered or np.abs(angles - self.angles[last]).max() > JOINT:
            self.angles[place], self.wellness[place] = angles, well
            self.ends[place] = readings.senses["parts"][specialist.selection.rows["parts"][-1], :3]
            self.remembered += 1

    def subgoal(
        self,
        specialist: Specialist,
        senses: dict[str, Tensor],
        random: np.random.Generator,
        tick: int,
    ) -> Subgoal:
        """A remembered place, picked as the whole mind picks one: well, and far from here."""
        end = specialist.selection.rows["parts"][-1:]
        if not 0 < self.until - tick <= _PLACE.ticks:
            known = slice(min(self.remembered, PLACES))
            far = remoteness(self.ends[known, None], senses["parts"][0, end, :3].numpy())
            appeal = self.wellness[known] / EASE + RESTLESSNESS * far
            self.wanted = int((appeal + random.gumbel(size=len(far))).argmax())
            self.until = tick + _PLACE.ticks
        points = Points.of_parts(end, self.ends[[self.wanted]], END)
        return Subgoal(
            specialist.domain.motors, self.angles[self.wanted], JOINT, points, _PLACE.effort
        )
