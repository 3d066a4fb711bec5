"""The layout of a recorded tick. Row t holds what was sensed at t and what was then done."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from uema.agent.body import columns as body
from uema.agent.body.axes import world_axes
from uema.agent.body.truth import Truth
from uema.agent.body.world import World
from uema.agent.common import columns as declaration
from uema.agent.common.columns import Axis, Columns, distinct
from uema.agent.common.readings import Array, Readings
from uema.agent.senses import column_of
from uema.lifecycle.contract import Arrays, Column
from uema.storage.records import NUMBER_TYPES

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*(\.[A-Za-z0-9_]+)*")
_LONGEST_NAME = 100
#: What a recording or an export holds beside the columns.
_RESERVED = ("checksum", "dreams", "time")
_EXPORTS = ("always", "masks", "truth", "probe")
#: A row is hashed in this order, after the senses and before any other column. So its checksum
#: does not depend on the order in which components declare their columns.
_ORDER = (
    "tick", "stage", "asleep", "settled", "reflex", "imagining", "target", "capacity",
    "skin_precision", "strain", "activity", "pain", "command", "gate", "motor", "efference",
    "slots", "slow_features", "slot_information", "self_label", "slot_surprise", "precision",
    "slot_variance", "surprise", "valence", "mode", "focus", "coherence", "lambda", "wellness",
    "reward", "tokens", "token_error", "token_change", "event_ticks", "self_state",
    "learned_present", "part_membership", "slot_membership", "extent", "goal", "goal_tick",
    "goal_place", "body_context", "specialist_share", "specialist_state", "slot_mask",
    "truth_mask", "truth_hands", "truth_toys", "truth_gaze", "truth_pose",
)  # fmt: skip


class RowBuilder:
    """Lays out a tick's row: the world's own columns, and those that components declare.

    A column with an axis of length 0, such as `slot_mask` in a body without eyes, is left out,
    and its values are dropped. Whatever else does not fit a declaration raises ValueError.
    """

    def __init__(
        self, world: World, built_in: bool, declared: Columns, axes: Mapping[str, Axis]
    ) -> None:
        """`axes` are the components' own, each given by its length or by its places' names."""
        readings, truth = world.sense()
        added = {name: body.added_sense(name) for name in map(column_of, world.plan.added_senses)}
        senses = body.SENSES | added
        own = senses | body.CLOCK | body.CONDITION | body.TRUTH | body.OBSERVED
        axes = _joined(world_axes(world, built_in), axes, [*own, *_RESERVED])
        for name, column in declared.items():
            _check_declaration(name, column, axes, [*own, *axes, *_RESERVED])

        lacking = senses.keys() - readings.senses.keys()
        every = {name: column for name, column in (own | declared).items() if name not in lacking}
        order = [*senses, *_ORDER, *sorted(every)]
        laid_out = {name: _laid_out(name, every[name], axes) for name in order if name in every}
        self.columns = {name: column for name, column in laid_out.items() if all(column.shape)}
        if "slot_mask" not in self.columns:
            self.columns.pop("truth_slot_thing", None)
        self._in_scene = _scene_sizes(truth)
        for name, laid in self.columns.items():
            self.columns[name] = _with_room(laid, self._in_scene, len(world.scene.toys))
        self._probed = {name for name, column in declared.items() if column.export == "probe"}
        self._given = (declared.keys() - self._probed) | body.CLOCK.keys()
        self._types = {name: np.dtype(column.dtype) for name, column in self.columns.items()}
        self._blanks = {
            name: np.full(column.shape, np.nan, column.dtype)
            for name, column in self.columns.items()
            if column.dtype.startswith("float")
        }

    def row(
        self, world: World, readings: Readings, truth: Truth, values: Mapping[str, Any]
    ) -> Arrays:
        """`values` holds `tick`, `stage`, `asleep` and what the mind gives.

        A probe's floats are NaN until they are `put`, and its other columns are absent until then.
        """
        _refuse_unknown(values, self._given, "component")
        self._in_scene = _scene_sizes(truth)
        values = {
            **readings.by_column(), **values,
            "pain": readings.pain, "strain": readings.strain, "activity": readings.activity,
            "truth_mask": truth.mask, "truth_hands": truth.hands, "truth_toys": truth.toys,
            "truth_gaze": truth.gaze, "truth_pose": truth.pose,
            "truth_touching": truth.limb_touching, "truth_looking": truth.looking,
            "truth_chest_up": truth.chest_up, "truth_handled": truth.handled,
            "age_months": world.age_months,
        }  # fmt: skip
        row: Arrays = {}
        for name, column in self.columns.items():
            if name in values:
                row[name] = self._array(name, values[name])
            elif name == "truth_slot_thing":
                row[name] = slot_things(row["slot_mask"], row["truth_mask"], *column.shape)
            elif name in self._blanks:
                row[name] = self._blanks[name].copy()
            elif name not in self._probed:
                raise _lacking(name, column)
        return row

    def put(self, row: Arrays, values: Mapping[str, Any]) -> None:
        """Write a probe's values into the newest row. It cannot write any other column."""
        _refuse_unknown(values, self._probed, "probe")
        row |= {name: self._array(name, values[name]) for name in values if name in self.columns}

    def require_whole(self, row: Arrays) -> None:
        """After every probe has had its turn: refuse a row that lacks one of their columns."""
        if len(row) < len(self.columns):
            name = next(name for name in self.columns if name not in row)
            raise _lacking(name, self.columns[name])

    def _array(self, name: str, given: Any) -> Array:
        column, dtype, value = self.columns[name], self._types[name], np.asarray(given)
        if value.dtype is dtype:
            array = value.copy()
        elif value.dtype.kind not in "biuf":
            raise ValueError(f"the column {name!r} holds numbers, and was given {given!r:.60}")
        else:
            array = value.astype(dtype, order="C")
            if dtype.kind != "f" and np.count_nonzero(lost := array != value):
                wrong = value[lost][0]
                raise ValueError(f"the column {name!r} is of {dtype}, and cannot hold {wrong}")
        return array if array.shape == column.shape else self._fitted(name, array)

    def _fitted(self, name: str, array: Array) -> Array:
        """A picture may come as a row of pixels, and a scene may have fewer toys than places."""
        column = self.columns[name]
        if column.dimensions == body.IMAGE and array.shape == (column.shape[0] * column.shape[1],):
            return array.reshape(column.shape)
        shape = tuple(map(self._in_scene.get, column.dimensions, column.shape))
        if array.shape != shape:
            raise ValueError(
                f"the column {name!r} has the axes {column.dimensions} and the shape {shape}, "
                f"and was given the shape {array.shape}"
            )
        blank = self._blanks.get(name)
        padded = np.zeros(column.shape, array.dtype) if blank is None else blank.copy()
        padded[tuple(map(slice, array.shape))] = array
        return padded


