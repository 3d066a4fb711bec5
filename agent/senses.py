"""Senses that other packages add, found through the `uema.senses` group of entry points."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from uema.agent import plugins
from uema.agent.settings import ComponentSettings

MOST_READINGS = 4096
#: From MuJoCo's model and data to readings.
Measure = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Sense:
    """A sense of one's own: up to `MOST_READINGS` numbers a tick, recorded as `sense_NAME`."""

    #: From MuJoCo's model and data to a fixed number of readings. A sense with `Settings` gets
    #: its settings as a third argument.
    measure: Callable[..., Any]
    #: From the number of readings and a token's width to a torch module that makes the token.
    encoder: Callable[[int, int], Any] | None = None
    #: A pydantic model of the settings under `components.NAME`.
    Settings: type[Any] | None = None


def added_sense(name: str) -> Sense:
    sense = plugins.imported(plugins.SENSE, name)
    if not isinstance(sense, Sense):
        raise ValueError(f"the entry point of the sense {name!r} is no uema.agent.senses.Sense")
    return sense


def measures(names: Iterable[str], components: ComponentSettings) -> dict[str, Measure]:
    """By name, each sense's `measure` under its settings."""

    def measure(name: str) -> Measure:
        sense = added_sense(name)
        if sense.Settings is None:
            return sense.measure
        settings = components.of(name, sense.Settings)
        return lambda model, data: sense.measure(model, data, settings)

    return {name: measure(name) for name in names}


def column_of(name: str) -> str:
    """The prefix keeps an added sense clear of every built-in array."""
    return f"sense_{name}"
