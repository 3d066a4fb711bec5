"""The senses that packages add, as a world reads them."""

from collections.abc import Iterable

import numpy as np

from uema.agent.body.physics import Physics
from uema.agent.common.readings import Arrays
from uema.agent.senses import MOST_READINGS, column_of, measures
from uema.agent.settings import ComponentSettings


class AddedSenses:
    """`counts` are the numbers of their readings, by name, which never change."""

    def __init__(
        self, names: Iterable[str], components: ComponentSettings, physics: Physics
    ) -> None:
        self._measures = measures(names, components)
        readings = self.read(physics)
        self.counts = {name: len(readings[column_of(name)]) for name in self._measures}

    def configure(self, components: ComponentSettings, physics: Physics) -> None:
        """Raises ValueError if one would then give another number of readings."""
        changed = measures(self._measures, components)
        for name, measure in changed.items():
            if np.size(measure(physics.model, physics.data)) != self.counts[name]:
                raise ValueError(f"the sense {name!r} must keep its number of readings")
        self._measures = changed

    def read(self, physics: Physics) -> Arrays:
        """By column."""
        found = {}
        for name, measure in self._measures.items():
            readings = np.asarray(measure(physics.model, physics.data), float).ravel()
            if not 1 <= readings.size <= MOST_READINGS or not (np.abs(readings) < 6e4).all():
                raise ValueError(
                    f"the sense {name!r} must give 1 to {MOST_READINGS} numbers, each within 60,000"
                )
            found[column_of(name)] = readings
        return found
