"""What birth says of a body, from the `anatomy` of its `birth` event."""

from collections.abc import Iterable, Mapping
from typing import Any

_MOST_LISTED = 12
_LACKS = {
    "vision": "no camera is an eye",
    "touch": "no geom can collide",
    "proprioception": "no hinge, slide or ball joint",
    "vestibular": "no accelerometer or gyro",
}


def found_lines(anatomy: Mapping[str, Any]) -> list[str]:
    if "limbs" not in anatomy:
        return []
    eyes = _listed(map(_eye, anatomy["eyes"]))
    if others := anatomy["other_cameras"]:
        eyes += f"; body.eyes can also choose {_listed(others)}"
    limbs = (f"{name} ({n} motor{'s' * (n != 1)})" for name, n in anatomy["limbs"].items())
    missing = (f"{sense} ({_LACKS[sense]})" for sense in anatomy["missing_senses"])
    return [
        f"eyes: {eyes}",
        f"limbs: {_listed(limbs)}",
        f"toys: {_listed(anatomy['toys'])}",
        f"missing senses: {_listed(missing)}",
    ]


def warning_lines(anatomy: Mapping[str, Any]) -> list[str]:
    if "limbs" not in anatomy:
        return []
    warnings = [
        f"constant pain in {limb}: at rest, {part} presses on {other} with more than the body's "
        "weight; move them apart, or exclude that contact"
        for limb, (part, other) in anatomy["constant_pain"].items()
    ]
    if not anatomy["stable"]:
        warnings.append("the physics fails even at rest, and such ticks are undone")
    if motors := anatomy["unbounded_motors"]:
        warnings.append(
            f"the model sets no limit on {_listed(motors)}, so a full command is a control of 1; "
            "give a ctrlrange"
        )
    if anatomy["unseen_skins"]:
        warnings.append("ray-cast eyes and films show the geoms under a <skin>, and not the skin")
    warnings += [f"MuJoCo: {message}" for message in anatomy["mujoco_warnings"][:_MOST_LISTED]]
    return [f"warning: {warning}" for warning in warnings]


def _eye(eye: Mapping[str, Any]) -> str:
    outside = "a tracking camera" if eye["tracking"] else "in the scene"
    return f"{eye['camera']} ({'on ' + eye['on'] if eye['on'] else outside})"


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    more = f" and {len(every) - _MOST_LISTED} more" * (len(every) > _MOST_LISTED)
    return (", ".join(every[:_MOST_LISTED]) or "none") + more
