"""Every tick of a lineage as one table: sealed segments on disk, and the newest rows in memory."""

import bisect
import hashlib
import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uema.storage import files
from uema.storage.errors import MissingEpisodesError
from uema.storage.records import Arrays, FileRecord, StoredColumn
from uema.storage.segments import Directory, SegmentReader
from uema.storage.ticks import SEGMENT_TICKS, Range, without

#: Enough for the recent ticks that most of replay draws on.
CACHE_BYTES = 210_000_000
CHECKSUM = "checksum"
CHECKSUM_COLUMN = StoredColumn((), "uint64", (), "always", SEGMENT_TICKS)
_CACHE_ENTRY_BYTES, _DIRECTORIES = 500, 1000
_ALL_TICKS = (0, 2**62)


class Recording:
    def __init__(
        self,
        layout: Mapping[str, StoredColumn],
        episodes: Iterable[FileRecord] = (),
        locate: Callable[[FileRecord], Path] = lambda file: Path(file.name),
        length: int = 0,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        self.layout = dict(layout)
        self.locate = locate
        #: The number of ticks that may be read. Re-living moves it along stored rows.
        self.length = length
        self._episodes = list(episodes)
        self._starts = [file.start for file in self._episodes]
        self._undropped: list[Range] = [_ALL_TICKS]
        self._buffer: Arrays = {}
        self._buffered = 0
        self._hashed: set[str] = set()
        self._directories: dict[str, Directory] = {}
        #: Chunks by first tick and column, and those keys as a heap.
        self._cache: dict[tuple[int, str], NDArray[Any]] = {}
        self._cached: list[tuple[int, str]] = []
        self._cache_room = cache_bytes

    def checksum(self, row: Arrays) -> int:
        digest = hashlib.blake2b(digest_size=8)
        for name, column in self.layout.items():
            if name != CHECKSUM:
                value = np.asarray(row[name], column.dtype)
                if value.shape != column.shape:
                    raise ValueError(f"{name} has shape {value.shape}, not {column.shape}")
                digest.update(value.tobytes())
        return int.from_bytes(digest.digest())

    def append(self, row: Arrays) -> None:
        if not self._buffer:
            self._buffer = _allocate(self.layout, self.layout, SEGMENT_TICKS)
        if self._buffered == len(self._buffer[CHECKSUM]):
            # Only a copy that is never committed lives past the end of a segment.
            self._buffer = {
                name: np.concatenate([rows, rows]) for name, rows in self._buffer.items()
            }
        checksum = self.checksum(row)
        for name, rows in self._buffer.items():
            rows[self._buffered] = checksum if name == CHECKSUM else row[name]
        self._buffered += 1
        self.length += 1

    def unsealed(self) -> Arrays:
        """The rows that are in no segment yet; empty if there are none."""
        count = self._buffered
        return {name: rows[:count] for name, rows in self._buffer.items()} if count else {}

    def seal(self, file: FileRecord) -> None:
        """Read the unsealed rows from this file from now on."""
        self._episodes.append(file)
        self._starts.append(file.start)
        self._hashed.add(file.name)
        self._buffered = 0

    def drop(self, ranges: Iterable[Range]) -> None:
        """Leave ticks out of `kept`. They can still be read while their files last."""
        self._undropped = without(self._undropped, ranges)

    def take_up(self, ranges: Iterable[Range]) -> None:
        """Undo a drop."""
        dropped = without([_ALL_TICKS], self._undropped)
        self._undropped = without([_ALL_TICKS], without(dropped, ranges))

    def unused(self) -> list[Range]:
        """Ticks that are dropped, although a segment holds them."""
        return without([(file.start, file.stop) for file in self._episodes], self._undropped)

    def kept(self) -> list[Range]:
        return without(self._undropped, [(self.length, 2**62)])

    def absent(self) -> list[Range]:
        """Ticks that count as kept, although no segment holds them."""
        held = [(file.start, file.stop) for file in self._episodes]
        return without(self.kept(), [*held, (self.length - self._buffered, self.length)])

    def read(self, columns: Sequence[str], start: int, stop: int) -> Arrays:
        if not 0 <= start <= stop <= self.length:
            raise IndexError(f"ticks {start} to {stop} are outside a life of {self.length}")
        result = _allocate(self.layout, columns, stop - start)
        sealed = self.length - self._buffered
        tick = start
        while tick < min(stop, sealed):
            index = bisect.bisect_right(self._starts, tick) - 1
            if index < 0 or tick >= self._episodes[index].stop:
                raise MissingEpisodesError(
                    f"the episodes at tick {tick} have been dropped or set aside"
                )
            file = self._episodes[index]
            end = min(stop, file.stop)
            part = {name: rows[tick - start : end - start] for name, rows in result.items()}
            self._fill(part, file, tick - file.start)
            tick = end
        if tick < stop:
            for name, rows in result.items():
                rows[tick - start :] = self._buffer[name][tick - sealed : stop - sealed]
        return result

    def _fill(self, targets: Arrays, file: FileRecord, first_row: int) -> None:
        reader = None
        with ExitStack() as stack:
            for name, target in targets.items():
                column = self.layout[name]
                done = 0
                while done < len(target):
                    index, offset = divmod(first_row + done, column.chunk_ticks)
                    key = (file.start + index * column.chunk_ticks, name)
                    chunk = self._cache.get(key)
                    if chunk is None:
                        reader = reader or stack.enter_context(self._open(file))
                        chunk = self._remember(key, reader.chunk(name, column, index))
                    count = min(len(target) - done, column.chunk_ticks - offset)
                    target[done : done + count] = chunk[offset : offset + count]
                    done += count

    def _open(self, file: FileRecord) -> SegmentReader:
        path = self.locate(file)
        if file.name not in self._hashed:
            files.read_verified(path)
            self._hashed.add(file.name)
        reader = SegmentReader(path, self._directories.pop(file.name, None))
        self._directories[file.name] = reader.directory
        if len(self._directories) > _DIRECTORIES:
            del self._directories[next(iter(self._directories))]
        return reader

    def _remember(self, key: tuple[int, str], chunk: NDArray[Any]) -> NDArray[Any]:
        """The earliest ticks go first, so that a sleep does not sweep the recent ones out."""
        self._cache[key] = chunk
        heapq.heappush(self._cached, key)
        self._cache_room -= chunk.nbytes + _CACHE_ENTRY_BYTES
        while self._cache_room < 0 and self._cache:
            earliest = self._cache.pop(heapq.heappop(self._cached))
            self._cache_room += earliest.nbytes + _CACHE_ENTRY_BYTES
        return chunk


def _allocate(layout: Mapping[str, StoredColumn], names: Iterable[str], rows: int) -> Arrays:
    return {name: np.empty((rows, *layout[name].shape), layout[name].dtype) for name in names}
