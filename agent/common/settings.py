"""Settings of babbling, the optimiser and replay. Imports neither torch nor mujoco."""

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
    weight_decay: float = setting(0.05, "AdamW's weight decay.", ge=0, le=10)
    largest_gradient: float = setting(5.0, "A gradient's norm is clipped to this.", gt=0)


class ReplaySettings(Settings):
    """Of the choice of the ticks that a lesson replays."""

    recent_ticks: int = setting(16_000, "How far back a waking lesson reaches.", ge=400)
    surprising: float = setting(
        0.2, "The share of lessons whose largest surprise is replayed in sleep.", gt=0, le=1
    )
