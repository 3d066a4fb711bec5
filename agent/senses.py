"""Senses that other packages add, found through the `uema.senses` group of entry points."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from typing import Any

ENTRY_POINTS = "uema.senses"
MOST_READINGS = 4096


@dataclass(frozen=True)
class Sense:
    #: From MuJoCo's model and data to a fixed number of readings.
    measure: Callable[[Any, Any], Any]
    #: From the number of readings and a token's width to a torch module that makes the token.
    encoder: Callable[[int, int], Any] | None = None


def added_sense(name: str) -> Sense:
    installed = metadata.entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        choices = ", ".join(sorted(installed.names)) or "none"
        raise ValueError(f"unknown sense {name!r}; installed: {choices}")
    sense = installed[name].load()
    if not isinstance(sense, Sense):
        raise ValueError(f"the entry point of the sense {name!r} is no uema.agent.senses.Sense")
    return sense


def column_of(name: str) -> str:
    """The prefix keeps an added sense clear of every built-in array."""
    return f"sense_{name}"
