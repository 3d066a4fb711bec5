"""The life that `check_plugin` tests in. It is held in memory."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from uema.agent.common.component import Component
from uema.agent.components import by_name
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Arrays, Event
from uema.lifecycle.organism.continued_past import ContinuedPast
from uema.lifecycle.organism.organism import Organism


@dataclass(frozen=True)
class Checkpoint:
    """A life's state, and the rows before it."""

    state: Arrays
    rows: list[Arrays]


class ShortLife:
    """An organism with its rows and events, from birth or from a checkpoint."""

    def __init__(self, config: Config, model: bytes | None, parallel: bool = False) -> None:
        self._past, self.events = ContinuedPast(), list[Event]()
        self.rows = self._past.rows
        self.organism = Organism(config, self._past, model, parallel)

    def components(self, names: Iterable[str]) -> list[Component]:
        """The acting copies. A sense or a carer has none."""
        every = by_name([*self.organism.components, *self.organism.probes.each])
        return [every[name] for name in names if name in every]

    def live_until(self, tick: int) -> None:
        while self.organism.tick < tick:
            moment = self.organism.step()
            self.rows.append(moment.row)
            self.events += moment.events

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.organism.state(), list(self.rows))

    def restore(self, checkpoint: Checkpoint) -> None:
        self.rows[:] = checkpoint.rows
        self.organism.restore(checkpoint.state)

    def reconfigure(self, config: Config) -> None:
        """As in a stored life, a new column is NaN or 0 on earlier ticks."""
        self.organism.reconfigure(config)
        blank = {
            name: np.full(each.shape, np.nan if "float" in each.dtype else 0, each.dtype)
            for name, each in self.organism.columns.items()
        }
        self.rows[:] = [blank | row for row in self.rows]

    def column(self, name: str) -> np.ndarray:
        return np.stack([row[name] for row in self.rows])

    def close(self) -> None:
        self.organism.close()
