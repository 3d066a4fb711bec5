"""Settings of the specialists. Imports neither torch nor mujoco."""

from typing import Any, Self

from uema.agent.settings import SEATS, AgentSettings, Settings, setting


class SpecialistSettings(Settings):
    """When specialists are born, how they learn, and when they rest or retire."""

    enabled: bool = setting(True, "If false, none is born, and those that live take no part.")
    most: int = setting(6, "The most that live at once.", ge=1, le=SEATS)
    depth: int = setting(2, "The most generations below the root mind.", ge=1, le=4)
    updates: int = setting(8, "Gradient steps in a lesson, for each that learns.", ge=0, le=200)
    mastery: float = setting(
        0.35, 'The most error that is mastery, as a share of "nothing changes".', gt=0, le=100
    )
    patience: int = setting(
        20, "Lessons over which error is compared with as many before.", ge=1, le=50
    )
    risen: float = setting(1.6, "A master wakes at this many times its error on mastering.", gt=1)
    margin: float = setting(
        0.1, "And this much above that, or a fifth as much if it lasts for 100 lessons.", ge=0
    )
    overtaken: float = setting(1.5, "Or at this many times its parent's present error.", gt=0)
    useless: float = setting(0.2, "A confidence that lasts below this retires one.", ge=0, le=1)
    pace: float = setting(0.25, "Their step size, as a share of the root's highest.", gt=0, le=10)


class LessonSettings(AgentSettings):
    """All the settings that a lesson depends on."""

    specialists: SpecialistSettings = SpecialistSettings()
    #: By seat: the specialists that a lesion silences.
    silenced: tuple[bool, ...] = (False,) * SEATS

    @classmethod
    def of(cls, config: AgentSettings, **changes: Any) -> Self:
        """The part of a life's config that is here."""
        own = {name: value for name, value in config if name in cls.model_fields}
        return cls(**own | changes)
