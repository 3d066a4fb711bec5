"""Finds components by name, through entry points. Imports neither torch nor mujoco itself."""

from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any

from uema.agent.settings import MindSettings


@dataclass(frozen=True)
class Seam:
    """A kind of component that a package can supply."""

    kind: str
    entry_points: str
    #: The setting that names them, and those that a life has without being asked.
    setting: str
    always: tuple[str, ...] = ()


SLOT_ENCODER = Seam("slot encoder", "uema.slot_encoders", "mind.perception")
DYNAMICS = Seam("dynamics model", "uema.dynamics", "mind.dynamics")
GOAL_SPACE = Seam("goal space", "uema.goal_spaces", "mind.goal_spaces", ("touch", "sight", "place"))
DRIVE = Seam("drive", "uema.drives", "mind.drives", ("wellness", "novelty", "scene"))
PROBE = Seam("probe", "uema.probes", "mind.probes", ("milestones",))
SENSE = Seam("sense", "uema.senses", "body.senses")
SEAMS = (SLOT_ENCODER, DYNAMICS, GOAL_SPACE, DRIVE, PROBE, SENSE)


def chosen(seam: Seam, settings: MindSettings) -> tuple[str, ...]:
    """The names of the mind's components of that kind, built-in ones first."""
    named = getattr(settings, seam.setting.removeprefix("mind."))
    return tuple(dict.fromkeys((*seam.always, *([named] if isinstance(named, str) else named))))


def load(seam: Seam, name: str, base: type) -> Any:
    """The class that is registered under the name. Raises ValueError unless it extends `base`."""
    installed = _installed(seam)
    if name not in installed.names:
        choices = ", ".join(sorted(installed.names)) or "none"
        raise ValueError(f"unknown {seam.kind} {name!r}; installed: {choices}")
    loaded = installed[name].load()
    if not (isinstance(loaded, type) and issubclass(loaded, base)):
        raise ValueError(f"the {seam.kind} {name!r} does not extend {base.__name__}")
    return loaded


@cache
def _installed(seam: Seam) -> metadata.EntryPoints:
    return metadata.entry_points(group=seam.entry_points)
