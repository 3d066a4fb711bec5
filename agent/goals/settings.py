"""Settings of intention, the goal spaces and the drives. Imports neither torch nor mujoco."""

from uema.agent.common.setting import Settings, setting


class IntentionSettings(Settings):
    """Of `Intention`."""

    babble_every: int = setting(8, "One lesson in this many is babbled, with no goal.", ge=2)
    search_rounds: int = setting(3, "Rounds of the search for a movement.", ge=1, le=20)


_EVERY = "One is due when none has been pursued for this many ticks. If unset, when no other is."
_TICKS = "Ticks after which a goal is given up."
_EFFORT = "How far a target may lead its joint, in half ranges, for one unit of mismatch."


class GoalSpaceSettings(Settings):
    """What every goal space has. A plug-in's settings extend these."""

    enabled: bool = setting(True, "If false, none of its goals is picked.")
    every: int | None = setting(600, _EVERY, ge=1)
    ticks: int = setting(30, _TICKS, ge=1)
    effort: float = setting(0.6, _EFFORT, gt=0, le=100)


class TouchSettings(GoalSpaceSettings):
    """Of `TouchGoals`."""

    every: int | None = setting(None, _EVERY, ge=1)
    ticks: int = setting(60, _TICKS, ge=1)
    play: float = setting(
        0.08, "The least spread of a try about the remembered posture, in half ranges.", ge=0, le=1
    )


class SightSettings(GoalSpaceSettings):
    """Of `SightGoals`."""

    every: int | None = setting(520, _EVERY, ge=1)
    ticks: int = setting(140, _TICKS, ge=1)
    effort: float = setting(0.27, _EFFORT, gt=0, le=100)


class DriveSettings(Settings):
    """What every drive has. A plug-in's settings extend these."""

    weight: float = setting(
        1.0, "The factor on its reward and appeal. 0 switches it off.", ge=-1000, le=1000
    )


class WellnessSettings(DriveSettings):
    """Of `WellnessDrive`."""

    habituation: int = setting(200, "Ticks in which the body gets used to being less well.", ge=1)


class NoveltySettings(DriveSettings):
    """Of `NoveltyDrive`."""

    sated_ticks: int = setting(6000, "Ticks until an outcome that came about is new again.", ge=1)
    tried_ticks: int = setting(600, "Ticks until one that was pursued is new again.", ge=1)
