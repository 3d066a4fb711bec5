"""Settings of T, Hopfield memory and imagination. Imports neither torch nor mujoco."""

from uema.agent.common.setting import Settings, setting


class CausalSettings(Settings):
    """Of `CausalDynamics`."""

    causes: int = setting(4, "Numbers in the cause of a world slot.", fixed=True, ge=1, le=64)
    cause_fading: float = setting(0.5, "The share of a cause left after a tick.", ge=0, lt=1)
    beta: float = setting(0.5, "The exponent of the beta-NLL loss.", ge=0, le=1)


class MemorySettings(Settings):
    """Of `HopfieldMemory`."""

    basin: float = setting(
        0.05, "A pattern's basin, as a share of the keys' variance: 1 / beta.", gt=0, le=100
    )
    ridge: float = setting(0.05, "The ridge of the regression that makes the keys.", ge=0, le=100)
    every_babbling: int = setting(4, "Ticks between two stored patterns while babbling.", ge=1)
    every_pursuing: int = setting(50, "The same in pursuit of goals, which vary more.", ge=1)


class ImaginationSettings(Settings):
    """Of `Imagination`."""

    fading_ticks: int = setting(5, "Ticks of a rollout until memory has its full weight.", ge=1)
