"""The carers of one scene, with what each remembers."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from uema.agent import plugins
from uema.agent.body.carer import Care, Carer
from uema.agent.body.handling import Action
from uema.agent.common.flat_state import under, within
from uema.agent.common.readings import Arrays
from uema.agent.plugins import CALLBACK, CARER, CarerError
from uema.agent.settings import ComponentSettings, SceneSettings

if TYPE_CHECKING:
    from uema.agent.body.world import World

Turn = Callable[[Care], object]
_ROUTINE = "routine"


class Carers:
    """Gives each carer its turn, and then has the world's `handling` do what they asked.

    If a turn fails, CarerError is raised and nothing has changed.
    """

    def __init__(self, scene: SceneSettings, components: ComponentSettings) -> None:
        names, enabled = plugins.chosen(CARER, scene), components.routine.enabled
        if not (enabled or scene.needs_carer):
            names = tuple(name for name in names if name != _ROUTINE)
        self._each = [_built(name, components) for name in names]
        self._acting = [c for c in self._each if c.name != _ROUTINE or enabled is not False]
        #: The details of the events that were logged for the last tick.
        self.events: list[dict[str, Any]] = []
        self._logged: list[dict[str, Any]] = []
        #: This tick's actions, once the turns have been taken.
        self._asked: list[Action] | None = None
        self.restore({})

    def configure(self, components: ComponentSettings) -> None:
        for each in self._each:
            if hasattr(components, each.name):
                each.settings = components.of(each.name, each.Settings)

    @property
    def arranges(self) -> bool:
        return bool(self._each)

    def arrange(self, world: "World") -> None:
        for action in self._turns(world, {c.name: c.arrange for c in self._each}, asleep=False):
            world.handling.begin(action)

    def consult(self, world: "World", asleep: bool, callback: Turn | None = None) -> None:
        """Take this tick's turns ahead of `act`, while a failure still leaves the tick unbegun."""
        turns: dict[str, Turn] = {each.name: each.act for each in self._acting}
        self._asked = self._turns(world, turns | ({CALLBACK: callback} if callback else {}), asleep)

    def act(self, world: "World", asleep: bool) -> None:
        if self._asked is None:
            self.consult(world, asleep)
        world.handling.handled = False
        for action in self._asked or ():
            world.handling.begin(action)
        self._asked, self.events, self._logged = None, self._logged, []

    def state(self) -> Arrays:
        """What was logged in `arrange` is kept until the next tick reports it."""
        logged = json.dumps(self._logged).encode()
        state: Arrays = {"logged": np.frombuffer(logged, np.uint8).copy()}
        for each in self._each:
            memory = {key: array.copy() for key, array in self._memories[each.name].items()}
            own = {"version": np.array(each.version), **under("memory", memory)}
            state |= under(f"each/{each.name}", own)
        return state

    def restore(self, state: Arrays) -> None:
        """A carer that has no stored state begins with an empty memory."""
        self._asked, self._logged = None, json.loads(bytes(state.get("logged", b"[]")))
        self._memories = {c.name: _recalled(c, within(f"each/{c.name}", state)) for c in self._each}

    def _turns(self, world: "World", turns: dict[str, Turn], asleep: bool) -> list[Action]:
        cares, memories = list[Care](), dict[str, Arrays]()
        for name, turn in turns.items():
            cares.append(care := Care(world, name, self._memories.get(name), asleep))
            try:
                turn(care)
                memories |= {name: _storable(care.memory)} if care.has_used_memory else {}
            except Exception as error:
                raise CarerError(name, f"at tick {world.tick}: {error}") from error
        self._memories |= memories
        self._logged += [details for care in cares for details in care.logged]
        return [action for care in cares for action in care.actions]


def _built(name: str, components: ComponentSettings) -> Carer:
    kind: type[Carer] = plugins.load(CARER, name, Carer)
    settings = components.of(name, kind.Settings)
    try:
        return kind(name, settings)
    except Exception as error:
        raise CarerError(name, f"when it was built: {error}") from error


def _recalled(carer: Carer, stored: Arrays) -> Arrays:
    memory = within("memory", stored)
    version = int(stored.get("version", carer.version))
    try:
        if version > carer.version:
            raise ValueError(f"it is version {carer.version}, and version {version} was stored")
        return _storable(memory if version == carer.version else carer.upgrade(memory, version))
    except (KeyError, ValueError, TypeError) as error:
        raise ValueError(f"the carer {carer.name!r} has changed: {error}") from error


def _storable(memory: dict[str, Any]) -> Arrays:
    """As it would come back from a checkpoint, so that a carer cannot tell the difference."""
    arrays = {key: np.array(memory[key], order="C") for key in sorted(memory, key=str)}
    for key, array in arrays.items():
        if not isinstance(key, str) or array.dtype.kind not in "biuf":
            raise ValueError(
                f"care.memory holds numbers and arrays of them, under names; {key!r} is "
                f"{memory[key]!r:.60}"
            )
    return arrays
