"""The layout of a recorded tick. Row t holds what was sensed at t and what was then done."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from uema.agent.body.world import World
from uema.agent.knowledge import Knowledge
from uema.agent.perception.slow_features import SLOW_FEATURES
from uema.agent.scene_settings import MAX_TOYS
from uema.agent.senses import column_of
from uema.agent.settings import REPORTED, SEATS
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
    *((flag, "bool", ()) for flag in ("asleep", "settled", "reflex", "imagining")),
    ("target", "float16", ("actuator",)),
    ("capacity", "float32", ("actuator",)),
    ("skin_precision", "float16", ("skin_site",)),
    ("strain", "float32", ()),
    ("activity", "float32", ()),
    ("pain", "float16", ("limb",)),
    ("command", "float32", ("actuator",)),
    ("gate", "float32", ()),
    ("motor", "float32", ("actuator",)),
    ("efference", "float16", ("efference_feature",)),
    ("slots", "float16", ("slot", "feature")),
    ("slow_features", "float16", ("slot", "slow_feature")),
    *(
        (name, "float16", ("slot",))
        for name in ("slot_information", "self_label", "slot_surprise", "precision")
    ),
    ("slot_variance", "float32", ("slot",)),
    *(
        (name, "float32", ())
        for name in ("surprise", "valence", "mode", "focus", "coherence", "lambda")
    ),
    ("wellness", "float32", ()),
    ("reward", "float32", ()),
    ("tokens", "float16", ("sense", "token_feature")),
    ("token_error", "float32", ("sense",)),
    ("token_change", "float32", ("sense",)),
    ("event_ticks", "int64", ("event",)),
    ("self_state", "float16", ("token_feature",)),
    ("learned_present", "float32", ("skin_and_motors",)),
    ("part_membership", "float16", ("part",)),
    ("slot_membership", "float16", ("slot",)),
    ("extent", "float32", ()),
    ("goal", "float32", ()),
    ("goal_tick", "float64", ()),
    ("goal_place", "float16", ("limb_end", "xyz")),
    ("body_context", "float16", ("token_feature",)),
    ("specialist_share", "float16", ("seat",)),
    ("specialist_state", "float16", ("seat", "specialist_figure")),
)
_MASKS = (("slot_mask", "uint8", _IMAGE), ("truth_mask", "uint8", _IMAGE))
_TRUTH = (
    ("truth_hands", "float32", ("limb_end", "xyz")),
    ("truth_toys", "float32", ("toy", "xyz")),
    ("truth_gaze", "float32", ("origin_and_direction", "xyz")),
    ("truth_pose", "float32", ("coordinate",)),
)


def layout(world: World, knowledge: Knowledge, built_in: bool) -> dict[str, Column]:
    """A built-in scene leaves room for as many toys as it may ever be given."""
    plan, body, (readings, truth) = world.plan, knowledge.body, world.sense()
    spare_toys = (MAX_TOYS - len(truth.toys)) * built_in
    sizes = {
        "height": plan.eye_pixels, "width": plan.eye_pixels, "colour": 3, "force": 3, "xyz": 3,
        "skin_site": len(plan.skin_limb), "joint": len(plan.joint_limb), "joint_reading": 3,
        "balance_reading": plan.balance_readings, "actuator": len(plan.motors),
        "limb": len(plan.limbs), "efference_feature": knowledge.efference.width,
        "slot": len(knowledge.since), "feature": knowledge.features, "slow_feature": SLOW_FEATURES,
        "limb_end": len(truth.hands), "toy": len(truth.toys) + spare_toys,
        "origin_and_direction": 2, "coordinate": len(truth.pose) + _TOY_JOINTS * spare_toys,
        "part": len(plan.parts), "pose_reading": 9, "sense": len(body.senses), "skin_and_motors": 2,
        "event": len(body.memory.sense_of), "token_feature": body.memory.place_codes.shape[1],
        "seat": SEATS, "specialist_figure": len(REPORTED),
    }  # fmt: skip
    added = {column_of(name): count for name, count in plan.added_senses.items()}
    sizes |= {f"{name}_reading": count for name, count in added.items()}
    senses = [*_SENSES, *((name, "float16", (f"{name}_reading",)) for name in added)]
    groups = {
        "always": [*(sense for sense in senses if sense[0] in readings.senses), *_ALWAYS],
        "masks": _MASKS if plan.eyes else (),
        "truth": _TRUTH,
    }
    return {
        name: Column(tuple(sizes[axis] for axis in axes), dtype, axes, export)
        for export, group in groups.items()
        for name, dtype, axes in group
        if all(sizes[axis] for axis in axes)
    }


def as_row(columns: Mapping[str, Column], values: Mapping[str, Any]) -> Arrays:
    row: Arrays = {}
    for name, column in columns.items():
        array = row[name] = np.empty(column.shape, column.dtype)
        value = np.asarray(values.get(name, np.nan))
        if column.export == "truth":
            array[len(value) :] = np.nan
            array[: len(value)] = value
        else:
            array[...] = value.reshape(column.shape) if value.ndim else value
    return row
