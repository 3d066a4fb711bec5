"""The probe that notes the first time that a life shows each skill. The mind never hears of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from uema.agent.body.observer import REACH_FROM, REACH_TICKS, REACH_WITHIN, Observer
from uema.agent.body.world import World
from uema.agent.common.readings import Array
from uema.agent.common.saved_state import record_arrays, record_from
from uema.agent.common.vocabulary import Kind
from uema.agent.probe import Observation
from uema.lifecycle.contract import Arrays
from uema.lifecycle.organism.probes import NumpyProbe

SKILLS = ("reach", "self_touch", "hand_regard")
#: Five minutes awake, over which self-touch and hand regard are scored.
SPAN = 6000
#: Reaches that are counted, and the share of them that must arrive.
REACHES, ARRIVING = 10, 0.8
#: The top of what smooth noise scores in BabyBench's crib.
SELF_TOUCH = 0.6
#: Hand regard must be this many times that of the life's own babbling, and at least the second.
REGARD_FACTOR, LEAST_REGARD = 2.0, 0.05


@dataclass(frozen=True)
class _Notes:
    reached: Array
    #: (hand, geom of the body): the waking tick of the last touch.
    touched: Array
    #: The latest reaches: 1 if it arrived. For each hand, the place and ticks left of the present.
    arrivals: Array
    places: Array
    ticks_left: Array
    waking: int = 0
    babbling_ticks: int = 0
    babbling_regard: float = 0.0
    regard: float = 0.0


class Milestones(NumpyProbe):
    """Logs a `milestone` event when reaching, self-touch or hand regard first meets its
    criterion."""

    notes: _Notes

    @property
    def event_kind(self) -> str:
        return "milestone"

    def watch(self, world: World) -> None:
        self.world, self.observer = world, Observer(world.survey)
        self._hand_parts = world.plan.limb_ends[self.observer.hand_ends].tolist()
        if not hasattr(self, "notes"):
            hands = len(self.observer.hands)
            self.notes = _Notes(
                np.zeros(len(SKILLS), bool),
                np.full(self.observer.self_touches(world.data).shape, -SPAN),
                np.zeros(REACHES),
                np.zeros((hands, 3), np.float16),
                np.zeros(hands, int),
            )

    def observe(self, seen: Observation) -> dict[str, float]:
        row = seen.row
        is_own = not (row["asleep"] or row["truth_handled"])
        if not is_own or not self.observer.hands or all(self.notes.reached.tolist()):
            return {}
        notes = self.notes = self._with_regard(has_goals=math.isfinite(row["goal"]))
        notes.touched[self.observer.self_touches(self.world.data)] = notes.waking
        self._follow_reaches(row)
        figures = (
            sum(notes.arrivals.tolist()) / REACHES,
            np.count_nonzero(notes.touched > notes.waking - SPAN) / max(self.observer.touchable, 1),
            notes.regard,
        )
        needs = (ARRIVING, SELF_TOUCH, max(REGARD_FACTOR * notes.babbling_regard, LEAST_REGARD))
        for n, skill in enumerate(SKILLS):
            if figures[n] >= needs[n] and not notes.reached[n]:
                notes.reached[n] = True
                shown, needed = np.round([figures[n], needs[n]], 3).tolist()
                seen.log({"skill": skill, "figure": shown, "needs": needed})
        return {}

    def _with_regard(self, has_goals: bool) -> _Notes:
        notes, waking = self.notes, self.notes.waking + 1
        regard = self.observer.hand_regard(self.world.data) if self.world.plan.eyes else 0.0
        if has_goals:
            recent = notes.regard + 2 / SPAN * (regard - notes.regard)
            return replace(notes, waking=waking, regard=recent)
        ticks = notes.babbling_ticks + 1
        mean = notes.babbling_regard + (regard - notes.babbling_regard) / ticks
        return replace(notes, waking=waking, babbling_ticks=ticks, babbling_regard=mean)

    def _follow_reaches(self, row: Mapping[str, Array]) -> None:
        notes, parts, reaches = self.notes, row["parts"], float(row["goal"]) == Kind.PLACE
        for hand, part in enumerate(self._hand_parts):
            at, place = parts[part, :3].tolist(), notes.places[hand].tolist()
            if notes.ticks_left[hand]:
                arrived = math.dist(at, place) <= REACH_WITHIN
                notes.ticks_left[hand] = 0 if arrived else notes.ticks_left[hand] - 1
                if not notes.ticks_left[hand]:
                    notes.arrivals[:] = *notes.arrivals[1:], arrived
            if reaches:
                wanted = row["goal_place"][self.observer.hand_ends[hand]].tolist()
                if wanted != place:
                    notes.places[hand] = wanted
                    notes.ticks_left[hand] = REACH_TICKS * (math.dist(at, wanted) >= REACH_FROM)

    def state(self) -> Arrays:
        return record_arrays(self.notes)

    def restore(self, state: Arrays) -> None:
        self.notes = record_from(self.notes, state)
