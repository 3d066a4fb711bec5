"""The carers of one scene, with what each remembers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from uema.agent.body.carer import Care, Carer
from uema.agent.body.routine import Routine
from uema.agent.common.readings import Arrays
from uema.agent.settings import ComponentSettings, SceneSettings

if TYPE_CHECKING:
    from uema.agent.body.world import World


class Carers:
    """Gives each carer its turn, and then has the world's `handling` do what they asked."""

    def __init__(self, scene: SceneSettings, components: ComponentSettings) -> None:
        self._scene = scene
        self._memories: dict[str, Arrays] = {}
        self._logged: list[dict[str, Any]] = []
        self.configure(components)

    def configure(self, components: ComponentSettings) -> None:
        routine = [Routine("routine", components.routine)] if self._scene.needs_carer else []
        self._arranging: list[Carer] = [*routine]
        self._acting: list[Carer] = [] if self._scene.carer is False else [*routine]

    @property
    def arranges(self) -> bool:
        return bool(self._arranging)

    def arrange(self, world: "World") -> None:
        self._turns(world, [(each.name, each.arrange) for each in self._arranging], asleep=False)

    def act(self, world: "World", asleep: bool) -> None:
        self._turns(world, [(each.name, each.act) for each in self._acting], asleep)

    def take_events(self) -> list[dict[str, Any]]:
        """The details of all that they have logged since the last call."""
        logged, self._logged = self._logged, []
        return logged

    def state(self) -> Arrays:
        memories = self._memories.items()
        return {f"{name}/{key}": np.array(a) for name, own in memories for key, a in own.items()}

    def restore(self, state: Arrays) -> None:
        self._memories = {}
        for path, array in state.items():
            name, _, key = path.partition("/")
            self._memories.setdefault(name, {})[key] = array.copy()

    def _turns(
        self, world: "World", turns: list[tuple[str, Callable[[Care], None]]], asleep: bool
    ) -> None:
        actions = []
        for name, turn in turns:
            turn(care := Care(world, name, self._memories.setdefault(name, {}), asleep))
            actions += care.actions
            self._logged += care.logged
        for action in actions:
            world.handling.begin(action)
