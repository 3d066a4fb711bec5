"""Replayed ticks, held where the learner works, so that each crosses over to a GPU only once.

The lifecycle keeps an index of each cache, and sends only what is not in it. What lies in a cache
is what the recording holds, so no lesson depends on which ticks happened to be there.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.readings import Array, Arrays


@dataclass(frozen=True)
class CacheUpdate:
    """A request to a `DeviceCache`, with the rows that it lacks."""

    #: The cache's number of places, the place of each tick that is wanted, and those to fill first.
    size: int
    places: Array
    new_places: Array
    new_rows: Arrays


class CacheIndex:
    """Knows which tick lies in each place of a `DeviceCache`."""

    def __init__(self, room: int) -> None:
        """The cache holds `room` ticks, or as many as one lesson needs. With 0 it holds none."""
        self._ticks, self._last_wanted = np.full((2, room), -1)

    def update_for(self, ticks: Array, read: Callable[[Array], Arrays]) -> CacheUpdate:
        """`read` gives the rows of rising ticks. They take the places that were longest unused."""
        wanted = np.unique(ticks)
        if not len(self._ticks):
            return CacheUpdate(0, np.searchsorted(wanted, ticks), np.empty(0, int), read(wanted))
        if len(wanted) > len(self._ticks):
            self._ticks, self._last_wanted = np.full((2, len(wanted)), -1)
        now, new = self._last_wanted.max() + 1, np.setdiff1d(wanted, self._ticks)
        self._last_wanted[np.isin(self._ticks, wanted)] = now
        free = np.argsort(self._last_wanted, kind="stable")[: len(new)]
        self._ticks[free], self._last_wanted[free] = new, now
        order = np.argsort(self._ticks)
        places = order[np.searchsorted(self._ticks, ticks, sorter=order)]
        return CacheUpdate(len(self._ticks), places, free, read(new) if len(new) else {})


class DeviceCache:
    """Recorded rows of some columns, on the learner's device."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._columns: dict[str, Tensor] = {}

    def fetch(self, update: CacheUpdate) -> dict[str, Tensor]:
        """The wanted ticks, in the shape of their places and in their stored types."""
        places, new_places = (
            torch.from_numpy(each).to(self._device) for each in (update.places, update.new_places)
        )
        for name, rows in update.new_rows.items():
            new = torch.from_numpy(rows).to(self._device)
            if not update.size:
                self._columns[name] = new
                continue
            if len(self._columns.get(name, ())) != update.size:
                self._columns[name] = new.new_empty(update.size, *new.shape[1:])
            self._columns[name].index_copy_(0, new_places, new)
        return {
            name: torch.unflatten(column.index_select(0, places.flatten()), 0, places.shape)
            for name, column in self._columns.items()
        }