def slot_things(slot_mask: Array, truth_mask: Array, slots: int) -> Array:
    """(slot,): the thing that has most of each slot's pixels. A tie goes to the lower code."""
    # The code before the first thing's is never counted, so it wins only in a slot without pixels.
    codes = int(np.maximum.reduce(truth_mask, None)) - body.NO_PIXEL + 1
    pairs = slot_mask.ravel().astype(np.intp) * codes + truth_mask.ravel() - body.NO_PIXEL
    counts = np.bincount(pairs, minlength=slots * codes)[: slots * codes].reshape(slots, codes)
    return np.asarray(counts.argmax(1) + body.NO_PIXEL, np.int16)


def _scene_sizes(truth: Truth) -> dict[str, int]:
    return {"toy": len(truth.toys), "coordinate": len(truth.pose)}


def _with_room(column: Column, in_scene: dict[str, int], added_toys: int) -> Column:
    """Toys that settings give may come and go, so only a body file's own name their places."""
    labels = column.labels
    if "toy" in labels:
        labels = labels | {"toy": labels["toy"][: in_scene["toy"] - added_toys]}
    filled = {axis: count for axis, count in in_scene.items() if axis in column.dimensions}
    return replace(column, labels=labels, filled=filled)


def _length(axis: Axis) -> int:
    return int(axis) if isinstance(axis, int | np.integer) else len(axis)


def _joined(
    standard: dict[str, Axis], added: Mapping[str, Axis], taken: Collection[str]
) -> dict[str, Axis]:
    for name, axis in added.items():
        _check_name("axis", name, taken)
        if isinstance(axis, str) or _length(axis) < 0:
            raise ValueError(f"the axis {name!r} needs a length or a list of names, not {axis!r}")
        if name in standard and _length(axis) != _length(standard[name]):
            raise ValueError(
                f"the axis {name!r} is the body's own, of length {_length(standard[name])}; give "
                "yours another name"
            )
    return {"slot": 0, **added, **standard}


def _check_name(kind: str, name: str, taken: Collection[str]) -> None:
    if not (isinstance(name, str) and len(name) <= _LONGEST_NAME and _NAME.fullmatch(name)):
        raise ValueError(
            f"{name!r} cannot name the {kind}: begin with a letter, and use at most "
            f"{_LONGEST_NAME} letters, digits, underscores and single dots"
        )
    if name in taken or name == "zarr.json":
        raise ValueError(f"the {kind} {name!r} needs another name: the recording uses that one")


def _check_declaration(
    name: str, column: declaration.Column, axes: Mapping[str, Axis], taken: Collection[str]
) -> None:
    _check_name("column", name, taken)
    if isinstance(column.axes, str) or len(set(column.axes)) < len(column.axes):
        raise ValueError(f"the column {name!r} needs a tuple of different axes: {column.axes!r}")
    for kind, given, known in (
        *(("axis", axis, axes) for axis in column.axes),
        ("dtype", column.dtype, NUMBER_TYPES),
        ("export", column.export, _EXPORTS),
    ):
        if given not in known:
            raise ValueError(
                f"the column {name!r} has the unknown {kind} {given!r}; choose from "
                + ", ".join(sorted(known))
            )


def _laid_out(name: str, column: declaration.Column, axes: Mapping[str, Axis]) -> Column:
    named = {a: places for a in column.axes if not isinstance(places := axes[a], int | np.integer)}
    return Column(
        tuple(_length(axes[axis]) for axis in column.axes),
        column.dtype,
        tuple(column.axes),
        column.export,
        column.description,
        column.unit,
        tuple(column.meanings),
        labels={axis: distinct(map(str, places)) for axis, places in named.items()},
        checked=column.export != "probe" and name not in body.OBSERVED,
    )


def _refuse_unknown(values: Mapping[str, Any], known: set[str], giver: str) -> None:
    if not values.keys() <= known:
        name = next(name for name in values if name not in known)
        nearest = ", ".join(get_close_matches(str(name), sorted(known), cutoff=0)) or "none"
        raise ValueError(f"no {giver} declares the column {name!r}; the nearest: {nearest}")


def _lacking(name: str, column: Column) -> ValueError:
    return ValueError(
        f"the column {name!r} was given no value; it is of {column.dtype}, and only floats may be "
        "left out"
    )
