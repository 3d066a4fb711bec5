"""What the mind may know of its body: its plan, and what it reports on each tick."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

#: A full command moves a target by this much of its half range.
TARGET_STEP = 0.2
#: Depth is stored as a byte, on a log scale between these distances in metres. 0 is no sight.
NEAREST, FARTHEST = 0.02, 5.0
#: Pressure and shear are reported as log(1 + force / this many newtons).
TOUCH_UNIT = 0.1


@dataclass(frozen=True)
class BodyPlan:
    """The body's innate wiring. Limb 0 is the trunk and head: all that carries the eyes."""

    motors: tuple[str, ...]
    limbs: tuple[str, ...]
    motor_limb: Array
    joint_limb: Array
    skin_limb: Array
    #: The limb of each part, and the part at the end of each limb but the trunk.
    parts: tuple[str, ...]
    part_limb: Array
    limb_ends: Array
    #: Skin sites lie in patches. Each has a part, a centre in that part's frame, and a radius.
    skin_patch: Array
    patch_part: Array
    patch_centre: Array
    patch_size: Array
    #: Each motor's target at birth, in [-1, 1] over its range.
    rest: Array
    #: Its target in sleep.
    sleep_rest: Array
    #: How far babbling may take each motor from rest, in the same units.
    roam: Array
    #: (motor, 3): radians that an eye turns about its own axes for a unit of target.
    gaze_axes: Array
    #: The motors that turn one eye only.
    eye_motors: Array
    eyes: int
    #: The parts that carry the eyes. Empty if the cameras are not on the body.
    eye_parts: Array
    eye_pixels: int
    balance_readings: int
    direct_torque: bool
    #: The number of readings of each sense that a package adds.
    added_senses: dict[str, int]

    @property
    def gaze_motors(self) -> Array:
        """The motors that move the view, unless all do: then gaze cannot be told from action."""
        moves_view: Array = np.abs(self.gaze_axes).sum(1) > 0
        return moves_view & ~moves_view.all()


@dataclass(frozen=True)
class Readings:
    """One tick of the senses, already rounded to their stored types."""

    #: By name: `eye_left`, `depth_left`, `eye_right`, `depth_right`, `touch`, `proprioception`,
    #: `parts`, `vestibular`, `pose`, `executed` and any added sense. One that is lacking is absent.
    senses: Arrays
    #: Each motor's resting target, and the share of its strength that it has left.
    target: Array
    capacity: Array
    #: Each skin site's precision, from 0 to 1, and the recent size of commands.
    skin_precision: Array
    activity: float
    #: Contact load beyond what each limb's skin bears, from 0 to 1.
    pain: Array
    #: The share of joints that press on their limits.
    strain: float
    #: What the scene hands out for its goal.
    treat: float

    def by_column(self) -> Arrays:
        """All arrays, under the names that they are recorded by."""
        arrays = {**self.senses, "target": self.target, "capacity": self.capacity}
        return arrays | ({"skin_precision": self.skin_precision} if "touch" in arrays else {})


def moved_target(target: Any, command: Any, direct_torque: bool) -> Any:
    """A motor's target after a command, or after the sum of several, before any limit. It works on
    arrays and on tensors. Under torque control the command is the target."""
    return command if direct_torque else target + TARGET_STEP * command


def clipped(values: Array, bound: float) -> Array:
    """For a few values, numpy's `clip` takes several times as long."""
    held: Array = np.minimum(np.maximum(values, -bound), bound)
    return held
