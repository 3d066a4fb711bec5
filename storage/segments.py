"""A run of rows as one zipped zarr group.

zarr writes it, and any zarr reader opens it. Reading here goes straight to the chunks: zarr takes
a missing chunk for zeros, and needs milliseconds to open an array that replay wants 32 rows of.
"""

import io
import json
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uema.storage.errors import DamagedFileError
from uema.storage.records import Arrays, StoredColumn

SUFFIX = ".zarr.zip"
_CHUNK_BYTES = 400_000
_CRC_BYTES = 4


def chunk_rows(shape: tuple[int, ...], dtype: str, most: int) -> int:
    """Rows in a chunk: enough to compress well, and few enough for a cheap random read."""
    row_bytes = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
    return max(1, min(most, _CHUNK_BYTES // row_bytes))


def create_array(group: Any, name: str, column: StoredColumn, rows: int, axis: str) -> Any:
    """An array whose every chunk is written, and carries a checksum."""
    from zarr.codecs import BloscCodec, Crc32cCodec

    return group.create_array(
        name,
        shape=(rows, *column.shape),
        dtype=column.dtype,
        chunks=tuple(max(1, size) for size in (min(rows, column.chunk_ticks), *column.shape)),
        compressors=[BloscCodec(cname="zstd", clevel=4, shuffle="shuffle"), Crc32cCodec()],
        dimension_names=(axis, *column.dimensions),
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


class SegmentReader:
    """Every read is checked against the zip's CRC of that member."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._archive = zipfile.ZipFile(path)
        except FileNotFoundError:
            raise DamagedFileError(path, "is missing") from None
        except Exception as error:
            raise DamagedFileError(path, f"is damaged ({error})") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._archive.close()

    def chunk(self, name: str, column: StoredColumn, index: int) -> NDArray[Any]:
        """One chunk. The last of a segment is padded at its end."""
        from numcodecs import blosc

        if 0 in column.shape:
            return np.empty((column.chunk_ticks, *column.shape), column.dtype)
        member = self._member(f"{name}/c/{index}" + "/0" * len(column.shape))
        values = np.frombuffer(blosc.decompress(member[:-_CRC_BYTES]), column.dtype)
        return values.reshape(-1, *column.shape)

    def arrays(self) -> Arrays:
        """Everything in the segment, by its own description."""
        arrays = {}
        for key in self._archive.namelist():
            name, _, rest = key.partition("/")
            if rest == "zarr.json":
                meta = json.loads(self._member(key))
                rows, *shape = meta["shape"]
                per_chunk = meta["chunk_grid"]["configuration"]["chunk_shape"][0]
                column = StoredColumn(tuple(shape), meta["data_type"], (), "always", per_chunk)
                chunks = [self.chunk(name, column, i) for i in range(math.ceil(rows / per_chunk))]
                arrays[name] = np.concatenate(chunks)[:rows]
        return arrays

    def _member(self, key: str) -> bytes:
        try:
            return self._archive.read(key)
        except Exception as error:  # A flipped bit in a header can raise nearly anything.
            raise DamagedFileError(self._path, f"is damaged ({error})") from error
