"""Settings of layer 4. Imports neither torch nor mujoco."""

from uema.agent.common.setting import Settings, setting


class ActionSettings(Settings):
    """Of `ActionSelector`."""

    plan_ticks: int = setting(6, "Ticks between two choices of a movement.", ge=1, le=20)
    pause_every: int = setting(150, "Ticks between two pauses to imagine.", ge=30)
    persistence: float = setting(
        3.5, "The movement under way scores this many temperatures more.", ge=0, le=1000
    )
    interest: float = setting(
        2.0, "The valence of coming one unit of the view nearer to a surprise.", ge=0, le=1000
    )
    resolve: float = setting(
        0.4, "The valence of the candidate nearest the goal, over the farthest.", ge=0, le=1000
    )


class GateSettings(Settings):
    """Of `SuppressionGate`."""

    steepness: float = setting(6.0, "Kappa: how sharply surprise shuts the gate.", gt=0, le=1000)
