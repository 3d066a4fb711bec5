"""The layout of a recorded tick. Row t holds what was sensed at t and what was then done."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from uema.agent.body.truth import Truth
from uema.agent.body.world import World
from uema.agent.common.columns import Axis, Columns
from uema.agent.common.readings import Readings
from uema.agent.scene_settings import MAX_TOYS
from uema.agent.senses import column_of
from uema.lifecycle.contract import Arrays, Column

_IMAGE = ("height", "width")
_TOY_JOINTS = 4

#: Name, type and axes. Floats that a stage has not started yet are NaN.
_SENSES = (
    ("eye_left", "uint8", (*_IMAGE, "colour")),
    ("depth_left", "uint8", _IMAGE),
    ("eye_right", "uint8", (*_IMAGE, "colour")),
    ("depth_right", "uint8", _IMAGE),
    ("touch", "float16", ("skin_site", "force")),
    ("proprioception", "float16", ("joint", "joint_reading")),
    ("vestibular", "float16", ("balance_reading",)),
    ("parts", "float16", ("part", "pose_reading")),
    ("pose", "float16", ("actuator",)),
    ("executed", "float16", ("actuator",)),
)
_ALWAYS = (
    ("tick", "int64", ()),
    ("stage", "uint8", ()),
    ("asleep", "bool", ()),
    ("target", "float16", ("actuator",)),
    ("capacity", "float32", ("actuator",)),
    ("skin_precision", "float16", ("skin_site",)),
    ("strain", "float32", ()),
    ("activity", "float32", ()),
    ("pain", "float16", ("limb",)),
)
_MASKS = (("truth_mask", "uint8", _IMAGE),)
_TRUTH = (
    ("truth_hands", "float32", ("limb_end", "xyz")),
    ("truth_toys", "float32", ("toy", "xyz")),
    ("truth_gaze", "float32", ("origin_and_direction", "xyz")),
    ("truth_pose", "float32", ("coordinate",)),
)


class RowBuilder:
    """Lays out a tick's row: the world's own columns, and those that components declare."""

    def __init__(
        self, world: World, built_in: bool, declared: Columns, axes: Mapping[str, Axis]
    ) -> None:
        """A built-in scene leaves room for as many toys as it may ever be given."""
        plan, (readings, truth) = world.plan, world.sense()
        spare_toys = (MAX_TOYS - len(truth.toys)) * built_in
        pixels = plan.eye_pixels * (plan.eyes > 0)
        sizes = {
            "height": pixels, "width": pixels, "colour": 3, "force": 3, "xyz": 3,
            "skin_site": len(plan.skin_limb), "joint": len(plan.joint_limb), "joint_reading": 3,
            "balance_reading": plan.balance_readings, "actuator": len(plan.motors),
            "limb": len(plan.limbs), "limb_end": len(truth.hands), "origin_and_direction": 2,
            "toy": len(truth.toys) + spare_toys, "part": len(plan.parts), "pose_reading": 9,
            "coordinate": len(truth.pose) + _TOY_JOINTS * spare_toys,
        }  # fmt: skip
        sizes |= {name: axis if isinstance(axis, int) else len(axis) for name, axis in axes.items()}
        added = {column_of(name): count for name, count in plan.added_senses.items()}
        sizes |= {f"{name}_reading": count for name, count in added.items()}
        senses = [*_SENSES, *((name, "float16", (f"{name}_reading",)) for name in added)]
        groups = {
            "always": [*(sense for sense in senses if sense[0] in readings.senses), *_ALWAYS],
            "masks": _MASKS,
            "truth": _TRUTH,
        }
        every = [(*column, export) for export, group in groups.items() for column in group]
        every += [(name, each.dtype, each.axes, each.export) for name, each in declared.items()]
        self.columns = {
            name: Column(tuple(sizes[axis] for axis in axes), dtype, axes, export)
            for name, dtype, axes, export in every
            if all(sizes[axis] for axis in axes)
        }

    def row(
        self, world: World, readings: Readings, truth: Truth, values: Mapping[str, Any]
    ) -> Arrays:
        """`values` holds `tick`, `stage`, `asleep` and what the mind gives. A probe's are NaN."""
        values = {
            **readings.by_column(), **values,
            "pain": readings.pain, "strain": readings.strain, "activity": readings.activity,
            "truth_mask": truth.mask, "truth_hands": truth.hands, "truth_toys": truth.toys,
            "truth_gaze": truth.gaze, "truth_pose": truth.pose,
        }  # fmt: skip
        row: Arrays = {}
        for name, column in self.columns.items():
            array = row[name] = np.empty(column.shape, column.dtype)
            value = np.asarray(values.get(name, np.nan))
            if column.export == "truth":
                array[len(value) :] = np.nan
                array[: len(value)] = value
            else:
                array[...] = value.reshape(column.shape) if value.ndim else value
        return row

    def put(self, row: Arrays, values: Mapping[str, Any]) -> None:
        """Write a probe's values into a row."""
        for name, value in values.items():
            row[name][...] = value
