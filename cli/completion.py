"""What the shell offers: lives, their stages and metrics, kinds of event, and settings."""

from collections.abc import Callable, Iterable
from contextlib import closing, suppress

import click

from uema.agent.toy_sets import TOYS
from uema.cli.options import chosen_home
from uema.lifecycle.config import configuration
from uema.lifecycle.config.development_settings import PRESETS
from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.names import lineage_at, living, stage_ticks
from uema.storage.errors import StorageError
from uema.storage.home import Home

Offers = Callable[[Home, str], Iterable[str]]


def _moments(home: Home, typed: str) -> Iterable[str]:
    name, at, _ = typed.partition("@")
    if at:
        return (f"{name}@{stage}" for stage in stage_ticks(lineage_at(home, name)))
    return (life.name for life in living(home))


_BY_PARAMETER: dict[str, Offers] = {
    **dict.fromkeys(("name", "moment", "moments", "others"), _moments),
    "metrics": lambda home, _: sorted({name for life in living(home) for name in life.metrics}),
    "kinds": lambda *_: queries.EVENT_KINDS,
    "assignments": lambda *_: (f"{key}=" for key, _ in configuration.flattened(Config())),
    "preset": lambda *_: PRESETS,
    "scene": lambda *_: TOYS,
}


def offer_completions(command: click.Command) -> None:
    for parameter in command.params:
        if offers := _BY_PARAMETER.get(parameter.name or ""):
            parameter._custom_shell_complete = _completer(offers)


def _completer(offers: Offers) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
        with suppress(InputError, StorageError), closing((home := chosen_home(context)).database):
            return [word for word in offers(home, typed) if word.startswith(typed)]
        return []

    return complete
