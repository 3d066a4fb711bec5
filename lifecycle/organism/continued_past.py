"""A past that goes on in memory, for copies of a life that are never stored."""

from collections.abc import Sequence

import numpy as np

from uema.agent.common.readings import Arrays
from uema.lifecycle.contract import Past


class ContinuedPast:
    """The first `ticks` ticks of another past, if there is one, and then the rows appended here."""

    def __init__(self, earlier: Past | None = None, ticks: int = 0) -> None:
        self._earlier, self._first = earlier, ticks
        self.rows: list[Arrays] = []

    def read(self, columns: Sequence[str], start: int, stop: int) -> Arrays:
        own = self.rows[max(start - self._first, 0) : max(stop - self._first, 0)]
        pieces = [{name: np.stack([row[name] for row in own]) for name in columns}] if own else []
        if self._earlier and start < self._first:
            pieces.insert(0, self._earlier.read(columns, start, min(stop, self._first)))
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in columns}

    def kept(self) -> list[tuple[int, int]]:
        earlier = self._earlier.kept() if self._earlier else ()
        ranges = [(start, min(stop, self._first)) for start, stop in earlier if start < self._first]
        start = ranges.pop()[0] if ranges and ranges[-1][1] == self._first else self._first
        return [*ranges, (start, self._first + len(self.rows))]
