"""A life's stored layout, as its organism's columns come and go."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from uema.lifecycle.contract import Arrays, Column
from uema.storage.recording import CHECKSUM, CHECKSUM_COLUMN
from uema.storage.records import Layout, StoredColumn
from uema.storage.segments import chunk_rows
from uema.storage.ticks import NEVER, SEGMENT_TICKS

Labels = dict[str, tuple[str, ...]]


def labels_of(columns: Mapping[str, Column | StoredColumn]) -> Labels:
    """By dimension, for those that have any: the name of each place."""
    return {axis: names for column in columns.values() for axis, names in column.labels.items()}


def continued(
    layout: Layout, offered: Mapping[str, Column], tick: int, may_rename: bool = False
) -> Layout:
    """The layout of a life that is as stored before `tick`, and has these columns from then on.

    Raises ValueError if a name would stand for two shapes in one life, or a place on an axis
    would get another name. Only a new version `may_rename` one, since it is still the same place.
    """
    past = {
        name: replace(column, spans=tuple(spans))
        for name, column in layout.items()
        if name != CHECKSUM and (spans := column.recorded(0, tick))
    }
    offered = _kept_lengths(past, offered)
    _refuse_clashes(past, offered, {} if may_rename else labels_of(layout))
    columns = past | {name: _begun(past.get(name), new, tick) for name, new in offered.items()}
    labels = labels_of(layout) | labels_of(offered)
    # Every manifest repeats the layout, so each dimension's names are stored once.
    for name, column in columns.items():
        sizes = zip(column.dimensions, column.shape, strict=True)
        first = {axis: labels.pop(axis) for axis, n in sizes if len(labels.get(axis, ())) == n > 0}
        columns[name] = replace(column, labels=first)
    return columns | {CHECKSUM: CHECKSUM_COLUMN}


def not_offered(layout: Layout, offered: Mapping[str, Column], tick: int) -> list[str]:
    """The columns that are recorded on both sides of `tick`, and that an organism cannot fill."""
    offered = _kept_lengths(layout, offered)
    return [
        name
        for name, column in layout.items()
        if name != CHECKSUM and any(start < tick < stop for start, stop in column.spans)
        if name not in offered or _form(offered[name]) != _form(column)
    ]


def fitted(row: Arrays, layout: Layout, offered: Mapping[str, Column]) -> Arrays:
    """The row, with as many spare NaNs in each vector as the layout has room for."""
    for name, column in offered.items():
        if column.filled is not None and name in layout and layout[name].shape != column.shape:
            vector = np.full(layout[name].shape, np.nan, column.dtype)
            vector[: column.filled] = row[name][: column.filled]
            row = row | {name: vector}
    return row


def _kept_lengths(layout: Layout, offered: Mapping[str, Column]) -> dict[str, Column]:
    return dict(offered) | {
        name: replace(column, shape=layout[name].shape)
        for name, column in offered.items()
        if column.filled is not None and name in layout and (column.filled,) <= layout[name].shape
    }


def _begun(past: StoredColumn | None, column: Column, tick: int) -> StoredColumn:
    spans = list(past.spans) if past else []
    start = spans.pop()[0] if spans and spans[-1][1] == tick else tick
    shape, dtype = tuple(map(int, column.shape)), np.dtype(column.dtype).name
    return StoredColumn(
        shape,
        dtype,
        tuple(column.dimensions),
        column.export,
        past.chunk_ticks if past else chunk_rows(shape, dtype, most=SEGMENT_TICKS),
        column.description,
        column.unit,
        column.meanings,
        checked=past.checked if past else column.checked,
        spans=(*spans, (start, NEVER)),
    )


def _form(column: Column | StoredColumn) -> str:
    sizes = zip(column.dimensions, column.shape, strict=True)
    axes = ", ".join(f"{axis}: {size}" for axis, size in sizes)
    return f"{np.dtype(column.dtype).name} ({axes}) with export {column.export!r}"


def _refuse_clashes(past: Layout, offered: Mapping[str, Column], labels: Labels) -> None:
    advice = "; it needs another name, or a branch from before it was first recorded"
    sizes = {a: n for c in past.values() for a, n in zip(c.dimensions, c.shape, strict=True)}
    for name, column in offered.items():
        if name in past and _form(past[name]) != _form(column):
            raise ValueError(
                f"this life has recorded {name!r} as {_form(past[name])}, so that column cannot "
                f"become {_form(column)}{advice}"
            )
        if name in sizes:
            raise ValueError(f"the column {name!r} is named as an axis of this life{advice}")
        for axis, size in zip(column.dimensions, column.shape, strict=True):
            names = column.labels.get(axis)
            is_renamed = axis in sizes and names and labels.get(axis, names) != names
            if sizes.get(axis, size) != size or is_renamed or axis in past:
                raise ValueError(
                    f"this life has recorded another {axis!r} than that axis of {name!r}{advice}"
                )
