"""Settings of the built-in scenes, and their toys. Imports neither torch nor mujoco.

The infant lies on its back with its eyes near (0, 0, 0.15): x runs toward its feet, y to its left
and z up. Lengths are metres.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from uema.agent.common.setting import Settings, setting

MAX_TOYS = 8

_Share = Annotated[float, Field(ge=0, le=1)]
_Metres = Annotated[float, Field(ge=-2, le=2)]
Colour = tuple[_Share, _Share, _Share]
Point = tuple[_Metres, _Metres, _Metres]


class Toy(Settings):
    """A toy on elastic cords, which bring it back to its place whatever is done to it."""

    name: str = Field(min_length=1, max_length=64, description="Its name.")
    position: Point = Field(description="Where it hangs at rest.")
    colour: Colour = Field(description="Red, green and blue, from 0 to 1.")
    second_colour: Colour | None = Field(default=None, description="The colour of its other half.")
    shape: Literal["sphere", "box", "capsule", "cylinder"] = Field(
        default="sphere", description="Shape."
    )
    size: float = Field(default=0.038, ge=0.005, le=0.2, description="Its radius.")
    mass: float = Field(default=0.04, ge=0.005, le=5, description="Kilograms.")
    swing_seconds: float = Field(
        default=0.6, ge=0.1, le=10, description="The period of its own swing."
    )
    damping: float = Field(default=0.5, ge=0.01, le=2, description="Damping ratio of that swing.")
    prickly: bool = Field(default=False, description="Whether a light touch hurts.")
    motion: Literal["hanging", "tethered", "drifting", "held"] = Field(
        default="hanging",
        description="Still until touched, pulled by a limb, moving by itself, or carried.",
    )
    travel: Point = Field(
        default=(0, 0.05, 0), description="Its drift each way, or its tether's pull."
    )
    drift_seconds: float = Field(
        default=3.0, ge=0.5, le=600, description="The period of its drift."
    )
    tied_to: Literal["left_foot", "right_foot", "left_hand", "right_hand"] = Field(
        default="left_foot", description="What its tether is tied to, or what holds it."
    )


RED, GREEN, BLUE = (0.9, 0.12, 0.12), (0.15, 0.75, 0.2), (0.15, 0.3, 0.95)
YELLOW, PURPLE, TEAL = (0.95, 0.88, 0.1), (0.7, 0.15, 0.8), (0.1, 0.8, 0.8)

# fmt: off
TOYS = {
    "nursery": (
        Toy(name="ball", position=(0.075, -0.06, 0.335), colour=RED),
        Toy(name="burr", position=(0.04, 0.15, 0.29), colour=GREEN, shape="box", size=0.035,
            prickly=True, swing_seconds=0.45, damping=0.7),
        Toy(name="bell", position=(-0.03, 0.075, 0.325), colour=BLUE, shape="cylinder",
            motion="tethered", travel=(0, 0.05, 0), swing_seconds=0.4, damping=0.9),
        Toy(name="bird", position=(-0.025, -0.065, 0.32), colour=YELLOW, shape="capsule",
            motion="drifting", travel=(0, 0.045, 0), drift_seconds=2.7),
    ),
    "den": (
        Toy(name="ball", position=(-0.03, 0.075, 0.325), colour=RED, shape="box", size=0.04,
            motion="drifting", travel=(0.03, 0.04, 0), drift_seconds=1.9),
        Toy(name="bird", position=(0.08, 0.07, 0.33), colour=YELLOW, swing_seconds=0.9,
            damping=0.2),
        Toy(name="plum", position=(0.04, -0.15, 0.29), colour=PURPLE, shape="cylinder", size=0.035,
            prickly=True, swing_seconds=0.45, damping=0.7),
        Toy(name="fish", position=(-0.02, -0.07, 0.33), colour=TEAL, shape="capsule",
            motion="tethered", tied_to="right_foot", travel=(0.05, 0, 0), swing_seconds=0.4,
            damping=0.9),
    ),
    "playroom": (
        Toy(name="ball", position=(0.075, -0.06, 0.335), colour=RED),
        Toy(name="burr", position=(0.04, 0.15, 0.29), colour=GREEN, second_colour=PURPLE,
            shape="box", size=0.035, prickly=True, swing_seconds=0.45, damping=0.7),
        Toy(name="twin", position=(-0.025, 0.0, 0.37), colour=RED, size=0.046,
            motion="drifting", travel=(0, 0.12, 0), drift_seconds=5.3),
        Toy(name="bird", position=(-0.015, 0.0, 0.285), colour=YELLOW, shape="capsule", size=0.03,
            motion="drifting", travel=(0, -0.07, 0), drift_seconds=3.7),
        Toy(name="bell", position=(0.085, 0.05, 0.38), colour=BLUE, shape="cylinder",
            motion="tethered", travel=(0, 0, 0.05), swing_seconds=0.4, damping=0.9),
    ),
}
# fmt: on


class SceneSettings(Settings):
    """A built-in room, and the toys in it."""

    name: Literal["nursery", "den", "playroom"] = setting(
        "nursery", "The room that `mimo` lies in."
    )
    toys: tuple[Toy, ...] = setting((), "More toys. One with a known name replaces that toy.")
    without: tuple[str, ...] = setting((), "Names of toys to take away.")
    goal: str | None = setting(
        None, "The toy that is rewarding to touch and to look at, or `none`; `ball` if unset."
    )
    tether: bool = setting(True, "Whether tethered toys are tied to their limbs.")
    light_change: float | None = setting(
        None, "How much the light varies; if unset, 1 in `playroom` and else 0.", ge=0, le=1
    )
    mirror: bool = setting(False, "Whether a mirror hangs over the toys. It counts as one.")
    signals: bool = setting(False, "Whether the light flashes a colour, waits, and repeats it.")

    @property
    def all_toys(self) -> tuple[Toy, ...]:
        by_name = {toy.name: toy for toy in (*TOYS[self.name], *self.toys)}
        return tuple(toy for name, toy in by_name.items() if name not in self.without)

    @property
    def toy_names(self) -> tuple[str, ...]:
        """In the order that the scene's world has them."""
        return (*(toy.name for toy in self.all_toys), *["mirror"] * self.mirror)

    @model_validator(mode="after")
    def _check_toys(self) -> Self:
        known = [toy.name for toy in (*TOYS[self.name], *self.toys)]
        for name in self.without:
            if name not in known:
                raise ValueError(f"unknown toy {name!r}; choose from {', '.join(known)}")
        added = [toy.name for toy in self.toys]
        if len(set(added)) < len(added):
            raise ValueError("two toys have the same name")
        if (count := len(self.toy_names)) > MAX_TOYS:
            raise ValueError(f"a scene holds at most {MAX_TOYS} toys, not {count}")
        return self
