"""Finds components by name, through entry points. `status` imports it, so it imports little."""

import difflib
import sys
from dataclasses import dataclass
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

_OWN_PACKAGE = "uema-agent"
#: The name under which a callback takes its turn among the carers.
CALLBACK = "callback"


class CarerError(ValueError):
    """A carer or a callback has failed, and nothing that it asked for was done."""

    def __init__(self, name: str, what: str) -> None:
        super().__init__(name, what)
        self.name, self.what = name, what

    def __str__(self) -> str:
        return f"the carer {self.name!r} failed {self.what}"


@dataclass(frozen=True)
class Seam:
    """A kind of component that a package can supply."""

    kind: str
    entry_points: str
    #: The setting that names them, and those that a life has without being asked.
    setting: str
    always: tuple[str, ...] = ()
    #: The built-in one, where a life has exactly one.
    default: str | None = None

    @property
    def built_in(self) -> tuple[str, ...]:
        return (self.default,) if self.default else self.always


SLOT_ENCODER = Seam("slot encoder", "uema.slot_encoders", "mind.perception", default="colour")
DYNAMICS = Seam("dynamics model", "uema.dynamics", "mind.dynamics", default="causal")
GOAL_SPACE = Seam("goal space", "uema.goal_spaces", "mind.goal_spaces", ("touch", "sight", "place"))
DRIVE = Seam("drive", "uema.drives", "mind.drives", ("wellness", "novelty", "scene"))
PROBE = Seam("probe", "uema.probes", "mind.probes", ("milestones",))
SENSE = Seam("sense", "uema.senses", "body.senses")
CARER = Seam("carer", "uema.carers", "scene.carers", ("routine",))
SEAMS = (SLOT_ENCODER, DYNAMICS, GOAL_SPACE, DRIVE, PROBE, SENSE, CARER)
#: Those whose components a branch or a schedule can add and remove.
SWITCHABLE = (DRIVE, PROBE, CARER)


def chosen(seam: Seam, settings: object) -> tuple[str, ...]:
    """The names of that kind, built-in ones first. `settings` is the group that chooses them."""
    named = getattr(settings, seam.setting.partition(".")[2])
    return tuple(dict.fromkeys((*seam.always, *([named] if isinstance(named, str) else named))))


def load(seam: Seam, name: str, base: type) -> Any:
    """The class that is registered under the name. Raises ValueError unless it extends `base`."""
    loaded = imported(seam, name)
    if not issubclass(loaded, base):
        raise ValueError(f"the {seam.kind} {name!r} does not extend {base.__name__}")
    return loaded


def imported(seam: Seam, name: str) -> Any:
    """A component's class, or a `Sense`. Raises ValueError, in one line, if it cannot be had."""
    found = entries(seam, name)
    if not found:
        raise ValueError(_not_installed(seam, name))
    if len(found) > 1:
        packages = " and ".join(sorted(map(package_of, found)))
        raise ValueError(f"{packages} both supply a {seam.kind} {name!r}; uninstall one of them")
    what = f"the {seam.kind} {name!r} of {package_of(found[0])}"
    try:
        loaded = found[0].load()
    except Exception as error:
        raise ValueError(f"{what} cannot be imported: {type(error).__name__}: {error}") from error
    if seam != SENSE and not isinstance(loaded, type):
        raise ValueError(f"{what} must be a class, and {found[0].value} is not one")
    if seam == SENSE and (isinstance(loaded, type) or not hasattr(loaded, "measure")):
        raise ValueError(f"{what} is no uema.agent.senses.Sense")
    return loaded


def entries(seam: Seam, name: str) -> list[metadata.EntryPoint]:
    """What is registered under the name. No package can displace a built-in component."""
    named = installed(seam).select(name=name)
    return [entry for entry in named if is_built_in(entry) or name not in seam.built_in]


def is_built_in(entry: metadata.EntryPoint) -> bool:
    return package_of(entry) == _OWN_PACKAGE


def is_plugin(name: str) -> bool:
    """Whether a package other than this one supplies anything under the name."""
    return any(not is_built_in(entry) for seam in SEAMS for entry in entries(seam, name))


def installed(seam: Seam) -> metadata.EntryPoints:
    # Installing a package changes its folder's time, so a notebook needs no restart for it.
    folders = tuple((p, Path(p).stat().st_mtime_ns) for p in sys.path if p and Path(p).is_dir())
    return _entry_points(folders).select(group=seam.entry_points)


@lru_cache(maxsize=1)
def _entry_points(_folders: object) -> metadata.EntryPoints:
    groups = {seam.entry_points for seam in SEAMS}
    every = metadata.entry_points()
    return metadata.EntryPoints(entry for group in groups for entry in every.select(group=group))


def package_of(entry: metadata.EntryPoint) -> str:
    return _name_of(entry.dist) if entry.dist else entry.module


@lru_cache(maxsize=64)
def _name_of(distribution: metadata.Distribution) -> str:
    # Each reading of it parses the whole of the package's metadata.
    return distribution.name


def _not_installed(seam: Seam, name: str) -> str:
    choices = sorted(installed(seam).names)
    message = f"unknown {seam.kind} {name[:100]!r}; installed: {', '.join(choices) or 'none'}"
    if other := next((other for other in SEAMS if entries(other, name)), None):
        return f"{message}; {name!r} is a {other.kind}, which {other.setting} chooses"
    nearest = difflib.get_close_matches(name[:100], choices, n=1)
    return f"{message}; did you mean {nearest[0]!r}?" if nearest else message
