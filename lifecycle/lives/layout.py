"""A life's stored layout, as its organism's columns come and go."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from uema.lifecycle.contract import CALLBACK_COLUMNS, Arrays, Column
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
        name: replace(column.before(tick), spans=tuple(spans))
        for name, column in layout.items()
        if name != CHECKSUM and (spans := column.recorded(0, tick))
    }
    offered = _kept_lengths(past, offered)
    lengths = _lengths(offered)
    with_room = {axis: lengths[axis] for each in offered.values() for axis in each.filled}
    past = {name: _widened(column, with_room, tick) for name, column in past.items()}
    _refuse_clashes(past, offered, {} if may_rename else labels_of(layout))
    columns = past | {name: _begun(past.get(name), new, tick) for name, new in offered.items()}
    labels = labels_of(layout) | labels_of(offered)
    # Every manifest repeats the layout, so each dimension's names are stored once.
    for name, column in columns.items():
        sizes = zip(column.dimensions, column.shape, strict=True)
        first = {
            axis: labels.pop(axis)
            for axis, n in sizes
            if labels.get(axis) and (len(labels[axis]) == n or axis in with_room)
        }
        columns[name] = replace(column, labels=first)
    return columns | {CHECKSUM: CHECKSUM_COLUMN}


def not_offered(layout: Layout, offered: Mapping[str, Column], tick: int) -> list[str]:
    """The columns that are recorded on both sides of `tick`, and that an organism cannot fill."""
    offered = _kept_lengths(layout, offered)
    return [
        name
        for name, column in layout.items()
        if name not in (CHECKSUM, *CALLBACK_COLUMNS)
        if any(start < tick < stop for start, stop in column.spans)
        if name not in offered or _form(offered[name]) != _form(column)
    ]


def fitted(row: Arrays, layout: Layout, offered: Mapping[str, Column], tick: int) -> Arrays:
    """The row of that tick, with as many spare places in each array as the layout has room for."""
    for name, column in offered.items():
        if column.filled and name in layout:
            stored = layout[name]
            if (shape := stored.shape_at(tick)) != column.shape:
                used = tuple(slice(column.filled.get(axis)) for axis in column.dimensions)
                array = np.full(shape, stored.blank, column.dtype)
                array[used] = row[name][used]
                row = row | {name: array}
    return row


def _lengths(columns: Mapping[str, Column | StoredColumn]) -> dict[str, int]:
    return {a: n for c in columns.values() for a, n in zip(c.dimensions, c.shape, strict=True)}


def _kept_lengths(layout: Layout, offered: Mapping[str, Column]) -> dict[str, Column]:
    stored, kept = _lengths(layout), dict(offered)
    for name, column in offered.items():
        fit = {a: stored[a] for a, count in column.filled.items() if count <= stored.get(a, 0)}
        kept[name] = replace(column, shape=tuple(map(fit.get, column.dimensions, column.shape)))
    return kept


def _widened(past: StoredColumn, lengths: dict[str, int], tick: int) -> StoredColumn:
    shape = tuple(map(lengths.get, past.dimensions, past.shape))
    if shape == past.shape:
        return past
    return replace(past, shape=shape, narrower=(*past.narrower, (tick, past.shape)))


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
        narrower=past.narrower if past else (),
    )


def _form(column: Column | StoredColumn) -> str:
    sizes = zip(column.dimensions, column.shape, strict=True)
    axes = ", ".join(f"{axis}: {size}" for axis, size in sizes)
    return f"{np.dtype(column.dtype).name} ({axes}) with export {column.export!r}"


def _refuse_clashes(past: Layout, offered: Mapping[str, Column], labels: Labels) -> None:
    advice = "; it needs another name, or a branch from before it was first recorded"
    sizes = _lengths(past)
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
