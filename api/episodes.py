"""A recording as an xarray dataset that reads only the ticks that are asked for."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from uema.storage.recording import Recording
from uema.storage.records import StoredColumn
from uema.storage.ticks import SEGMENT_TICKS


class _Column(BackendArray):
    def __init__(self, recording: Recording, lock: threading.Lock, name: str, ticks: range) -> None:
        column = recording.layout[name]
        self._recording, self._lock, self._name, self._ticks = recording, lock, name, ticks
        self.shape, self.dtype = (len(ticks), *column.shape), _widened(column)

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
            pieces.append(rows.astype(self.dtype))
        found = np.concatenate(pieces)
        return np.asarray(found if np.ndim(wanted) else found[0])


def lazy_dataset(recording: Recording, ticks: range, truth: bool) -> xarray.Dataset:
    lock = threading.Lock()
    variables = {
        name: xarray.Variable(
            ("tick", *column.dimensions),
            indexing.LazilyIndexedArray(_Column(recording, lock, name, ticks)),
        )
        for name, column in recording.layout.items()
        if name != "tick" and (truth or not name.startswith("truth_"))
    }
    return xarray.Dataset(variables, {"tick": np.arange(ticks.start, ticks.stop)})


def dataset_of(
    rows: Mapping[str, NDArray[Any]], layout: Mapping[str, StoredColumn]
) -> xarray.Dataset:
    return xarray.Dataset({
        name: (("tick", *layout[name].dimensions), array.astype(_widened(layout[name])))
        for name, array in rows.items()
    })  # fmt: skip


def _widened(column: StoredColumn) -> np.dtype[Any]:
    return np.dtype("float32" if column.dtype == "float16" else column.dtype)
