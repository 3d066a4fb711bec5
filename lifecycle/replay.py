"""Chooses the ticks of a lesson, and reads them from the recording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uema.agent.body_model import BodyModel
from uema.agent.chance import Chance
from uema.agent.knowledge import Stage
from uema.agent.learning.lesson import (
    CLIP_TICKS,
    COURSE_COLUMNS,
    FRESH_COLUMNS,
    STRETCH_COLUMNS,
    STRETCH_TICKS,
    Lesson,
    Passages,
    Terms,
    passage_ticks,
)
from uema.agent.readings import Array
from uema.lifecycle.contract import Arrays, Past

STRETCHES_AN_UPDATE = 3
CLIPS = 12
#: The windows that a lesson takes from each passage, on average.
WINDOWS_USED = 4
#: Recorded slots go stale as the slots learn, so T replays those of this many recent ticks only.
#: Clips are perceived anew, and a third of them come from anywhere in the life,
#: as do half of the passages.
RECENT_TICKS = 16_000
_LATEST_TICKS = 1_000

Ranges = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Syllabus:
    """A lesson by reference: its terms, and the first tick of each stretch, clip and passage."""

    terms: Terms
    stretches: Array
    clips: Array
    passages: Array


def choose(terms: Terms, kept: Ranges, slots_since: int, window: int) -> Syllabus:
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
    half = -(-terms.token_updates * terms.token_batch // (2 * WINDOWS_USED))
    passages = [draw(half, passage_ticks(window)[1], since) for since in (0, now - RECENT_TICKS)]
    return Syllabus(terms, stretches, np.concatenate(clips), np.concatenate(passages))


def read(
    syllabus: Syllabus, past: Past, readings: Sequence[str], fresh_ticks: int, model: BodyModel
) -> Lesson:
    """What has been dropped from the disk since the syllabus was set is left out."""
    now, perceived = syllabus.terms.tick, (*readings, "tick")
    return Lesson(
        syllabus.terms,
        past.read((*perceived, *STRETCH_COLUMNS, *FRESH_COLUMNS), now - fresh_ticks, now),
        _gather(past, STRETCH_COLUMNS, syllabus.stretches, STRETCH_TICKS),
        _gather(past, (*perceived, "settled"), syllabus.clips, CLIP_TICKS),
        _passages(past, syllabus.passages, readings, model),
    )


def _passages(
    past: Past, starts: Array, readings: Sequence[str], model: BodyModel
) -> Passages | None:
    sensed, followed = passage_ticks(model.window)
    lacking = {"skin_precision", "proprioception"} - set(readings)
    course = _gather(past, [c for c in COURSE_COLUMNS if c not in lacking], starts, followed)
    if not course or not (unbroken := course["settled"].all(1)).any():
        return None
    course = {name: column[unbroken] for name, column in course.items()}
    encoders = list(model.encoders.by_sense.values())
    columns = [column for encoder in encoders for column in encoder.columns]
    senses = _gather(past, columns, course["tick"][:, 0], sensed)

    held = course["event_ticks"][:, model.window]
    has_event = _readable(held, 1, past.kept())
    ticks = np.where(has_event, held, course["tick"][:, :1]).reshape(len(held), -1, len(encoders))
    events = {
        name: column.reshape(*ticks.shape[:2], *column.shape[2:])
        for sense, encoder in enumerate(encoders)
        for name, column in _gather(past, encoder.columns, ticks[..., sense].ravel(), 1).items()
    }
    return Passages(senses, course, events, has_event)


def _gather(past: Past, columns: Sequence[str], starts: Array, ticks: int) -> Arrays:
    starts = starts[_readable(starts, ticks, past.kept())]
    pieces = [past.read(columns, start, start + ticks) for start in starts.tolist()]
    return {name: np.stack([piece[name] for piece in pieces]) for name in columns if pieces}


def _readable(starts: Array, ticks: int, kept: Ranges) -> Array:
    low, high = np.array(kept, np.int64).reshape(-1, 2).T
    return np.asarray(((low <= starts[..., None]) & (starts[..., None] <= high - ticks)).any(-1))
