"""What the life loop and the organism it runs ask of each other. Imports no torch or mujoco."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

from uema.lifecycle.config.settings import Config

Arrays = dict[str, NDArray[Any]]
#: Among the rows that a yoke follows: the `toy_key` of the toy at each place of `truth_toys`.
TOY_KEYS = "toy_keys"
#: The columns that hold what a callback asked for.
CALLBACK_COLUMNS = ("truth_callback_thing", "truth_callback_move")


def toy_key(name: str) -> int:
    """A toy's name as a number, which a checkpoint can hold."""
    return zlib.crc32(name.encode())


@dataclass(frozen=True)
class Column:
    """One array of the recording. The tick axis comes first and is not part of `shape`."""

    shape: tuple[int, ...]
    dtype: str
    dimensions: tuple[str, ...]
    #: `always` and `probe` are exported by default, `masks` and `truth` only with that option.
    #: Only `always` columns may be replayed.
    export: str = "always"
    description: str = ""
    unit: str = "1"
    #: For an array of codes: what 0, 1, 2 and so on stand for.
    meanings: tuple[str, ...] = ()
    #: By dimension, for those that have any: the name of each place.
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: Whether it goes into the row's checksum. What only observes a life does not.
    checked: bool = True
    #: By dimension, for those that end in spare places: how many are in use. A life keeps the
    #: length that it has for as long as they fit, and is then widened.
    filled: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Event:
    """A line of history. `details` holds only what JSON can."""

    tick: int
    kind: str
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Dream:
    """One dream. Every dream of a life has arrays of the same shapes and types."""

    tick: int
    arrays: Arrays
    details: dict[str, Any]


@dataclass(frozen=True)
class Moment:
    """All that one tick leaves behind."""

    row: Arrays
    events: Sequence[Event] = ()
    #: Summaries of the interval that ends with this tick; empty on most ticks.
    metrics: dict[str, float] = field(default_factory=dict)
    dreams: Sequence[Dream] = ()
    #: Why the life must pause after this tick, which is itself whole.
    halt: str | None = None


@dataclass(frozen=True)
class Criterion:
    """One figure that the present stage must reach. `value` is None until first measured."""

    name: str
    value: float | None
    needs: str
    met: bool


@dataclass(frozen=True)
class Progress:
    """Where development stands, for `status` and the live display."""

    criteria: Sequence[Criterion]
    stalled: bool
    next_stage: str | None
    #: The tick at which it next falls asleep or wakes.
    next_sleep_change: int | None
    #: None for a body from a file.
    age_months: float | None = None


class Past(Protocol):
    """Every tick lived so far: inherited, committed or not."""

    def read(self, columns: Sequence[str], start: int, stop: int) -> Arrays:
        """Rows `start` to `stop - 1`, whatever is on disk or cached. Not to be written to."""

    def kept(self) -> Sequence[tuple[int, int]]:
        """The (start, stop) ranges that can be read: one, unless episodes were dropped."""


class Living(Protocol):
    """A body, its world and its mind: a pure function of config, seed and interventions."""

    @property
    def tick(self) -> int:
        """The number of ticks lived, which is the number of the next row."""

    @property
    def stage(self) -> str: ...

    @property
    def asleep(self) -> bool: ...

    @property
    def columns(self) -> dict[str, Column]:
        """The layout of the next row. `reconfigure` may add columns, and take some away."""

    def anatomy(self) -> dict[str, Any]:
        """The names of its `senses` and `motors`, and what was found in its body."""

    def step(self) -> Moment:
        """Live one tick. Its row must be in the `Past` before the next call."""

    def state(self) -> Arrays:
        """The whole state between two ticks, as copies. Changes nothing."""

    def restore(self, state: Arrays) -> None:
        """Take up a state, under the config that was in force when it was saved."""

    def reconfigure(self, config: Config) -> None:
        """Live under other settings from this tick on. Raises ValueError if they cannot apply."""

    def tie(self, rows: Arrays) -> None:
        """Follow these rows of the life that `yoke.life` names, from this tick on."""

    def call_back(self, callback: Callable[[Any], object] | None) -> None:
        """Give it a carer's turn on every tick from now on, and offer the `CALLBACK_COLUMNS`."""

    def repeat(self, rows: Arrays) -> None:
        """Call back what these rows of the `CALLBACK_COLUMNS` hold, from this tick on."""

    def use_device(self, name: str) -> None:
        """Work the large networks there from now on. Raises ValueError if there is none such."""

    def progress(self) -> Progress: ...

    def close(self) -> None:
        """End the learner process."""
