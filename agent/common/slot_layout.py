"""What each feature of a slot is. Imports neither torch nor mujoco."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from uema.agent.common.readings import Array, BodyPlan

if TYPE_CHECKING:
    from torch import Tensor

#: Every slot begins with these, whatever its encoder. Places are in the units of `PixelTokens`.
COMMON_FEATURES = (
    "x", "y", "depth", "size", "width", "height", "slant", "x_speed", "y_speed",
    "clearance", "looming", "red_green", "yellow_blue", "brightness",
)  # fmt: skip
POSITION, PLACE, GEOMETRY = slice(0, 2), slice(0, 3), slice(0, 7)
DEPTH, SIZE, NEARNESS, HUE = 2, 3, slice(9, 11), slice(11, 14)
#: The code of the `colour` encoder: where a slot's thing is usually seen.
COLOUR_CODE = ("home_x", "home_y")
#: A slot that usually fills more of the view than this is a backdrop, and not a thing.
BACKDROP_SHARE = 0.25

#: A body with more limbs than this shares felt tokens among them.
MOST_LIMBS = 6
#: The other eye is felt as this many patches a side.
PATCHES = 4
#: Brings each reading to about the size of a slot's seen features.
_SCALES: dict[str, Any] = {
    "proprioception": (1, 0.03, 0.03), "pose": 0.5, "target": 0.5, "touch": 0.03,
    "vestibular": 0.015, "eye_right": 0.4 / 255,
}  # fmt: skip
_WIDTHS = {"joints": 4, "skin": 1, "balance": 2, "other_eye": 2}


@dataclass(frozen=True)
class SlotLayout:
    """A slot is [COMMON_FEATURES, code, felt]. The first two are its seen part.

    Slot 0 takes no pixel, and feels the whole body. The seen part of a slot that stands for nothing
    is exactly zero, and so are the felt features that a slot does not hold.
    """

    slots: int
    #: The names of the encoder's own features, and of the felt ones.
    code: tuple[str, ...]
    felt: tuple[str, ...]
    #: Whether the code stays the same from tick to tick, and so is not predicted.
    code_is_constant: bool = False

    @staticmethod
    def of_colour(plan: BodyPlan, slots: int = 0) -> "SlotLayout":
        return SlotLayout(slots, COLOUR_CODE, felt_features(plan), code_is_constant=True)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return (*COMMON_FEATURES, *self.code, *self.felt)

    @property
    def width(self) -> int:
        return len(self.features)

    @cached_property
    def seen(self) -> int:
        """The number of seen features."""
        return len(COMMON_FEATURES) + len(self.code)

    @cached_property
    def constant(self) -> slice:
        return slice(len(COMMON_FEATURES) if self.code_is_constant else self.seen, self.seen)

    def changeable(self, slots: "Tensor") -> "Tensor":
        """Which features of (..., slot, feature) stand for something that can change."""
        held, features = slots != 0, slots.new_ones(slots.shape[-1]).cumsum(0) - 1
        stands = held[..., : self.seen].any(-1, keepdim=True)
        moving: Tensor = stands & (features < self.constant.start)
        return moving | (held & (features >= self.seen))


@dataclass(frozen=True)
class FeltToken:
    """`width` features of a slot, made from these `inputs` among the flattened readings."""

    kind: str
    name: str
    inputs: Array
    width: int


def felt_tokens(plan: BodyPlan) -> tuple[list[str], list[FeltToken], Array]:
    """The senses that this body has, their tokens, and the scale of each flattened reading."""
    limbs = {
        "proprioception": np.repeat(plan.joint_limb, 3),
        "pose": plan.motor_limb,
        "target": plan.motor_limb,
        "touch": np.repeat(plan.skin_limb, 3),
    }
    owners: dict[str, list[tuple[str, str]]] = {
        sense: [("skin" if sense == "touch" else "joints", plan.limbs[n % MOST_LIMBS]) for n in of]
        for sense, of in limbs.items()
    }
    owners["vestibular"] = [("balance", "")] * plan.balance_readings
    owners["eye_right"] = [("other_eye", "")] * (3 * PATCHES**2 * (plan.eyes > 1))
    scale = np.concatenate([np.resize(_SCALES[sense], len(of)) for sense, of in owners.items()])
    inputs: dict[tuple[str, str], list[int]] = {}
    for reading, owner in enumerate(owner for of in owners.values() for owner in of):
        inputs.setdefault(owner, []).append(reading)
    tokens = [
        FeltToken(
            kind, f"{limb}_{kind}" if limb else kind, np.array(own), min(_WIDTHS[kind], len(own))
        )
        for (kind, limb), own in inputs.items()
    ]
    return [sense for sense, of in owners.items() if of], tokens, scale


def felt_features(plan: BodyPlan) -> tuple[str, ...]:
    return tuple(f"{token.name}_{n}" for token in felt_tokens(plan)[1] for n in range(token.width))
