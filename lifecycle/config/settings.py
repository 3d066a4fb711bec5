"""The one validated config of a life. Imports neither torch nor mujoco."""

from datetime import datetime, time
from typing import Any, Literal

from pydantic import Field, field_validator

from uema.agent.common.vocabulary import BUILT_IN_BODY
from uema.agent.settings import (
    AgentSettings,
    BodySettings,
    SceneSettings,
    Settings,
    setting,
)
from uema.lifecycle.config.development_settings import SleepSettings, StageSettings, YokeSettings
from uema.specialists.settings import SpecialistSettings
from uema.storage.retention import Spacing


class Change(Settings):
    """One entry of the schedule."""

    tick: int = Field(ge=0, description="The first tick lived under the new settings.")
    set: dict[str, Any] = Field(description="Dotted keys and their new values.")


class DaemonSettings(Settings):
    """How a life is kept. `start` may change these at any time."""

    device: Literal["cpu", "cuda"] = setting(
        "cpu", "Where the large networks are worked. `--device` sets it."
    )
    workers: int | None = setting(
        None,
        "The most processes that act and learn. If unset, as many as there are cores and memory "
        "for. The life is the same with any number.",
        ge=1,
    )
    commit_seconds: float = setting(
        30.0, "Wall-clock seconds between commits, at most.", ge=0.05, le=50
    )
    checkpoint_every: int = setting(
        Spacing.every, "Keep a checkpoint for good at each multiple of this many ticks.", ge=10
    )
    checkpoint_every_later: int = setting(
        Spacing.every_later, "The same, from `checkpoint_later_from` on.", ge=10
    )
    checkpoint_later_from: int = setting(
        Spacing.later_from, "The tick at which the later spacing begins.", ge=0
    )
    min_free_mb: int | None = setting(
        None,
        "Pause while the disk has fewer megabytes free than this. If unset, 2 GB or 2% of the "
        "disk, whichever is less.",
        ge=0,
        le=10**9,
    )
    disk_budget_mb: float | None = setting(
        None, "Drop the oldest episodes once the life's files exceed this; never if unset.", gt=0
    )
    max_mind_gb: float = setting(
        16.0, "Refuse to build a mind whose estimated memory exceeds this many gigabytes.", gt=0
    )
    quiet_hours: str | None = setting(
        None, "Pause every day between two local times, such as `22:00-07:00`."
    )

    @property
    def spacing(self) -> Spacing:
        return Spacing(
            self.checkpoint_every, self.checkpoint_every_later, self.checkpoint_later_from
        )

    @field_validator("quiet_hours")
    @classmethod
    def _check_quiet_hours(cls, text: str | None) -> str | None:
        if text is None or text.lower() in ("", "none"):
            return None
        start, end = parse_hours(text)
        return f"{start:%H:%M}-{end:%H:%M}"


def parse_hours(text: str) -> tuple[time, time]:
    try:
        start, end = (datetime.strptime(part.strip(), "%H:%M").time() for part in text.split("-"))
    except ValueError:
        raise ValueError(f"{text!r} is not two times such as 22:00-07:00") from None
    if start == end:
        raise ValueError("the two times are the same")
    return start, end


class Config(AgentSettings):
    """Every setting of a life. It is stored whole with each commit and checkpoint."""

    preset: Literal["tiny", "small", "master"] = setting("small", "The mind's size.", fixed=True)
    body: BodySettings = BodySettings()
    scene: SceneSettings = SceneSettings()
    specialists: SpecialistSettings = SpecialistSettings()
    stages: StageSettings = StageSettings()
    sleep: SleepSettings = SleepSettings()
    yoke: YokeSettings = YokeSettings()
    daemon: DaemonSettings = DaemonSettings()
    schedule: tuple[Change, ...] = setting((), "Changes of settings at given ticks.")

    @property
    def toy_names(self) -> tuple[str, ...]:
        """Without a body file's own."""
        return self.scene.toy_names(from_file=self.body.model != BUILT_IN_BODY)

    @property
    def uses_graphs(self) -> bool:
        """A `tiny` life is over sooner than its graphs could be exported."""
        return self.preset != "tiny" if self.mind.graphs is None else self.mind.graphs
