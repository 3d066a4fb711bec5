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

#: A longer dataset is not worth its memory as a pattern for the next.
_FEW_TICKS = 50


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

    xarray takes as long to build one as the life takes for a tick, so the last one's form is kept.
    """

    def __init__(self, life: Life) -> None:
        self._life, self._last = life, xarray.Dataset()
        self._form: tuple[object, ...] = ()

    def since(self, first: int) -> xarray.Dataset:
        life = self._life
        recording, ticks = LabelledRecording(life.recording, life.scenes), range(first, life.tick)
        arrays = recording.read(list(recording.available(ticks)), first, life.tick)
        if len(ticks) > _FEW_TICKS:
            return _dataset(recording, arrays, ticks)
        described = {
            name: (a.shape, recording.attributes(name, ticks)) for name, a in arrays.items()
        }
        if (form := (described, recording.columns, recording.labels)) != self._form:
            self._form, self._last = form, _dataset(recording, arrays, ticks)
        return self._last.copy(data=arrays).assign_coords(_coordinates(clock(ticks)))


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
