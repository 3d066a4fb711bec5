"""Reads the ticks of a lesson from the recording."""

from collections.abc import Sequence

import numpy as np

from uema.agent.body_model import BodyModel
from uema.agent.learning.lesson import (
    CLIP_TICKS,
    COURSE_COLUMNS,
    FRESH_COLUMNS,
    STRETCH_COLUMNS,
    STRETCH_TICKS,
    Lesson,
    Passages,
    passage_ticks,
)
from uema.agent.readings import Array
from uema.lifecycle.contract import Arrays, Past
from uema.lifecycle.syllabus import Syllabus, readable


def read(
    syllabus: Syllabus, past: Past, readings: Sequence[str], fresh_ticks: int, model: BodyModel
) -> Lesson:
    """What has been dropped from the disk since the syllabus was set is left out."""
    now, anew = syllabus.terms.tick, (*readings, "goal") * syllabus.terms.asleep
    return Lesson(
        syllabus.terms,
        past.read((*readings, *STRETCH_COLUMNS, *FRESH_COLUMNS), now - fresh_ticks, now),
        _gather(past, (*STRETCH_COLUMNS, *anew), syllabus.stretches, STRETCH_TICKS),
        _gather(past, (*readings, "settled"), syllabus.clips, CLIP_TICKS),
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
    has_event = readable(held, 1, past.kept())
    ticks = np.where(has_event, held, course["tick"][:, :1]).reshape(len(held), -1, len(encoders))
    events = {
        name: column.reshape(*ticks.shape[:2], *column.shape[2:])
        for sense, encoder in enumerate(encoders)
        for name, column in _gather(past, encoder.columns, ticks[..., sense].ravel(), 1).items()
    }
    return Passages(senses, course, events, has_event)


def _gather(past: Past, columns: Sequence[str], starts: Array, ticks: int) -> Arrays:
    starts = starts[readable(starts, ticks, past.kept())]
    pieces = [past.read(columns, start, start + ticks) for start in starts.tolist()]
    return {name: np.stack([piece[name] for piece in pieces]) for name in columns if pieces}
