"""What the mind asks of its specialists. The lifecycle supplies them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays, Readings
from uema.agent.settings import LesionSettings


@dataclass(frozen=True)
class Points:
    """Points of the body: each one's part, its place on that part, where it should be, and the
    metres that count as one unit of mismatch."""

    parts: Array
    along: Array
    places: Array
    units: Array

    @staticmethod
    def of_parts(parts: Array, places: Array, unit: float) -> "Points":
        return Points(parts, np.zeros((len(parts), 3)), places, np.full(len(parts), unit))


@dataclass(frozen=True)
class Subgoal:
    """A goal in terms that each limb can pursue alone. Units say what counts as one of mismatch."""

    #: The motors that it concerns, and what each joint should read.
    motors: Array
    angles: Array
    joint_unit: float
    points: Points
    #: How far a target may lead its joint for one unit.
    effort: float


class Delegates(Protocol):
    """The specialists, as the mind sees them."""

    def report(self, readings: Readings, tick: int, settled: bool) -> Array:
        """Let them feel this tick. Returns their (seat, figure) state."""

    def blend(
        self,
        own: Array,
        babbling: Array,
        subgoal_for: Callable[[Array], Subgoal],
        senses: Arrays,
        lesions: LesionSettings,
        streams: RandomStreams,
        tick: int,
    ) -> Array:
        """The mind's `own` (tick, motor) goals, blended with theirs. The share of one that is
        silent goes to the `babbling` under way, as does any motor that no mind directs."""

    def heeded(self, followed: bool) -> Array:
        """Each seat's share of its motors on this tick, where the last blend is `followed`."""

    def state(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...
