"""A recording as its users get it, from `episodes()`, from `Agent.step()` and in an export."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uema.agent.body.columns import CLOCK, NO_PIXEL, THINGS
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.lifecycle.lives.descriptions import described_layout
from uema.lifecycle.lives.layout import Labels, labels_of
from uema.lifecycle.lives.toys import Scenes, ToyIndex, scenes_of
from uema.storage.lineage import Lineage
from uema.storage.recording import CACHE_BYTES, Recording
from uema.storage.records import Arrays, Json, StoredColumn

#: The columns that hold the codes of things.
_THING_CODES = ("truth_mask", "truth_slot_thing", "truth_callback_thing")


@dataclass(frozen=True)
class Coordinate:
    """The values along one dimension, with their attributes."""

    dimension: str
    values: NDArray[Any]
    attributes: Json


class LabelledRecording:
    """Arrays with descriptions and named axes, in which each toy has one index for the life.

    float16 suits the home, but many tools cannot compute with it, so it is read as float32.
    """

    def __init__(self, recording: Recording, scenes: Scenes) -> None:
        self._recording, self.labels = recording, labels_of(recording.layout)
        toys, places = self.labels.get("toy", ()), _toy_places(recording.layout.values())
        # A body file's own toys are named at birth, and come first in every scene.
        self._toys = None
        if len(toys) < places:
            scenes = [(tick, (*toys, *added)) for tick, added in scenes]
            self._toys = ToyIndex(scenes, recording.length, places)
            toys, self.labels["toy"] = self._toys.names, self._toys.labels
        self.columns = {
            name: self._presented(name, column, toys)
            for name, column in recording.layout.items()
            if name != "tick"
        }

    @classmethod
    def of(cls, lineage: Lineage, cache_bytes: int = CACHE_BYTES) -> Self:
        layout, episodes = described_layout(lineage), lineage.files("episodes")
        recording = Recording(layout, episodes, lineage.home.path_of, lineage.tick, cache_bytes)
        return cls(recording, scenes_of(lineage))

    def available(self, ticks: range) -> dict[str, StoredColumn]:
        """Without those that would be 0 or False throughout, only because none was recorded."""
        return {
            name: column
            for name, column in self.columns.items()
            if np.isnan(column.blank) or column.recorded(ticks.start, ticks.stop)
        }

    def read(self, names: Sequence[str], start: int, stop: int) -> Arrays:
        arrays = self._recording.read(names, start, stop)
        for name in names:
            column = self.columns[name]
            rows = arrays[name].astype(column.dtype, copy=False)
            if self._toys and "toy" in column.dimensions:
                axis = 1 + column.dimensions.index("toy")
                rows = self._toys.placed(rows, start, axis, column.blank)
            if self._toys and name in _THING_CODES:
                self._toys.recode(rows, start)
            arrays[name] = rows
        return arrays

    def attributes(self, name: str, ticks: range) -> Json:
        """`units`, `flag_values` and `flag_meanings` are as in the CF conventions."""
        column = self.columns[name]
        found: Json = {"description": column.description, "units": column.unit}
        if codes := dict(enumerate(column.meanings)):
            codes = ({NO_PIXEL: "no_pixel"} if name == "truth_slot_thing" else {}) | codes
            found["flag_values"] = list(codes)
            found["flag_meanings"] = " ".join(re.sub(r"\s", "_", word) for word in codes.values())
        if (spans := column.recorded(ticks.start, ticks.stop)) != [(ticks.start, ticks.stop)]:
            found["recorded_ticks"] = [edge for span in spans for edge in span]
        return found

    def labels_for(self, names: Iterable[str]) -> Labels:
        """Those on the axes of these columns."""
        axes = (axis for name in names for axis in self.columns[name].dimensions)
        return {axis: self.labels[axis] for axis in axes if axis in self.labels}

    def _presented(self, name: str, column: StoredColumn, toys: tuple[str, ...]) -> StoredColumn:
        sizes = zip(column.dimensions, column.shape, strict=True)
        shape = tuple(len(self.labels.get(axis) or range(size)) for axis, size in sizes)
        column = widened(column if shape == column.shape else replace(column, shape=shape))
        if name not in _THING_CODES:
            return column
        things = (*THINGS, *toys)
        dtype = np.promote_types(column.dtype, np.min_scalar_type(len(things) - 1)).name
        return replace(column, dtype=dtype, meanings=things)


def widened(column: StoredColumn) -> StoredColumn:
    return replace(column, dtype="float32") if column.dtype == "float16" else column


def clock(ticks: range) -> dict[str, Coordinate]:
    numbers, tick = np.arange(ticks.start, ticks.stop), CLOCK["tick"]
    # Dividing by the whole number of ticks in a second gives 0.15, and not 0.15000000000000002.
    seconds = numbers / round(1 / TICK_SECONDS)
    return {
        "tick": Coordinate("tick", numbers, {"description": tick.description, "units": tick.unit}),
        "time": Coordinate("tick", seconds, {"description": "Time since birth", "units": "s"}),
    }


def named(axis: str, labels: Sequence[str]) -> Coordinate:
    attributes = {"description": f"The name of each place along `{axis}`", "units": "1"}
    return Coordinate(axis, np.array(labels, object), attributes)


def _toy_places(columns: Iterable[StoredColumn]) -> int:
    with_toys = (column for column in columns if "toy" in column.dimensions)
    return next((column.shape[column.dimensions.index("toy")] for column in with_toys), 0)
