"""How an array of the recording is declared. Imports neither torch nor mujoco."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

#: An axis is given by its length, or by the name of each of its places.
Axis = int | Sequence[str]


@dataclass(frozen=True)
class Column:
    """One array of the recording, with one value of shape `axes` for each tick.

    A column of floats is NaN on a tick that gives it no value. Any other must always be given one.
    """

    description: str
    #: Names of axes: the standard ones, such as `slot` or `joint`, or a component's own.
    axes: tuple[str, ...] = ()
    dtype: str = "float32"
    #: "1" is a pure number.
    unit: str = "1"
    #: Learners can replay `always` columns alone. A probe's columns are made `probe`.
    export: Literal["always", "masks", "truth", "probe"] = "always"
    #: For an array of codes: what 0, 1, 2 and so on stand for.
    meanings: tuple[str, ...] = ()


Columns = dict[str, Column]


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The names as labels of an axis: one that comes again is numbered, as in `arm (2)`."""
    given = list(names)
    taken, labels = set(given), dict[str, None]()
    for name in given:
        if name in labels:
            name = next(new for n in count(2) if (new := f"{name} ({n})") not in taken)
            taken.add(name)
        labels[name] = None
    return tuple(labels)
