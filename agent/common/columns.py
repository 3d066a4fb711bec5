"""How an array of the recording is declared. Imports neither torch nor mujoco."""

from collections.abc import Sequence
from dataclasses import dataclass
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


Columns = dict[str, Column]
