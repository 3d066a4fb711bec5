"""Reads the ticks of a lesson from the recording."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from uema.agent.body_model.training import body_sequence_ticks
from uema.agent.common.devices import Device
from uema.agent.common.readings import Array
from uema.agent.components import Components
from uema.agent.learning.device_cache import CacheIndex, CacheUpdate
from uema.agent.learning.lesson_data import (
    FRAME_SEQUENCE_TICKS,
    SLOT_SEQUENCE_COLUMNS,
    SLOT_SEQUENCE_TICKS,
    TRAJECTORY_COLUMNS,
    LessonData,
    PackedBatch,
    UpdateConfig,
)
from uema.lifecycle.contract import Arrays, Past
from uema.lifecycle.training.replay_indices import ReplayIndices, readable

#: Ticks that a GPU holds: 2.4 GB with 64-pixel eyes. A CPU has the recording's own cache.
CACHED_TICKS = 65_536


class Replay:
    """Supplies one learner, which must be given every lesson that is read here."""

    def __init__(
        self, past: Past, readings: Sequence[str], components: Components, device: Device
    ) -> None:
        model, self._components = components.body_model.network, components
        self._past, self._readings, self._window = past, readings, model.window
        self._senses = [encoder.columns for encoder in model.encoders.by_sense.values()]
        room = CACHED_TICKS * device.tuned
        self._indexes: dict[Sequence[str], CacheIndex] = defaultdict(lambda: CacheIndex(room))

    def read(
        self, config: UpdateConfig, indices: ReplayIndices, columns: Sequence[str]
    ) -> LessonData:
        """The fresh ticks get all `columns`. What has been dropped from the disk since the lesson
        was set is left out."""
        now, readings, parts = config.tick, self._readings, self._components
        anew = readings if config.asleep or parts.encoder.reencodes else ()
        return LessonData(
            config,
            self._past.read(columns, now - config.settings.mind.lesson_ticks, now),
            self._gather((*SLOT_SEQUENCE_COLUMNS, *anew), indices.slots, SLOT_SEQUENCE_TICKS),
            self._gather((*readings, "settled"), indices.frames, FRAME_SEQUENCE_TICKS),
            self.sequences(indices.body),
            {
                name: self._gather(sorted({*spec.columns, "settled"}), starts, spec.ticks)
                for name, starts in indices.own.items()
                if (spec := parts[name].replay)
            },
        )

    def sequences(self, starts: Array) -> PackedBatch | None:
        sensed, followed = body_sequence_ticks(self._window)
        outline = self._gather(("tick", "settled", "event_ticks"), starts, followed)
        if not outline or not (unbroken := outline["settled"].all(1)).any():
            return None
        ticks, held = outline["tick"][unbroken], outline["event_ticks"][unbroken, self._window]
        has_event = readable(held, 1, self._past.kept())
        events = np.where(has_event, held, ticks[:, :1]).reshape(len(held), -1, len(self._senses))
        lacking = {"skin_precision", "proprioception"} - set(self._readings)
        return PackedBatch(
            self._cached(tuple(c for c in TRAJECTORY_COLUMNS if c not in lacking), ticks),
            [
                self._cached(columns, np.hstack([ticks[:, :sensed], events[..., sense]]))
                for sense, columns in enumerate(self._senses)
            ],
            has_event,
        )

    def _cached(self, columns: tuple[str, ...], ticks: Array) -> CacheUpdate:
        def read(new: Array) -> Arrays:
            runs = np.split(new, np.flatnonzero(np.diff(new) > 1) + 1)
            pieces = [self._past.read(columns, int(run[0]), int(run[-1]) + 1) for run in runs]
            return {name: np.concatenate([piece[name] for piece in pieces]) for name in columns}

        return self._indexes[columns].update_for(ticks, read)

    def _gather(self, columns: Sequence[str], starts: Array, ticks: int) -> Arrays:
        starts = starts[readable(starts, ticks, self._past.kept())]
        pieces = [self._past.read(columns, start, start + ticks) for start in starts.tolist()]
        return {name: np.stack([piece[name] for piece in pieces]) for name in columns if pieces}
