"""Settings of the built-in scenes. Imports neither torch nor mujoco."""

from typing import Any, Literal, Self

from pydantic import model_validator

from uema.agent.common.setting import Settings, setting
from uema.agent.toy_sets import TOYS
from uema.agent.toy_settings import Toy

DEFAULT_SCENE = "crib"
MOST_TOYS = 64
#: What a life is born with in each scene, unless its preset or its own settings say otherwise.
AT_BIRTH: dict[str, dict[str, Any]] = {
    "crib": {"body.age_months": 1, "body.eye_pixels": 64, "mind.slots": 12},
    "toybox": {
        "body.age_months": 6,
        "body.months_per_hour": 0,
        "body.eye_pixels": 64,
    },
}


def defaults_at_birth(scene: str | None, from_file: bool) -> dict[str, Any]:
    """By dotted key. A body file is its own scene, and takes no room's defaults."""
    name = scene or ("nursery" if from_file else DEFAULT_SCENE)
    return {"scene.name": name} | ({} if from_file else AT_BIRTH.get(name, {}))


class SceneSettings(Settings):
    """A built-in room, and the toys in it."""

    name: Literal["crib", "toybox", "nursery", "den", "playroom"] = setting(
        "nursery", "The room that `mimo` lies in."
    )
    toys: tuple[Toy, ...] = setting((), "More toys. One with a known name replaces that toy.")
    without: tuple[str, ...] = setting((), "Names of toys to take away.")
    goal: str | None = setting(
        None, "The toy that is rewarding to touch and to look at, or `none`; `ball` if unset."
    )
    carers: tuple[str, ...] = setting((), "Carers that plug-ins add to `routine`.")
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
    def added_toys(self) -> tuple[Toy, ...]:
        """Those that a body file gets, since it has no room."""
        return tuple(toy for toy in self.toys if toy.name not in self.without)

    def toy_names(self, from_file: bool = False) -> tuple[str, ...]:
        """In the order that the scene's world has them, after any of a body file's own."""
        toys = self.added_toys if from_file else self.all_toys
        return (*(toy.name for toy in toys), *["mirror"] * self.mirror)

    @property
    def holds_pelvis(self) -> bool:
        return self.name != "crib"

    @property
    def needs_carer(self) -> bool:
        return not self.holds_pelvis or any(toy.needs_carer for toy in self.all_toys)

    @model_validator(mode="after")
    def _check_toys(self) -> Self:
        known = [toy.name for toy in (*TOYS[self.name], *self.toys)]
        for name in self.without:
            if name not in known:
                raise ValueError(f"unknown toy {name!r}; choose from {', '.join(known)}")
        added = [toy.name for toy in self.toys]
        if len(set(added)) < len(added):
            raise ValueError("two toys have the same name")
        if (count := len(self.toy_names())) > MOST_TOYS:
            raise ValueError(
                f"a scene holds at most {MOST_TOYS} toys, not {count}; take some away with "
                "scene.without"
            )
        return self


class RoutineSettings(Settings):
    """Of the built-in carer."""

    enabled: bool | None = setting(
        None,
        "Whether it acts after it has first laid out the toys. If unset, in `crib` and wherever a "
        "toy needs it. If true, it also looks after a body file's own toys and body.",
    )
    rearrange_seconds: float = setting(120.0, "Seconds between two layouts of the toys.", ge=2)
    patience_seconds: float = setting(
        10.0, "Seconds before it returns a dropped toy, or follows an infant that has moved.", ge=2
    )
    stuck_seconds: float = setting(
        60.0, "Seconds that the infant is stuck before it is laid on its back.", ge=1
    )
