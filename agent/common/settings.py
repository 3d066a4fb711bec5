"""Settings of babbling, the optimiser, pacing and replay. Imports neither torch nor mujoco."""

from uema.agent.common.setting import Settings, setting


class BabblingSettings(Settings):
    """Of `Babbling`."""

    size: float = setting(1.0, "The factor on the limbs' movements.", ge=0, le=10)
    saccade: float = setting(0.17, "The largest turn of the eyes, in radians.", ge=0, le=2)
    bob: float = setting(0.12, "The largest turn of head and trunk, in radians.", ge=0, le=2)


class OptimiserSettings(Settings):
    """Of every `Optimiser`."""

    warm_up: int = setting(40, "Updates over which the step size rises.", ge=1)
    halving: int = setting(1200, "Updates after which it has fallen to half.", ge=1)
    slowest: float = setting(0.15, "The least share of the step size that is kept.", ge=0, le=1)
    averaging: int = setting(
        100, "Updates over which the weights that act are averaged. 1 is no averaging.", ge=1
    )
    weight_decay: float = setting(0.05, "AdamW's weight decay.", ge=0, le=10)
    largest_gradient: float = setting(5.0, "A gradient's norm is clipped to this.", gt=0)


class PacingSettings(Settings):
    """Of every `Pacing`."""

    least: float = setting(
        0.5,
        "The share of its updates that a learner always makes. 1 turns pacing off.",
        gt=0,
        le=1,
    )
    full_progress: float = setting(
        0.15,
        "The fall of the error's logarithm, in about 30 lessons, that earns all updates.",
        gt=0,
    )
    risen: float = setting(1.3, "All updates are made at this many times the usual error.", gt=1)
    deviations: float = setting(
        2.0, "But only if that is this many standard deviations above it.", ge=0
    )
    patience: int = setting(
        50, "Lessons with all updates after a slot has come to stand for something else.", ge=0
    )


class ReplaySettings(Settings):
    """Of the choice of the ticks that a lesson replays."""

    recent_ticks: int = setting(16_000, "How far back a waking lesson reaches.", ge=400)
    surprising: float = setting(
        0.2, "The share of lessons whose largest surprise is replayed in sleep.", gt=0, le=1
    )
