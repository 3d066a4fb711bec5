"""Settings of layer 5. Imports neither torch nor mujoco."""

from uema.agent.common.setting import Settings, setting


class ValenceSettings(Settings):
    """Of `Valence`."""

    discount: float = setting(0.7, "A reward's weight over that of the tick before.", gt=0, le=1)
    sparsity: float = setting(3e-4, "The weight of the group lasso on its inputs.", ge=0, le=1)
    least_precision: float = setting(0.5, "The least factor on a slot's learning.", gt=0, le=1)
    most_precision: float = setting(3.0, "The greatest such factor.", ge=1, le=100)


class ModeSettings(Settings):
    """Of `Modes`."""

    moderate: float = setting(0.93, "The quantile of surprise that brings hesitance.", ge=0, le=1)
    large: float = setting(0.975, "The quantile that brings curiosity or avoidance.", ge=0, le=1)
    aversive: float = setting(0.15, "The quantile of valence below which it avoids.", ge=0, le=1)
    absorption: float = setting(
        1.6, "A surprise must be this many times as large to interrupt a goal.", gt=0
    )
