"""A copy of an agent in its world, to step and to look into."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import xarray

from uema.api.episodes import LivedTicks
from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives.life import Life
from uema.storage.records import Json

if TYPE_CHECKING:
    from uema.agent.body.world import World
    from uema.agent.components import Components
    from uema.lifecycle.organism.organism import Organism


class Agent:
    """It senses, acts and learns exactly as the life would, and nothing of that is stored."""

    def __init__(self, life: Life) -> None:
        self._life, self._organism = life, cast("Organism", life.organism)
        self._lived = LivedTicks(life)

    @property
    def tick(self) -> int:
        return self._life.tick

    @property
    def stage(self) -> str:
        return self._organism.stage

    @property
    def knowledge(self) -> "Components":
        """The acting mind's components, as one torch module. Each lesson replaces their weights."""
        return self._organism.components

    @property
    def world(self) -> "World":
        """The body in its scene. Its `model` and `data` are MuJoCo's."""
        return self._organism.world

    @property
    def events(self) -> list[Json]:
        """What has happened to this copy."""
        return [
            {"tick": e.tick, "kind": e.kind} | e.details for _, e in self._life.uncommitted.events
        ]

    def step(self, ticks: int = 1) -> xarray.Dataset:
        """Live on. Returns those ticks, with every array of the recording."""
        if ticks < 1:
            raise InputError(f"ticks must be at least 1, not {ticks}")
        first = self._life.tick
        for _ in range(ticks):
            self._life.step()
        return self._lived.since(first)

    def set(self, settings: Mapping[str, Any]) -> None:
        """Change settings from this tick on, as a branch would."""
        changes = configuration.changes_from_table(settings)
        if any(key.startswith("yoke.") for key in changes):
            raise InputError("a yoke is set at a birth or in a branch")
        config = configuration.config_of_branch(self._life.config, changes, self.tick)
        try:
            self._life.reconfigure(config)
        except ValueError as error:
            raise InputError(str(error)) from error
