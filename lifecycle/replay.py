"""Chooses the ticks of a lesson, and reads them from the recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uema.agent.chance import Chance
from uema.agent.knowledge import Stage
from uema.agent.learning.lesson import (
    CLIP_TICKS,
    FRESH_COLUMNS,
    STRETCH_COLUMNS,
    STRETCH_TICKS,
    Lesson,
    Terms,
)
from uema.agent.readings import Array
from uema.lifecycle.contract import Arrays, Past

STRETCHES_AN_UPDATE = 3
CLIPS = 12
#: Recorded slots go stale as the slots learn, so T replays those of this many recent ticks only.
#: Clips are perceived anew, and a third of them come from anywhere in the life.
RECENT_TICKS = 16_000
_LATEST_TICKS = 1_000

Ranges = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Syllabus:
    """A lesson by reference: its terms, and the first tick of each stretch and clip."""

    terms: Terms
    stretches: Array
    clips: Array

    def within(self, kept: Ranges) -> "Syllabus":
        """Without what has since been dropped from the disk."""
        return replace(
            self,
            stretches=_readable(self.stretches, STRETCH_TICKS, kept),
            clips=_readable(self.clips, CLIP_TICKS, kept),
        )


def choose(terms: Terms, kept: Ranges, slots_since: int) -> Syllabus:
    random, now = Chance(terms.seed, terms.reseed).stream("replay", terms.tick), terms.tick

    def draw(count: int, ticks: int, earliest: int) -> Array:
        starts = np.array([max(start, earliest) for start, _ in kept])
        room = (np.array([min(stop, now) for _, stop in kept]) - ticks + 1 - starts).clip(min=0)
        if not room.sum():
            return np.empty(0, np.int64)
        drawn = np.sort(random.integers(room.sum(), size=count))
        chosen = np.searchsorted(room.cumsum(), drawn, side="right")
        return np.asarray(starts[chosen] + drawn - (room.cumsum() - room)[chosen])

    clips = [
        draw(CLIPS // 3, CLIP_TICKS, since)
        for since in (0, now - RECENT_TICKS, now - _LATEST_TICKS)
    ]
    count = STRETCHES_AN_UPDATE * terms.updates * (terms.stage >= Stage.DYNAMICS)
    stretches = draw(count, STRETCH_TICKS, max(slots_since, now - RECENT_TICKS))
    return Syllabus(terms, stretches, np.concatenate(clips))


def read(syllabus: Syllabus, past: Past, senses: Sequence[str], fresh_ticks: int) -> Lesson:
    now, perceived = syllabus.terms.tick, (*senses, "target", "tick")

    def gather(columns: Sequence[str], starts: Array, ticks: int) -> Arrays:
        pieces = [past.read(columns, start, start + ticks) for start in starts.tolist()]
        return {name: np.stack([piece[name] for piece in pieces]) for name in columns if pieces}

    return Lesson(
        syllabus.terms,
        past.read((*perceived, *STRETCH_COLUMNS, *FRESH_COLUMNS), now - fresh_ticks, now),
        gather(STRETCH_COLUMNS, syllabus.stretches, STRETCH_TICKS),
        gather((*perceived, "settled"), syllabus.clips, CLIP_TICKS),
    )


def _readable(starts: Array, ticks: int, kept: Ranges) -> Array:
    whole = [any(low <= start <= high - ticks for low, high in kept) for start in starts.tolist()]
    return np.compress(whole, starts)
