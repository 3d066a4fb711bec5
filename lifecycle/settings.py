"""The one validated config of a life. Imports neither torch nor mujoco."""

from typing import Any, Literal, get_args

from pydantic import Field

from uema.agent.settings import (
    BodySettings,
    LesionSettings,
    MindSettings,
    SceneSettings,
    Settings,
    setting,
)
from uema.lifecycle.development_settings import SleepSettings, StageSettings

Stage = Literal["slots", "contingency", "dynamics", "imagination", "coherence"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Change(Settings):
    tick: int = Field(ge=0, description="The first tick lived under the new settings.")
    set: dict[str, Any] = Field(description="Dotted keys and their new values.")


class Config(Settings):
    preset: Literal["tiny", "small", "master"] = setting("small", "The mind's size.", fixed=True)
    seed: int = setting(0, "Seed of every random stream.", fixed=True, ge=0, lt=2**32)
    reseed: int = setting(0, "Sends a branch down another random path.", ge=0, lt=2**32)
    body: BodySettings = BodySettings()
    scene: SceneSettings = SceneSettings()
    mind: MindSettings = MindSettings()
    lesions: LesionSettings = LesionSettings()
    stages: StageSettings = StageSettings()
    sleep: SleepSettings = SleepSettings()
    schedule: tuple[Change, ...] = setting((), "Changes of settings at given ticks.")
