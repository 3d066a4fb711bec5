"""The learned state: flat arrays, each under the name of the component that saved it.

No array of it is ever changed in place, and one that a lesson leaves as it was stays the same
object. So `is` tells what need not be sent, checked or loaded again.
"""

from collections import defaultdict
from collections.abc import Iterable

from uema.agent.common.component import Component, load_components
from uema.agent.common.readings import Array, Arrays

#: A state in which None stands for an array that the receiver has.
Changes = dict[str, Array | None]


def owner_of(name: str) -> str:
    """The component that saved an array."""
    return name.partition("/")[0]


def by_owner(state: Arrays) -> dict[str, Arrays]:
    owned: dict[str, Arrays] = defaultdict(dict)
    for name, array in state.items():
        owned[owner_of(name)][name] = array
    return owned


def replaced(state: Arrays, new: Arrays) -> Arrays:
    """Component by component."""
    owners = set(map(owner_of, new))
    return {name: array for name, array in state.items() if owner_of(name) not in owners} | new


def changes_from(known: Arrays, state: Arrays) -> Changes:
    return {name: None if known.get(name) is array else array for name, array in state.items()}


def with_changes(known: Arrays, changes: Changes) -> Arrays:
    return {name: known[name] if new is None else new for name, new in changes.items()}


def sharing_with(before: Arrays, state: Arrays) -> Arrays:
    """The state, with the arrays of `before` wherever they are the same bit for bit."""
    return {
        name: old if (old := before.get(name)) is not None and _is_same(old, array) else array
        for name, array in state.items()
    }


def _is_same(first: Array, second: Array) -> bool:
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        return False
    # Nearly all that has changed has done so from its first numbers on.
    starts_alike = first.flat[:4].tobytes() == second.flat[:4].tobytes()
    return starts_alike and first.tobytes() == second.tobytes()


class Holdings:
    """Knows which arrays each of some components holds, and loads only those that differ."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[Component, Arrays]] = {}

    def load(self, components: Iterable[Component], state: Arrays) -> None:
        owned = by_owner(state)
        for each in components:
            holder, held = self._held.pop(each.name, (None, {}))
            own = owned[each.name]
            is_alike = holder is each and held.keys() == own.keys()
            if not (is_alike and all(held[name] is array for name, array in own.items())):
                load_components([each], own)
            self._held[each.name] = each, own

    def note(self, components: Iterable[Component], state: Arrays) -> None:
        """They have come to hold this by themselves."""
        owned = by_owner(state)
        self._held |= {each.name: (each, owned[each.name]) for each in components}
