"""A recording as an xarray dataset that reads only the ticks that are asked for."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.backends.locks import SerializableLock
from xarray.core import indexing

from uema.lifecycle.lives.life import Life
from uema.lifecycle.reports.labelled import Coordinate, LabelledRecording, clock, named
from uema.storage.records import StoredColumn
from uema.storage.ticks import SEGMENT_TICKS

#: Ticks that a pattern reaches beyond those that are asked for.
_TICKS_AHEAD = 1000


class _Column(BackendArray):
    def __init__(
        self, recording: LabelledRecording, lock: SerializableLock, name: str, ticks: range
    ) -> None:
        column = recording.columns[name]
        self._recording, self._lock, self._name, self._ticks = recording, lock, name, ticks
        self.shape, self.dtype = (len(ticks), *column.shape), np.dtype(column.dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        wanted = np.arange(self._ticks.start, self._ticks.stop)[key[0]]
        ticks, pieces = np.atleast_1d(wanted), []
        for near in np.split(ticks, np.flatnonzero(np.diff(ticks // SEGMENT_TICKS)) + 1):
            first, stop = (near.min(), near.max() + 1) if len(near) else (0, 0)
            with self._lock:
                rows = self._recording.read([self._name], first, stop)[self._name][near - first]
            # The other axes are cut a piece at a time, so that cutting them saves memory too.
            for axis, index in reversed(list(enumerate(key[1:], start=1))):
                rows = rows[(*[slice(None)] * axis, index)]
            pieces.append(rows.copy())
        found = np.concatenate(pieces)
        return np.asarray(found if np.ndim(wanted) else found[0])


def lazy_dataset(recording: LabelledRecording, ticks: range, truth: bool) -> xarray.Dataset:
    lock, columns = SerializableLock(), recording.available(ticks)
    hidden = [] if truth else [name for name, each in columns.items() if _is_truth(name, each)]
    arrays = {
        name: indexing.LazilyIndexedArray(_Column(recording, lock, name, ticks))
        for name in columns
        if name not in hidden
    }
    dataset = _dataset(recording, arrays, ticks)
    if hidden:
        dataset.attrs["truth"] = f"episodes(truth=True) adds {', '.join(hidden)}"
    return dataset


class LivedTicks:
    """Datasets of the newest ticks of a life in memory.

    xarray takes longer to build one than the life takes for a tick, so each is cut from a pattern
    that has the coordinates of the coming ticks, and no values.
    """

    def __init__(self, life: Life) -> None:
        self._life, self._pattern, self._covered = life, xarray.Dataset(), range(0)
        self._form: tuple[object, ...] = ()

    def since(self, first: int) -> xarray.Dataset:
        life = self._life
        recording, ticks = LabelledRecording(life.recording, life.scenes), range(first, life.tick)
        arrays = recording.read(list(recording.available(ticks)), first, life.tick)
        form = list(arrays), recording.columns, recording.labels
        # A column that is not recorded on all of them says so in its attributes.
        spans = (recording.columns[name].recorded(first, life.tick) for name in arrays)
        if any(each != [(first, life.tick)] for each in spans):
            return _dataset(recording, arrays, ticks)
        if form != self._form or first not in self._covered or ticks[-1] not in self._covered:
            covered = range(first, life.tick + _TICKS_AHEAD)
            blanks = {
                name: np.broadcast_to(0, (len(covered), *rows.shape[1:]))
                for name, rows in arrays.items()
            }
            self._pattern = _dataset(recording, blanks, covered)
            self._form, self._covered = form, covered
        start = first - self._covered.start
        return self._pattern.isel(tick=slice(start, start + len(ticks))).copy(data=arrays)


def _dataset(
    recording: LabelledRecording, arrays: Mapping[str, Any], ticks: range
) -> xarray.Dataset:
    variables = {
        name: xarray.Variable(
            ("tick", *recording.columns[name].dimensions), array, recording.attributes(name, ticks)
        )
        for name, array in arrays.items()
    }
    axes = _named_axes(tuple(recording.labels_for(arrays).items()))
    return xarray.Dataset(variables, axes.assign(_coordinates(clock(ticks))))


@lru_cache(maxsize=8)
def _named_axes(labels: tuple[tuple[str, tuple[str, ...]], ...]) -> xarray.Coordinates:
    """Building their indexes takes half as long as a tick, and `Agent.step` may ask on each."""
    return _coordinates({axis: named(axis, names) for axis, names in labels})


def _coordinates(given: Mapping[str, Coordinate]) -> xarray.Coordinates:
    return xarray.Coordinates(
        {name: (each.dimension, each.values, each.attributes) for name, each in given.items()}
    )


def _is_truth(name: str, column: StoredColumn) -> bool:
    return column.export == "truth" or name == "truth_mask"
