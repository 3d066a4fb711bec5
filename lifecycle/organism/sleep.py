"""Sleep comes by a rhythm in ticks, sooner under pressure, and is broken by pain."""

import math
from dataclasses import dataclass, replace

import numpy as np

from uema.agent.common.saved_state import record_arrays, record_from
from uema.lifecycle.config.development_settings import SleepSettings
from uema.lifecycle.contract import Arrays, Event

#: The share of the waking day that is lost for each unit of the motors' mean fatigue, and for a
#: surprise that is one above the expected all day long. Pressure takes at most the third.
FATIGUE, SURPRISE, MOST_PRESSURE = 1.5, 0.2, 0.75
#: One tick's surprise counts for no more than this.
_WILDEST = 5.0
#: The share of a waking day that it takes to settle again after pain.
SETTLING = 0.02


@dataclass(frozen=True)
class _Spell:
    asleep: bool = False
    since: int = 0
    dreams: int = 0
    #: Ticks of this sleep that were had before pain broke it.
    slept: int = 0
    fatigue: float = 0.0
    #: Surprise beyond the expected, summed since the last whole sleep.
    unconsolidated: float = 0.0


class SleepCycle:
    """A day lasts awake_ticks * (1 - pressure), where pressure = FATIGUE * fatigue + SURPRISE *
    the day's excess surprise / awake_ticks, times `sleep.pressure`."""

    version = 1

    def __init__(self) -> None:
        self._spell = _Spell()
        self.dreams_ever = 0

    @property
    def asleep(self) -> bool:
        return self._spell.asleep

    def pressure(self, settings: SleepSettings) -> float:
        """The share by which the waking day is cut short."""
        spell = self._spell
        needs = FATIGUE * spell.fatigue + SURPRISE * spell.unconsolidated / settings.awake_ticks
        return min(settings.pressure * needs, MOST_PRESSURE)

    def next_change(self, settings: SleepSettings, withheld: float) -> int | None:
        """The tick of the next waking or falling asleep, at the present pressure. None while there
        is to be no sleep."""
        spell, length = self._spell, round(settings.asleep_ticks * (1 - withheld))
        if self.asleep:
            return spell.since + length - spell.slept
        share = SETTLING if spell.slept else 1 - self.pressure(settings)
        return spell.since + math.ceil(share * settings.awake_ticks) if length else None

    def note_dream(self) -> None:
        self._spell = replace(self._spell, dreams=self._spell.dreams + 1)

    def advance(
        self, row: Arrays, settings: SleepSettings, withheld: float, imposed: bool | None = None
    ) -> list[Event]:
        """Wake, or fall asleep, if the tick after `row` is to be lived so, or `imposed` says so."""
        tick, spell = int(row["tick"]) + 1, self._spell
        surprise, capacity = float(row["surprise"]), row["capacity"]
        # NaN until there is surprise. The subtraction is in the column's own precision.
        counts = surprise > 1 and not spell.asleep
        excess = float(np.minimum(row["surprise"], _WILDEST) - 1) if counts else 0.0
        fatigue = 1 - float(np.add.reduce(capacity) / len(capacity))
        spell = self._spell = replace(
            spell, fatigue=fatigue, unconsolidated=spell.unconsolidated + excess
        )
        due, length = self.next_change(settings, withheld), tick - spell.since
        is_due = due is not None and tick >= due
        hurts = imposed is None and spell.asleep and np.count_nonzero(row["pain"])
        is_due = is_due if imposed is None else imposed != spell.asleep
        if spell.asleep and (is_due or hurts):
            broken = replace(spell, asleep=False, since=tick, dreams=0, slept=spell.slept + length)
            self._spell = _Spell(since=tick, fatigue=fatigue) if is_due else broken
            self.dreams_ever += spell.dreams
            cause = "rested" if is_due else "pain"
            return [
                Event(tick, "wake", {"cause": cause, "slept_ticks": length, "dreams": spell.dreams})
            ]
        if spell.asleep or not is_due:
            return []
        self._spell = replace(spell, asleep=True, since=tick)
        pressure = round(self.pressure(settings), 3)
        return [Event(tick, "sleep", {"awake_ticks": length, "pressure": pressure})]

    def state(self) -> Arrays:
        return record_arrays(self._spell) | {"dreams_ever": np.array(self.dreams_ever)}

    def restore(self, state: Arrays) -> None:
        self._spell, self.dreams_ever = record_from(self._spell, state), int(state["dreams_ever"])
