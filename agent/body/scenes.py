"""A compiled model with what it takes to run it: a built-in room, or a user's MJCF."""

from collections.abc import Callable
from dataclasses import dataclass

import mujoco

from uema.agent.common.readings import Array
from uema.agent.toy_settings import Toy

#: Metres from the floor to the mirror, and its geom group, which nothing else is in.
MIRROR_HEIGHT, MIRROR_GROUP = 0.42, 2
#: The weld by which a carer moves a body that lies free.
CARERS_HOLD = "carer's hold"
#: A prickly toy presses as a smooth one would with this many times the force.
PRICKLE = 1500.0


@dataclass(frozen=True)
class Scene:
    """A compiled model, its `qpos` at birth, and what changes in it besides the physics."""

    model: mujoco.MjModel
    birth_pose: Array
    #: Compiles the same scene anew, at an age or with none.
    at_age: Callable[[float | None], "Scene"]
    #: The built-in room, if it is one, and the toys that settings give.
    room: str | None = None
    toys: tuple[Toy, ...] = ()
    light_change: float = 0.0
    signals: bool = False
    mirror: bool = False
    tether: bool = True
    age_months: float | None = None
    #: Of a body that has an age: the `qpos` that it sleeps in, and the sizes by which its skin's
    #: sites are shared out among its geoms, so that it has the same sites at every age.
    sleep_pose: Array | None = None
    skin_sizes: Array | None = None
    #: The rules that its eyes, limbs and motors are found by. For 1, see `version_1.py`.
    version: int = 1
    from_file: bool = False
    #: Of a file: which of `ctrl` and `act` its first keyframe gives, and the compiler's warnings.
    keyframe_gives: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def motions(self) -> dict[str, str]:
        return {toy.name: toy.motion for toy in self.toys}

    @property
    def sharpness(self) -> dict[str, float]:
        return {toy.name: PRICKLE for toy in self.toys if toy.prickly}

    @property
    def lies_free(self) -> bool:
        return bool(mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_EQUALITY, CARERS_HOLD) >= 0)


def toy_name(body_name: str) -> str:
    return body_name.removeprefix("toy:")
