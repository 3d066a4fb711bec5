"""The settings of one toy. Imports neither torch nor mujoco.

The infant lies on its back with its eyes near (0, 0, 0.15): x runs toward its feet, y to its left
and z up. Lengths are metres.
"""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from uema.agent.common.setting import Settings
from uema.agent.toy_files import copies

_Share = Annotated[float, Field(ge=0, le=1)]
_Metres = Annotated[float, Field(ge=-2, le=2)]
_Degrees = Annotated[float, Field(ge=-360, le=360)]
Colour = tuple[_Share, _Share, _Share]
Point = tuple[_Metres, _Metres, _Metres]
Waypoint = tuple[Annotated[float, Field(ge=0, le=1e6)], _Metres, _Metres, _Metres]


class Toy(Settings):
    """A toy or a stimulus. Unless it is loose, it always comes back to its place by itself."""

    name: str = Field(min_length=1, max_length=64, description="Its name.")
    position: Point = Field(description="Where it is at rest.")
    anchor: Literal["infant", "room"] = Field(
        default="infant",
        description="Whether that position follows the infant as it grows and moves.",
    )
    scatter: float = Field(
        default=0,
        ge=0,
        le=1,
        description="How far the carer varies its position. It then varies its side and angle too.",
    )
    arrives_minutes: float = Field(
        default=0, ge=0, le=1e6, description="The minute of the life at which the carer brings it."
    )
    colour: Colour = Field(description="Red, green and blue, from 0 to 1.")
    second_colour: Colour | None = Field(
        default=None, description="The colour of its pattern, or else of its other half."
    )
    pattern: Literal["stripes", "checks", "dots", "rings", "waves", "face"] | None = Field(
        default=None, description="What is drawn on it."
    )
    repeats: int = Field(default=3, ge=1, le=32, description="Periods of the pattern on a side.")
    image: str | None = Field(default=None, description="An image file that is shown on it.")
    mesh: str | None = Field(default=None, description="An OBJ or STL file, in place of a shape.")
    shape: Literal[
        "sphere", "box", "capsule", "cylinder", "rod", "block", "rattle", "ring", "skittle", "flat"
    ] = Field(default="sphere", description="Shape.")
    size: float = Field(
        default=0.038, ge=0.005, le=0.2, description="Its radius, or half its length."
    )
    width: float | None = Field(
        default=None, ge=0.01, le=2, description="Of a flat toy, in place of its size."
    )
    height: float | None = Field(
        default=None, ge=0.01, le=2, description="Of a flat toy, in place of its size."
    )
    orientation: tuple[_Degrees, _Degrees, _Degrees] = Field(
        default=(0, 0, 0), description="Degrees that it is turned about x, y and then z."
    )
    mass: float = Field(default=0.04, ge=0.005, le=5, description="Kilograms.")
    friction: float = Field(default=0.3, ge=0.01, le=5, description="Its coefficient of friction.")
    swing_seconds: float = Field(
        default=0.6, ge=0.1, le=10, description="The period of its own swing."
    )
    damping: float = Field(default=0.5, ge=0.01, le=2, description="Damping ratio of that swing.")
    prickly: bool = Field(default=False, description="Whether a light touch hurts.")
    motion: Literal["hanging", "tethered", "drifting", "held", "loose", "fixed", "path"] = Field(
        default="hanging",
        description="Still until touched, pulled by a limb, moving by itself, carried, lying "
        "free, immovable, or following `path`.",
    )
    travel: Point = Field(
        default=(0, 0.05, 0), description="Its drift each way, or its tether's pull."
    )
    drift_seconds: float = Field(
        default=3.0, ge=0.5, le=600, description="The period of its drift."
    )
    path: tuple[Waypoint, ...] = Field(
        default=(),
        max_length=1000,
        description="Rows of seconds, and then x, y and z from its position. It repeats.",
    )
    tied_to: str = Field(
        default="left_foot",
        description="The part that its tether is tied to, or that holds it, such as `right_hand`.",
        json_schema_extra={"any_case": True},
    )

    @property
    def is_immovable(self) -> bool:
        return self.motion in ("fixed", "path")

    @property
    def needs_carer(self) -> bool:
        return bool(self.scatter or self.arrives_minutes or self.motion == "loose")

    @model_validator(mode="before")
    @classmethod
    def _white_behind_image(cls, given: Any) -> Any:
        has_image = isinstance(given, dict) and given.get("image")
        return {"colour": (1, 1, 1)} | given if has_image else given

    @field_validator("image", "mesh")
    @classmethod
    def _copy_file(cls, text: str | None, info: ValidationInfo) -> str | None:
        return copies.reference_to(str(info.field_name), text) if text else None

    @model_validator(mode="after")
    def _check_looks(self) -> Self:
        if self.pattern and self.image:
            raise ValueError(f"{self.name!r} can have a pattern or an image, but not both")
        if self.mesh and self.shape != "sphere":
            raise ValueError(f"{self.name!r} can have a shape or a mesh, but not both")
        if (self.width or self.height) and self.shape != "flat":
            raise ValueError(f'{self.name!r} has a width or a height, so it needs shape = "flat"')
        return self

    @model_validator(mode="after")
    def _check_motion(self) -> Self:
        if self.path and self.motion != "path":
            raise ValueError(f'{self.name!r} has a path, so it needs motion = "path"')
        if self.motion == "path" and len(self.path) < 2:
            raise ValueError(f"the path of {self.name!r} needs at least two rows")
        if any(later[0] <= row[0] for row, later in pairwise(self.path)):
            raise ValueError(f"the seconds in the path of {self.name!r} must increase")
        if self.motion == "held" and self.needs_carer:
            raise ValueError(f"{self.name!r} is held, so it can neither scatter nor arrive")
        return self
