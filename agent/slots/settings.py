"""Settings of the slots' components. Imports neither torch nor mujoco."""

from uema.agent.common.setting import Settings, setting


class SlotEncoderSettings(Settings):
    """What a slot encoder that learns by gradient has. A plug-in's settings extend these."""

    code: int = setting(8, "Numbers in a slot's own code.", fixed=True, ge=0, le=256)
    updates: int = setting(20, "Gradient steps in each lesson.", ge=0, le=1000)
    batch: int = setting(8, "Sequences of frames in each step.", ge=1, le=256)
    ticks: int = setting(2, "Frames in each of those sequences.", ge=1, le=12)


class ColourSettings(Settings):
    """Of `ColourMixtureEncoder`."""

    jump: float = setting(0.02, "The chance that a thing is not near where it was.", gt=0, le=1)
    slowest_rate: float = setting(0.03, "The least step of a slot's palette and home.", ge=0, le=1)
    least_share: float = setting(
        0.0012, "The least share of the view that is given a slot.", gt=0, le=1
    )
    split_at: float = setting(
        0.4, "A slot splits if it lies in pieces in this share of frames.", gt=0, le=1
    )
    merge_at: float = setting(
        0.85, "Two slots merge if they adjoin in this share of frames.", gt=0, le=1
    )


class FeltSettings(Settings):
    """Of `FeltTokens`."""

    binding: float = setting(
        0.17, "The share of a felt token's variance that a slot must explain to hold it.", ge=0
    )
    loyalty: float = setting(0.08, "The advantage of the slot that holds it already.", ge=0, le=1)


class LabelSettings(Settings):
    """Of `Labels`."""

    threshold: float = setting(
        0.46, "The share of the highest seen slot's information that makes a slot self.", ge=0, le=1
    )
    hysteresis: float = setting(0.05, "That threshold's margin against flicker.", ge=0, le=1)
    least_information: float = setting(0.25, "Nats below which no slot is self.", ge=0)
    roughest: float = setting(
        1.0, "No slot is self whose slowest feature is rougher than this. Noise has 2.", gt=0
    )
