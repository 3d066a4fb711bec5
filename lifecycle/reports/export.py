"""A life as one plain zarr group, for zarr and xarray."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from uema.agent.common.vocabulary import STAGES, TICK_SECONDS
from uema.lifecycle import outputs
from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.branching import config_at
from uema.lifecycle.lives.restore import OnProgress
from uema.lifecycle.reports.labelled import Coordinate, LabelledRecording, clock, named, widened
from uema.storage import files, segments
from uema.storage.lineage import Lineage
from uema.storage.records import DreamRecord, StoredColumn
from uema.storage.ticks import SEGMENT_TICKS, Range, without

_CACHE_BYTES, _CHUNK_BYTES = 50_000_000, 1_000_000
_DREAM_ARRAYS = {
    "dream_tick": ("The tick of each dream", "tick"),
    "seed": ("The slots that each dream starts from, by slot and feature", "1"),
    "slots": ("The slots that are dreamt, by moment, slot and feature", "1"),
}


def export(
    lineage: Lineage,
    path: Path,
    extras: Collection[str] = (),
    since: int | None = None,
    until: int | None = None,
    on_progress: OnProgress | None = None,
) -> range:
    """Write the ticks from `since` up to, and without, `until`. `extras`: `truth`, `masks`."""
    outputs.check_new(path)
    ticks = kept_ticks(lineage, since, until)
    import zarr

    recording, wanted = LabelledRecording.of(lineage, _CACHE_BYTES), ("always", "probe", *extras)
    chosen = {name: c for name, c in recording.available(ticks).items() if c.export in wanted}
    with outputs.appearing(path) as folder:
        lacking = {"left_out": left_out(lineage, ticks, since, until)}
        group = zarr.create_group(folder, attributes=_attributes(lineage, ticks) | lacking)
        axes = {axis: named(axis, names) for axis, names in recording.labels_for(chosen).items()}
        for name, coordinate in (clock(ticks) | axes).items():
            _write_coordinate(group, name, coordinate)
        arrays = {
            name: segments.create_array(
                group, name, _rechunked(column), len(ticks), "tick",
                recording.attributes(name, ticks) | {"coordinates": "time"},
            )
            for name, column in chosen.items()
        }  # fmt: skip
        for start in ticks[::SEGMENT_TICKS]:
            stop = min(start + SEGMENT_TICKS, ticks.stop)
            for name, rows in recording.read(list(chosen), start, stop).items():
                arrays[name][start - ticks.start : stop - ticks.start] = rows
            if on_progress:
                on_progress(stop - ticks.start, len(ticks))
        features = recording.labels.get("feature", ())
        _write_dreams(group.create_group("dreams"), lineage, _dreams(lineage, ticks), features)
        # xarray warns of a group without this index, and zarr of one with it.
        with warnings.catch_warnings(action="ignore", category=zarr.errors.ZarrUserWarning):
            zarr.consolidate_metadata(folder)
    return ticks


def asked_ticks(lineage: Lineage, since: int | None, until: int | None, end: int) -> range:
    ticks = range(since or 0, end if until is None else min(until, end))
    if not ticks:
        life = f"{lineage.life.name!r} has committed {lineage.tick}"
        raise InputError(f"there is no tick in that range; {life}")
    return ticks


def kept_ticks(lineage: Lineage, since: int | None, until: int | None) -> range:
    """By default the newest unbroken run of episodes, so that there are no gaps."""
    asked = asked_ticks(lineage, since, until, lineage.tick)
    gaps = lineage.gaps(asked.start, asked.stop)
    runs = without([(asked.start, asked.stop)], gaps)
    if gaps and (since is not None or not runs):
        raise LifeError(f"{lineage.life.name!r} cannot give that range: {_lack(lineage, gaps[0])}")
    return range(*runs[-1])


def left_out(lineage: Lineage, ticks: range, since: int | None, until: int | None) -> list[str]:
    """In words, what was asked for and is not in an export of these ticks."""
    asked = asked_ticks(lineage, since, until, lineage.tick)
    gaps = lineage.gaps(asked.start, asked.stop)
    lines = [_lack(lineage, gap) for gap in gaps]
    held = without([(asked.start, ticks.start)], gaps)
    lines += [f"ticks {a} to {b - 1} need an export of their own (--until {b})" for a, b in held]
    if lost := len(lineage.dreams(ticks.start, ticks.stop - 1)) - len(_dreams(lineage, ticks)):
        lines.append(f"dreams that are left out because their file is set aside: {lost}")
    return lines


def _lack(lineage: Lineage, gap: Range) -> str:
    aside = [(file.start, file.stop) for file in lineage.set_aside("episodes")]
    rest = without([gap], aside)
    how = "dropped" if rest == [gap] else "dropped or set aside" if rest else "set aside"
    return f"ticks {gap[0]} to {gap[1] - 1} have been {how}"


def _dreams(lineage: Lineage, ticks: range) -> list[DreamRecord]:
    aside = {file.name for file in lineage.set_aside("dreams")}
    return [d for d in lineage.dreams(ticks.start, ticks.stop - 1) if d.file not in aside]


def _rechunked(column: StoredColumn) -> StoredColumn:
    """Small chunks suit the home, and here would make a great many files."""
    chunk_ticks = segments.chunk_rows(column.shape, column.dtype, SEGMENT_TICKS, _CHUNK_BYTES)
    return replace(column, chunk_ticks=chunk_ticks)


def _write_coordinate(group: Any, name: str, coordinate: Coordinate) -> None:
    values = coordinate.values
    group.create_array(
        name,
        shape=values.shape,
        chunks=(min(len(values), _CHUNK_BYTES // values.itemsize),),
        dtype=str if values.dtype == object else values.dtype,
        dimension_names=(coordinate.dimension,),
        attributes=coordinate.attributes,
        config={"write_empty_chunks": True},
    )[...] = values


def _attributes(lineage: Lineage, ticks: range) -> dict[str, Any]:
    life = lineage.life
    return {
        "name": life.name,
        "seed": life.config["seed"],
        "stages": list(STAGES),
        "tick_seconds": TICK_SECONDS,
        "config": config_at(lineage.at(ticks.stop)).model_dump(mode="json"),
        "versions": life.environment,
        "lineage": [{"name": span.life.name, "until_tick": span.tick} for span in lineage.spans],
        "history": queries.history(lineage, until=ticks.stop),
    }


def _write_dreams(
    group: Any, lineage: Lineage, dreams: list[DreamRecord], features: Sequence[str]
) -> None:
    group.attrs["details"] = [dream.details for dream in dreams]
    arrays: dict[str, Any] = {}
    written = 0
    for (life_id, file), in_file in groupby(dreams, lambda dream: (dream.life_id, dream.file)):
        path = lineage.home.folder(life_id).data / file
        files.read_verified(path)
        with segments.SegmentReader(path) as reader:
            stored = reader.arrays()
        positions = np.array([dream.position for dream in in_file])
        arrays = arrays or {
            name: _dream_array(group, name, column, len(dreams), features)
            for name, column in segments.describe(stored).items()
        }
        for name, array in arrays.items():
            array[written : written + len(positions)] = stored[name][positions]
        written += len(positions)


def _dream_array(
    group: Any, name: str, column: StoredColumn, dreams: int, features: Sequence[str]
) -> Any:
    if column.shape[-1:] == (len(features),):
        _write_coordinate(group, column.dimensions[-1], named(column.dimensions[-1], features))
    description, unit = _DREAM_ARRAYS[name]
    attributes = {"description": description, "units": unit}
    return segments.create_array(
        group, name, _rechunked(widened(column)), dreams, "dream", attributes
    )
