"""The body's age. Time adds to it all day, and the body catches up in its sleep."""

import numpy as np

from uema.agent.common.readings import Arrays
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.agent.settings import OLDEST_MONTHS

#: Months of one step. At one month, when growth is fastest, that is 0.1 mm on the trunk's radius.
STEP_MONTHS = 0.03
#: A sleeping body grows this many times as fast as it ages, so that little sleep is enough.
CATCHING_UP = 20
_LONGEST_PAUSE_TICKS = 25


class Ageing:
    """`months` is the age of the body as it is built, and `due` what it will have grown to."""

    def __init__(self, months: float) -> None:
        self.months = self.due = months

    def advance(self, tick: int, asleep: bool, months_per_hour: float) -> bool:
        """Whether the body grows on this tick."""
        pace = months_per_hour * TICK_SECONDS / 3600
        self.due = min(self.due + pace, OLDEST_MONTHS) if pace else self.months
        if not asleep or self.due == self.months:
            return False
        step = max(STEP_MONTHS, CATCHING_UP * pace)
        if tick % int(min(step / (CATCHING_UP * pace), _LONGEST_PAUSE_TICKS) + 1e-9):
            return False
        self.months = min(self.months + step, self.due)
        return True

    def state(self) -> Arrays:
        return {"months": np.array(self.months), "due": np.array(self.due)}

    def restore(self, state: Arrays) -> None:
        self.months, self.due = float(state["months"]), float(state["due"])
