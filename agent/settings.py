"""Settings of the body, its scene, the mind and its lesions. Imports neither torch nor mujoco."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

TICK_SECONDS = 0.05
MAX_TOYS = 8

Sense = Literal["vision", "touch", "proprioception", "vestibular"]
Fraction3 = tuple[float, float, float]


class Settings(BaseModel):
    """A frozen group of settings. A field's description is its help and its reference entry."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def setting(default: Any, description: str, *, fixed: bool = False, **limits: Any) -> Any:
    """Declare a setting. A `fixed` one cannot change after birth."""
    return Field(default, description=description, json_schema_extra={"fixed": fixed}, **limits)


class BodySettings(Settings):
    model: str = setting("mimo", "`mimo`, or the MJCF file the life was born from.", fixed=True)
    eye_pixels: int = setting(32, "Width and height of each eye.", fixed=True, ge=8, le=128)
    control: Literal["target", "torque"] = setting(
        "target", "A command moves each joint's resting target, or is its torque.", fixed=True
    )


class SceneSettings(Settings):
    name: Literal["nursery", "playroom"] = setting("nursery", "The room and its toys.")
    goal: str = setting("ball", "The toy that is rewarding to touch and look at, or `none`.")

    @model_validator(mode="after")
    def _goal_is_a_toy(self) -> Self:
        return self


class MindSettings(Settings):
    slots: int = setting(10, "Number of slots.", fixed=True, ge=3, le=32)
    width: int = setting(128, "Width of the hidden layers.", fixed=True, ge=8, le=1024)


class LesionSettings(Settings):
    since: int = setting(0, "The tick at which the lesions begin.", ge=0)
    until: int | None = setting(None, "The tick at which they end; never if unset.", ge=0)
    gate: float = setting(0.0, "How far the suppression gate is disabled.", ge=0, le=1)
    precision: float = setting(0.0, "How far precision is distorted.", ge=0, le=1)
    labels: float = setting(0.0, "Share of slots whose self/world labels are shuffled.", ge=0, le=1)
    memory: float = setting(0.0, "How far Hopfield memory is switched off.", ge=0, le=1)
    vision: float = setting(0.0, "Share of the eyes' pixels removed.", ge=0, le=1)
    touch: float = setting(0.0, "Share of the skin sites removed.", ge=0, le=1)
    proprioception: float = setting(0.0, "Share of the joint readings removed.", ge=0, le=1)
    vestibular: float = setting(0.0, "Share of the balance readings removed.", ge=0, le=1)
    limb: str = setting("left_arm", "The limb that `weaken` and `hold` act on.")
    weaken: float = setting(0.0, "Share of that limb's strength taken away.", ge=0, le=1)
    hold: float = setting(0.0, "How firmly that limb is held still.", ge=0, le=1)
    sleep: float = setting(0.0, "Share of each sleep that is withheld.", ge=0, le=1)
