"""A specialist's wellness, and what it wants when its parent wants nothing of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from uema.agent.body_model.wellness import wellness_from
from uema.agent.common.readings import Array, Arrays, Readings
from uema.agent.goals.delegation import Points, Subgoal
from uema.agent.goals.drives import EASE
from uema.agent.goals.place import RESTLESSNESS
from uema.agent.goals.settings import GoalSpaceSettings
from uema.agent.goals.space import END, JOINT, remoteness
from uema.specialists.specialist import Specialist

PLACES, _PLACE_TICKS = 16, 89
_PLACE = GoalSpaceSettings()


class OwnWellness:
    """The whole mind's measure for each specialist, on its own skin, motors and joints."""

    def __init__(self, specialists: Sequence[Specialist]) -> None:
        def shares(masks: Iterable[Array]) -> Array:
            return np.array([mask / max(mask.sum(), 1) for mask in masks], np.float32)

        domains = [(each.domain, each.selection.whole) for each in specialists]
        self.seats = np.array([each.status.seat for each in specialists], int)
        self._skin = shares(domain.skin(whole) for domain, whole in domains)
        self._motors = shares(domain.motors for domain, _ in domains)
        self._joints = shares(domain.joints for domain, _ in domains)
        self._limbs = np.array(
            [
                np.isin(range(len(whole.limbs)), whole.motor_limb[own.motors])
                for own, whole in domains
            ]
        )

    def wellness(self, readings: Readings) -> Array:
        at_limit = np.abs(readings.senses["proprioception"][:, 0]) > 0.98
        return np.asarray(
            wellness_from(
                (self._limbs * readings.pain.astype(np.float32)).max(1),
                self._skin @ (1 - readings.skin_precision.astype(np.float32)),
                self._motors @ readings.capacity,
                self._joints @ at_limit,
            )
        )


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
        senses: Arrays,
        random: np.random.Generator,
        tick: int,
    ) -> Subgoal:
        """A remembered place, picked as the whole mind picks one: well, and far from here."""
        end = specialist.selection.rows["parts"][-1:]
        if not 0 < self.until - tick <= _PLACE.ticks:
            known = slice(min(self.remembered, PLACES))
            far = remoteness(self.ends[known, None], senses["parts"][end, :3])
            appeal = self.wellness[known] / EASE + RESTLESSNESS * far
            self.wanted = int((appeal + random.gumbel(size=len(far))).argmax())
            self.until = tick + _PLACE.ticks
        points = Points.of_parts(end, self.ends[[self.wanted]], END)
        return Subgoal(
            specialist.domain.motors, self.angles[self.wanted], JOINT, points, _PLACE.effort
        )
