"""The real organism, with NaN forces on ticks 50 to 52 and NaN rewards replayed from tick 100."""

import numpy as np

from uema.lifecycle.organism import organism


class _PoisonedPast:
    def __init__(self, past):
        self._past, self.kept = past, past.kept

    def read(self, columns, start, stop):
        rows = self._past.read(columns, start, stop)
        if "reward" in rows and self.kept()[-1][1] >= 100:
            rows["reward"][:] = np.nan
        return rows


class Organism(organism.Organism):
    def __init__(self, config, past, model, parallel):
        super().__init__(config, _PoisonedPast(past), model)

    def step(self):
        self.world.data.qfrc_applied[20] = np.nan if 50 <= self.tick <= 52 else 0
        return super().step()
