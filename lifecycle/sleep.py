"""The rhythm of waking and sleeping, in ticks."""

from dataclasses import dataclass, replace

import numpy as np

from uema.agent.parts import record_arrays, record_from
from uema.lifecycle.contract import Arrays, Event
from uema.lifecycle.development_settings import SleepSettings


@dataclass(frozen=True)
class _Spell:
    asleep: bool = False
    since: int = 0
    dreams: int = 0


class Rhythm:
    version = 1

    def __init__(self) -> None:
        self._spell = _Spell()
        self.dreams_ever = 0

    @property
    def asleep(self) -> bool:
        return self._spell.asleep

    def next_change(self, settings: SleepSettings, withheld: float) -> int | None:
        """The tick of the next waking or falling asleep. None while there is to be no sleep."""
        length = round(settings.asleep_ticks * (1 - withheld))
        if self.asleep:
            return self._spell.since + length
        return self._spell.since + settings.awake_ticks if length else None

    def note_dream(self) -> None:
        self._spell = replace(self._spell, dreams=self._spell.dreams + 1)

    def advance(self, tick: int, settings: SleepSettings, withheld: float) -> list[Event]:
        """Wake, or fall asleep, if `tick` is to be lived so."""
        due, ended = self.next_change(settings, withheld), self._spell
        if due is None or tick < due:
            return []
        self._spell = _Spell(not ended.asleep, tick)
        self.dreams_ever += ended.dreams
        if ended.asleep:
            return [
                Event(tick, "wake", {"slept_ticks": tick - ended.since, "dreams": ended.dreams})
            ]
        return [Event(tick, "sleep", {"awake_ticks": tick - ended.since})]

    def state(self) -> Arrays:
        return record_arrays(self._spell) | {"dreams_ever": np.array(self.dreams_ever)}

    def restore(self, state: Arrays) -> None:
        self._spell, self.dreams_ever = record_from(self._spell, state), int(state["dreams_ever"])
