"""Settings of stages, sleep and yokes, and the presets."""

from typing import Any, Literal

from uema.agent.settings import Settings, setting


class StageSettings(Settings):
    """How a stage of development ends: by its criteria, or after a number of ticks."""

    force_every: int | None = setting(
        None, "Force the next stage after this many ticks in one; never if unset.", ge=1
    )
    earned: bool = setting(True, "If false, a stage ends only when it is forced to.")


class YokeSettings(Settings):
    """A yoked control: this life follows the recording of another."""

    life: str | None = setting(None, "`NAME` or `NAME@TICK`: the life to follow, tick for tick.")
    follows: Literal["movements", "commands", "toys"] = setting(
        "movements", "Its movements alone, its commands as one's own, or its tethered toys."
    )


class SleepSettings(Settings):
    """The cycle of waking and sleep, in ticks."""

    awake_ticks: int = setting(4800, "Ticks awake between two sleeps, at most.", ge=1)
    asleep_ticks: int = setting(600, "Ticks of one sleep.", ge=0)
    pressure: float = setting(
        1.0, "How strongly fatigue and surprise bring sleep forward.", ge=0, le=100
    )


#: What each preset changes, as dotted keys. `small` is the defaults.
PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {
        "body.eye_pixels": 16,
        "mind.slots": 8,
        "mind.width": 16,
        "mind.memory_patterns": 32,
        "mind.lesson_ticks": 32,
        "mind.updates": 2,
        "mind.batch": 4,
        "mind.candidates": 3,
        "mind.token_width": 16,
        "mind.blocks": 1,
        "mind.window": 4,
        "mind.token_updates": 2,
        "mind.token_batch": 4,
        "stages.force_every": 40,
        "sleep.awake_ticks": 130,
        "sleep.asleep_ticks": 25,
        "sleep.pressure": 0,
        "specialists.updates": 1,
    },
    "small": {},
    "master": {
        "body.eye_pixels": 64,
        "mind.slots": 16,
        "mind.width": 256,
        "mind.memory_patterns": 8192,
        "mind.batch": 64,
        "mind.candidates": 16,
        "mind.token_width": 256,
        "mind.blocks": 8,
        "mind.window": 128,
        "mind.token_updates": 50,
        "mind.token_batch": 24,
        "mind.learning_rate": 1e-3,
        "mind.event_spans": [16, 256, 4096],
    },
}
