"""Every tick of a lineage as one table: sealed segments on disk, and the newest rows in memory."""

import bisect
import hashlib
import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uema.storage import files
from uema.storage.errors import MissingEpisodesError
from uema.storage.records import Arrays, FileRecord, StoredColumn
from uema.storage.segments import Directory, SegmentReader
from uema.storage.ticks import ALL_TICKS, NEVER, SEGMENT_TICKS, Range, without

#: Enough for the recent ticks that most of replay draws on.
CACHE_BYTES = 210_000_000
CHECKSUM = "checksum"
CHECKSUM_COLUMN = StoredColumn(
    (), "uint64", (), "always", SEGMENT_TICKS, "A hash of the row, which re-living must match"
)
_CACHE_ENTRY_BYTES, _DIRECTORIES = 500, 1000
#: A column that is recorded on a tick: its name, type and shape, and whether it is hashed.
_Field = tuple[str, np.dtype[Any], tuple[int, ...], bool]


class Recording:
    """Columns may begin and end during a life. Outside its `spans`, a column reads as `blank`,
    and so do the places that it did not have yet."""

    def __init__(
        self,
        layout: Mapping[str, StoredColumn],
        episodes: Iterable[FileRecord] = (),
        locate: Callable[[FileRecord], Path] = lambda file: Path(file.name),
        length: int = 0,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        self.layout = dict(layout)
        #: The columns that are recorded on each of these ticks.
        self._fields: tuple[range, list[_Field]] = (range(0), [])
        self.locate = locate
        #: The number of ticks that may be read. Re-living moves it along stored rows.
        self.length = length
        self._episodes = list(episodes)
        self._starts = [file.start for file in self._episodes]
        self._undropped: list[Range] = [ALL_TICKS]
        self._buffer: Arrays = {}
        self._buffered = 0
        self._hashed: set[str] = set()
        self._directories: dict[str, Directory] = {}
        #: Chunks by first tick and column, and those keys as a heap.
        self._cache: dict[tuple[int, str], NDArray[Any]] = {}
        self._cached: list[tuple[int, str]] = []
        self._cache_room = self._cache_bytes = cache_bytes

    def __getstate__(self) -> dict[str, Any]:
        """A copy for another process has the files' paths, and neither a database nor a cache."""
        paths = {file: self.locate(file).absolute() for file in self._episodes}
        empty: dict[str, Any] = {"_hashed": set(), "_directories": {}, "_cache": {}, "_cached": []}
        return vars(self) | empty | {"locate": paths.__getitem__, "_cache_room": self._cache_bytes}

    def lay_out(self, layout: Mapping[str, StoredColumn]) -> None:
        """Take a layout that says the same as the present one of all ticks so far."""
        self.layout, self._fields = dict(layout), (range(0), [])
        held = {n: _widened(rows, layout[n]) for n, rows in self._buffer.items() if n in layout}
        if held:
            kept = {name for name in held if layout[name].recorded(0, self.length)} | {CHECKSUM}
            new = _allocate(layout, [n for n in layout if n not in kept], len(held[CHECKSUM]))
            self._buffer = held | new

    def checksum(self, row: Arrays) -> int:
        """Of the row that is next."""
        return self._checked(row)[1]

    def matches(self, row: Arrays, checksum: int) -> bool:
        """Whether this, as the next row, has the layout's columns and that checksum."""
        try:
            return self.checksum(row) == checksum
        except ValueError:
            return False

    def append(self, row: Arrays) -> None:
        values, checksum = self._checked(row)
        if not self._buffer:
            self._buffer = _allocate(self.layout, self.layout, SEGMENT_TICKS)
        if self._buffered == len(self._buffer[CHECKSUM]):
            # Only a copy that is never committed lives past the end of a segment.
            self._buffer = {
                name: np.concatenate([rows, rows]) for name, rows in self._buffer.items()
            }
        buffer, at = self._buffer, self._buffered
        for name, value in values.items():
            buffer[name][at] = value
        buffer[CHECKSUM][at] = checksum
        self._buffered += 1
        self.length += 1

    def unsealed(self) -> Arrays:
        """The rows that are in no segment yet, of each column that is recorded on any of them."""
        start, stop = self.length - self._buffered, self.length
        recorded = {name: column.recorded(start, stop) for name, column in self.layout.items()}
        return {
            name: self._buffer[name][: stop - start]
            if spans == [(start, stop)]
            else self.read([name], start, stop)[name]
            for name, spans in recorded.items()
            if spans
        }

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
        dropped = without([ALL_TICKS], self._undropped)
        self._undropped = without([ALL_TICKS], without(dropped, ranges))

    def unused(self) -> list[Range]:
        """Ticks that are dropped, although a segment holds them."""
        return without([(file.start, file.stop) for file in self._episodes], self._undropped)

    def kept(self) -> list[Range]:
        return without(self._undropped, [(self.length, NEVER)])

    def absent(self) -> list[Range]:
        """Ticks that count as kept, although no segment holds them."""
        held = [(file.start, file.stop) for file in self._episodes]
        return without(self.kept(), [*held, (self.length - self._buffered, self.length)])

    def read(self, columns: Sequence[str], start: int, stop: int) -> Arrays:
        if not 0 <= start <= stop <= self.length:
            raise IndexError(f"ticks {start} to {stop} are outside a life of {self.length}")
        result, throughout = _allocate(self.layout, columns, stop - start), {}
        for name, rows in result.items():
            column = self.layout[name]
            if column.spans == (ALL_TICKS,):
                throughout[name] = rows
                continue
            rows[...] = column.blank
            for first, end in column.recorded(start, stop):
                self._read_into({name: rows[first - start : end - start]}, first, end)
        self._read_into(throughout, start, stop)
        return result

    def _checked(self, row: Arrays) -> tuple[Arrays, int]:
        """The values of the columns that are recorded on the next tick, and their checksum."""
        values, hashed = {}, []
        for name, dtype, shape, is_hashed in self._next_fields():
            if name not in row:
                raise ValueError(f"tick {self.length} gives no value for the column {name!r}")
            value = values[name] = np.asarray(row[name], dtype)
            if value.shape != shape:
                raise ValueError(f"{name} has shape {value.shape}, not {shape}")
            if is_hashed:
                hashed.append(value.tobytes())
        return values, int.from_bytes(hashlib.blake2b(b"".join(hashed), digest_size=8).digest())

    def _next_fields(self) -> list[_Field]:
        if (tick := self.length) not in self._fields[0]:
            ends = [end for each in self.layout.values() for span in each.spans for end in span]
            ends += [until for each in self.layout.values() for until, _ in each.narrower]
            fields = [
                (name, np.dtype(column.dtype), column.shape_at(tick), column.checked)
                for name, column in self.layout.items()
                if name != CHECKSUM and column.recorded(tick, tick + 1)
            ]
            self._fields = range(tick, min((e for e in ends if e > tick), default=NEVER)), fields
        return self._fields[1]

    def _read_into(self, targets: Arrays, start: int, stop: int) -> None:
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
            part = {name: rows[tick - start : end - start] for name, rows in targets.items()}
            self._fill(part, file, tick - file.start)
            tick = end
        if tick < stop:
            for name, rows in targets.items():
                rows[tick - start :] = self._buffer[name][tick - sealed : stop - sealed]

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
                        stored = replace(column, shape=column.shape_at(file.start))
                        chunk = self._remember(key, reader.chunk(name, stored, index))
                    count = min(len(target) - done, column.chunk_ticks - offset)
                    target[done : done + count] = _widened(chunk[offset : offset + count], column)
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


class ReplayView:
    """What an organism may read of its own recording: neither the truth, nor a probe's columns."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def kept(self) -> list[Range]:
        return self._recording.kept()

    def read(self, columns: Sequence[str], start: int, stop: int) -> Arrays:
        for name in columns:
            column = self._recording.layout.get(name)
            if column is None or column.export != "always":
                why = f"its export is {column.export!r}" if column else "it is not recorded"
                raise ValueError(f"the column {name!r} cannot be replayed: {why}")
        return self._recording.read(columns, start, stop)


def _widened(rows: NDArray[Any], column: StoredColumn) -> NDArray[Any]:
    if rows.shape[1:] == column.shape or not column.narrower:
        return rows
    wide = np.full((len(rows), *column.shape), column.blank, column.dtype)
    wide[tuple(map(slice, rows.shape))] = rows
    return wide


def _allocate(layout: Mapping[str, StoredColumn], names: Iterable[str], rows: int) -> Arrays:
    return {name: np.empty((rows, *layout[name].shape), layout[name].dtype) for name in names}
