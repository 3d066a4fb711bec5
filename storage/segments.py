"""A run of rows as one zipped zarr group.

zarr writes it, and any zarr reader opens it. Reading here goes straight to the chunks: zarr takes
a missing chunk for zeros, and needs milliseconds to open an array that replay wants 32 rows of.
"""

import io
import json
import math
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from uema.storage import files
from uema.storage.errors import DamagedFileError
from uema.storage.records import Arrays, Json, StoredColumn

SUFFIX = ".zarr.zip"
_CHUNK_BYTES = 48_000
#: The checksum that ends a chunk, and what stands before a member's name in a zip.
_CRC_BYTES, _HEADER_BYTES = 4, 30


def chunk_rows(shape: tuple[int, ...], dtype: str, most: int, size: int = _CHUNK_BYTES) -> int:
    """Rows in a chunk: enough to compress well, and few enough for a cheap random read."""
    row_bytes = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
    return max(1, min(most, size // row_bytes))


def create_array(
    group: Any,
    name: str,
    column: StoredColumn,
    rows: int,
    axis: str,
    attributes: Json | None = None,
) -> Any:
    """An array whose every chunk is written, and carries a checksum."""
    from zarr.codecs import BloscCodec, Crc32cCodec

    return group.create_array(
        name,
        shape=(rows, *column.shape),
        dtype=column.dtype,
        chunks=tuple(max(1, size) for size in (min(rows, column.chunk_ticks), *column.shape)),
        compressors=[BloscCodec(cname="zstd", clevel=4, shuffle="shuffle"), Crc32cCodec()],
        dimension_names=(axis, *column.dimensions),
        attributes=attributes,
        config={"write_empty_chunks": True},
    )


def describe(arrays: Arrays) -> dict[str, StoredColumn]:
    """A layout for arrays that come without one. Their first axis counts the rows."""
    return {
        name: StoredColumn(
            shape=array.shape[1:],
            dtype=array.dtype.name,
            dimensions=tuple(f"{name}_{axis}" for axis in range(1, array.ndim)),
            export="always",
            chunk_ticks=chunk_rows(array.shape[1:], array.dtype.name, most=1024),
        )
        for name, array in arrays.items()
    }


def encode(arrays: Arrays, layout: Mapping[str, StoredColumn], axis: str) -> bytes:
    """The same rows always give the same bytes, so a write that is retried leaves one file."""
    import zarr

    members: dict[str, Any] = {}
    group = zarr.create_group(zarr.storage.MemoryStore(members))
    for name, array in arrays.items():
        create_array(group, name, layout[name], len(array), axis)[...] = array
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for key in sorted(members):
            archive.writestr(zipfile.ZipInfo(key), members[key].to_bytes())
    return content.getvalue()


#: By column: the place, the size and the CRC of its description, and then of each chunk.
Directory = dict[str, NDArray[np.int64]]


def _directory_of(file: BinaryIO) -> Directory:
    found: dict[str, dict[int, tuple[int, int, int]]] = defaultdict(dict)
    for member in zipfile.ZipFile(file).infolist():
        name, *rest = member.filename.split("/")
        place = member.header_offset + _HEADER_BYTES + len(member.filename.encode())
        if not rest:
            continue
        if (index := int(rest[1]) if rest[1:] else -1) in found[name]:
            raise zipfile.BadZipFile(f"{member.filename} is listed twice")
        found[name][index] = place, member.file_size, member.CRC
    return {
        name: np.array([members[i] for i in range(-1, len(members) - 1)], np.int64)
        for name, members in found.items()
    }


class SegmentReader:
    """Every read is checked against the zip's CRC of that member."""

    def __init__(self, path: Path, directory: Directory | None = None) -> None:
        """Finding the `directory` takes as long as reading a hundred chunks."""
        self._path = path
        try:
            with ExitStack() as stack:
                self._file = stack.enter_context(path.open("rb", buffering=0))
                self.directory = directory or _directory_of(self._file)
                stack.pop_all()
        except OSError as error:
            raise files.out_of_reach(path, error) from None
        except Exception as error:  # A flipped bit in a header can raise nearly anything.
            raise DamagedFileError(path, f"is damaged ({error})") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._file.close()

    def chunk(self, name: str, column: StoredColumn, index: int) -> NDArray[Any]:
        """One chunk. The last of a segment is padded at its end."""
        from numcodecs import blosc

        if 0 in column.shape:
            return np.empty((column.chunk_ticks, *column.shape), column.dtype)
        member = self._member(name, 1 + index)
        values = np.frombuffer(blosc.decompress(member[:-_CRC_BYTES]), column.dtype)
        return values.reshape(-1, *column.shape)

    def arrays(self, names: Iterable[str] | None = None) -> Arrays:
        """Some or all of the segment's arrays, by its own description."""
        arrays = {}
        for name in self.directory if names is None else names:
            meta = json.loads(self._member(name, 0))
            rows, *shape = meta["shape"]
            per_chunk = meta["chunk_grid"]["configuration"]["chunk_shape"][0]
            column = StoredColumn(tuple(shape), meta["data_type"], (), "always", per_chunk)
            chunks = [self.chunk(name, column, i) for i in range(math.ceil(rows / per_chunk))]
            arrays[name] = np.concatenate(chunks)[:rows]
        return arrays

    def _member(self, name: str, number: int) -> bytes:
        try:
            place, size, crc = self.directory[name][number].tolist()
            content = os.pread(self._file.fileno(), size, place)
        except OSError as error:
            raise files.out_of_reach(self._path, error) from None
        except LookupError as error:
            raise DamagedFileError(self._path, f"is damaged ({error})") from error
        if zlib.crc32(content) != crc:
            raise DamagedFileError(self._path, f"is damaged (a CRC of {name} does not match)")
        return content
