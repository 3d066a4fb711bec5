"""A yoked life: what happened to another life happens to it, whatever it does."""

from dataclasses import replace

import numpy as np

from uema.agent.body.world import World
from uema.agent.common.readings import Array, Readings
from uema.lifecycle.config.development_settings import YokeSettings
from uema.lifecycle.contract import TOY_KEYS, Arrays, toy_key


class Yoke:
    """Replays another life's movements, commands or tethered toys, one row on each tick."""

    version = 1

    def __init__(self, settings: YokeSettings) -> None:
        self.settings = settings
        #: The other life's rows from this tick on, and this mind's own commands.
        self._ahead: Arrays = {}
        self._own: Arrays = {}

    def tie(self, rows: Arrays, world: World) -> None:
        muscles = world.muscles
        self._ahead, self._own = rows, {"target": muscles.target, "executed": muscles.executed}

    @property
    def holds(self) -> bool:
        return bool(self.settings.life and len(self._ahead.get("motor", ())))

    def _follows(self, *kinds: str) -> bool:
        return self.holds and self.settings.follows in kinds

    def felt(self, readings: Readings) -> Readings:
        """A body that is moved for it still tells the mind of the mind's own commands."""
        if not self._follows("movements"):
            return readings
        senses = readings.senses | {"executed": self._own["executed"]}
        return replace(readings, senses=senses, target=self._own["target"])

    def command(self) -> Array | None:
        """What the mind is to take for its own choice."""
        return self._ahead["motor"][0].copy() if self._follows("commands") else None

    def act(self, world: World, motor: Array, asleep: bool) -> bool:
        """As `World.act`."""
        if self._follows("movements"):
            target = world.muscles.target_after(self._own["target"], motor)
            self._own = {"target": target, "executed": motor.astype(np.float16)}
            motor = self._ahead["motor"][0]
        is_sound = world.act(motor, asleep)
        self._ahead = {name: column[1:] for name, column in self._ahead.items()}
        for toy, name in enumerate(world.survey.toys) if self._follows("toys") else ():
            if world.scene.motions.get(name) == "tethered":
                for theirs in self._places_of(toy, name):
                    world.place_toy(toy, self._ahead["truth_toys"][0, theirs])
        return is_sound

    def _places_of(self, toy: int, name: str) -> list[int]:
        """Where the other life's next row has that toy, if it does. Release 0.1.0 kept no keys."""
        if TOY_KEYS not in self._ahead:
            return [toy]
        return [int(place) for place in np.flatnonzero(self._ahead[TOY_KEYS][0] == toy_key(name))]

    def asleep(self) -> bool | None:
        """Whether the tick that is next must be slept, if that is not for the life to say."""
        return bool(self._ahead["asleep"][0]) if self._follows("movements", "commands") else None

    def state(self) -> Arrays:
        return {name: array.copy() for name, array in (self._ahead | self._own).items()}

    def restore(self, state: Arrays) -> None:
        self._own = {name: state[name] for name in ("target", "executed") if state}
        self._ahead = {name: array for name, array in state.items() if name not in self._own}
