"""Settings of the body model and the body schema. Imports neither torch nor mujoco."""

from uema.agent.common.setting import Settings, setting


class BodyModelSettings(Settings):
    """Of `BodyModel`. Its sizes are in the `mind` group."""

    guard: float = setting(2.0, "The weight of the loss against collapse of tokens.", ge=0, le=100)
    shaping: float = setting(
        0.6, "The share of the prediction error that reaches the encoders' token.", ge=0, le=1
    )
    pace: float = setting(1.25, "Its step size, as a share of `mind.learning_rate`.", gt=0, le=10)
    halving: int = setting(
        1200, "Updates after which that has fallen to half, in place of the optimiser's.", ge=1
    )


class SchemaSettings(Settings):
    """Of `BodySchema`."""

    doubtful: float = setting(
        0.3, "The membership from which a thing counts toward the extent.", ge=0, lt=0.5
    )
    sure: float = setting(0.55, "The membership at which it counts fully.", ge=0.5, le=1)
