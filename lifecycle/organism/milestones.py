"""The probe that notes the first time that a life shows each skill. The mind never hears of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from uema.agent.body.observer import REACH_FROM, REACH_TICKS, REACH_WITHIN, Observer
from uema.agent.body.world import World
from uema.agent.common.readings import Array
from uema.agent.common.saved_state import record_arrays, record_from
from uema.agent.common.vocabulary import Kind
from uema.agent.probe import Observation, Probe
from uema.lifecycle.contract import Arrays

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


class Milestones(Probe):
    """Logs a `milestone` event when reaching, self-touch or hand regard first meets its
    criterion."""

    notes: _Notes

    @property
    def event_kind(self) -> str:
        return "milestone"

    def watch(self, world: World) -> None:
        self.world, self.observer = world, Observer(world.survey)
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
        if row["asleep"] or not self.observer.hands or self.notes.reached.all():
            return {}
        notes = self.notes = self._with_regard(has_goals=bool(np.isfinite(row["goal"])))
        notes.touched[self.observer.self_touches(self.world.data)] = notes.waking
        self._follow_reaches(row)
        figures = (
            notes.arrivals.mean(),
            (notes.touched > notes.waking - SPAN).sum() / max(self.observer.touchable, 1),
            notes.regard,
        )
        needs = (ARRIVING, SELF_TOUCH, max(REGARD_FACTOR * notes.babbling_regard, LEAST_REGARD))
        new = np.flatnonzero((np.array(figures) >= needs) & ~notes.reached)
        shown, needed = np.round([figures, needs], 3).tolist()
        notes.reached[new] = True
        for n in new:
            seen.log({"skill": SKILLS[n], "figure": shown[n], "needs": needed[n]})
        return {}

    def _with_regard(self, has_goals: bool) -> _Notes:
        notes = replace(self.notes, waking=self.notes.waking + 1)
        regard = float(np.nan_to_num(self.observer.hand_regard(self.world.data)))
        if has_goals:
            return replace(notes, regard=notes.regard + 2 / SPAN * (regard - notes.regard))
        ticks = notes.babbling_ticks + 1
        mean = notes.babbling_regard + (regard - notes.babbling_regard) / ticks
        return replace(notes, babbling_ticks=ticks, babbling_regard=mean)

    def _follow_reaches(self, row: Mapping[str, Array]) -> None:
        notes, ends = self.notes, self.observer.hand_ends
        hands = row["parts"][self.world.plan.limb_ends[ends], :3].astype(float)
        for hand, (at, wanted) in enumerate(zip(hands, row["goal_place"][ends], strict=True)):
            if notes.ticks_left[hand]:
                arrived = bool(np.linalg.norm(at - notes.places[hand]) <= REACH_WITHIN)
                notes.ticks_left[hand] = 0 if arrived else notes.ticks_left[hand] - 1
                if not notes.ticks_left[hand]:
                    notes.arrivals[:] = *notes.arrivals[1:], arrived
            if row["goal"] == Kind.PLACE and (wanted != notes.places[hand]).any():
                notes.places[hand] = wanted
                notes.ticks_left[hand] = REACH_TICKS * (np.linalg.norm(at - wanted) >= REACH_FROM)

    def state(self) -> Arrays:
        return record_arrays(self.notes)

    def restore(self, state: Arrays) -> None:
        self.notes = record_from(self.notes, state)
