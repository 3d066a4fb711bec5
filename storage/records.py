"""The rows of the catalogue, as they are read, committed and written into manifests."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Ge, Lt, Predicate

from uema.storage.files import CONTENT_NAME
from uema.storage.ticks import ALL_TICKS, Range

# Queries import this, and must not wait for numpy or pydantic.
if TYPE_CHECKING:
    from numpy.typing import NDArray

Arrays = dict[str, "NDArray[Any]"]
Json = dict[str, Any]
FileKind = Literal["episodes", "checkpoint", "dreams", "model", "toy"]


def _like(pattern: str) -> Predicate:
    return Predicate(lambda text: re.fullmatch(pattern, text) is not None)


# The patterns are checked whenever a manifest or a pack is read: these strings become paths.
LifeId = Annotated[str, _like(r"[0-9a-f]{32}")]
FileName = Annotated[str, _like(CONTENT_NAME)]
ColumnName = Annotated[str, _like(r"\w[\w.]*")]
Count = Annotated[int, Ge(0), Lt(2**62)]

#: The types that a column may have.
NUMBER_TYPES = {"bool", "float16", "float32", "float64"}
NUMBER_TYPES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


@dataclass(frozen=True)
class StoredColumn:
    """One array of the recording, without its tick axis.

    Release 0.1.0 stored only the fields that have no default.
    """

    shape: tuple[Count, ...]
    dtype: str
    dimensions: tuple[str, ...]
    export: str
    chunk_ticks: Annotated[int, Ge(1)]
    description: str = ""
    unit: str = "1"
    #: For an array of codes: what 0, 1, 2 and so on stand for.
    meanings: tuple[str, ...] = ()
    #: The names of a dimension's places. Only the first column with that dimension holds them.
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: Whether it goes into the row's checksum.
    checked: bool = True
    #: The (start, stop) ranges of ticks on which it is recorded.
    spans: tuple[tuple[int, int], ...] = (ALL_TICKS,)
    #: Oldest first: each tick at which it was widened, and its shape before. A segment never
    #: holds ticks on both sides of one.
    narrower: tuple[tuple[int, tuple[Count, ...]], ...] = ()

    def shape_at(self, tick: int) -> tuple[int, ...]:
        return next((shape for until, shape in self.narrower if tick < until), self.shape)

    def before(self, tick: int) -> "StoredColumn":
        """Without the widenings from that tick on."""
        earlier = tuple(each for each in self.narrower if each[0] < tick)
        return replace(self, shape=self.shape_at(tick - 1), narrower=earlier)

    @property
    def blank(self) -> float:
        """What it reads as on any other tick."""
        return math.nan if self.dtype.startswith("float") else 0

    def recorded(self, start: int, stop: int) -> list[Range]:
        """The parts of that range in which it is recorded."""
        cut = [(max(start, first), min(stop, end)) for first, end in self.spans]
        return [(first, end) for first, end in cut if first < end]

    @classmethod
    def from_json(cls, stored: Json) -> "StoredColumn":
        def frozen(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: frozen(item) for key, item in value.items()}
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        return cls(**frozen(stored))


Layout = dict[ColumnName, StoredColumn]


@dataclass(frozen=True)
class LifeRecord:
    """A life as of its newest commit.

    Commits are numbered along the lineage: a branch's `first_serial` follows the serial that its
    parent had then. A `forming` life has no commit yet, and only holds on to its parent's files.
    """

    id: LifeId
    name: str
    condition: Literal["forming", "alive", "deleted"]
    parent_id: LifeId | None
    branch_tick: Count
    first_serial: Count
    serial: Count
    born_at: float
    tick: Count
    stage: str = ""
    asleep: bool = False
    digest: str = ""
    first_config: Json = field(default_factory=dict)
    config: Json = field(default_factory=dict)
    layout: Layout = field(default_factory=dict)
    environment: Json = field(default_factory=dict)
    progress: Json = field(default_factory=dict)
    #: The newest value of every metric.
    metrics: Json = field(default_factory=dict)


@dataclass(frozen=True)
class FileRecord:
    """A file in a life's folder. A checkpoint's `start` and `stop` are both its tick."""

    life_id: LifeId
    serial: Count
    name: FileName
    kind: FileKind
    size: Count
    start: Count
    stop: Count
    #: A checkpoint that is never thinned out.
    permanent: bool = False


#: The kind of event that says, under `name` and `change`, what has become of a listed file.
FILE_EVENT = "file"
SET_ASIDE, TAKEN_UP = "set aside", "taken up"


@dataclass(frozen=True)
class EventRecord:
    """A line of history. A branch inherits it if it parts at `lived` or later."""

    life_id: LifeId
    serial: Count
    lived: Count
    tick: Count
    kind: str
    details: Json


@dataclass(frozen=True)
class DreamRecord:
    """A dream, whose arrays are row `position` of `file`."""

    life_id: LifeId
    serial: Count
    lived: Count
    tick: Count
    file: FileName
    position: Count
    details: Json


@dataclass(frozen=True)
class Commit:
    """One step of a life's stored state: the unit of a transaction, and of a manifest."""

    life: LifeRecord
    files: tuple[FileRecord, ...] = ()
    events: tuple[EventRecord, ...] = ()
    dreams: tuple[DreamRecord, ...] = ()
    #: Values by name, under the number of ticks lived at the end of their interval.
    metrics: dict[Count, dict[str, float | None]] = field(default_factory=dict)
    removed: tuple[FileName, ...] = ()
    #: It restates all of the life's own rows, so no earlier manifest is needed.
    whole: bool = False
    #: The fingerprint of the commit before it, which for a branch's first is its parent's.
    #: Empty where that is unknown, as in all commits of version 0.1.
    follows: str = ""

    def of(self, life: LifeRecord) -> "Commit":
        """The same rows as another life's."""
        return replace(
            self,
            life=life,
            files=tuple(replace(file, life_id=life.id) for file in self.files),
            events=tuple(replace(event, life_id=life.id) for event in self.events),
            dreams=tuple(replace(dream, life_id=life.id) for dream in self.dreams),
        )


def plain(value: Any) -> Any:
    """A value as strict JSON holds it: Python numbers and lists, and None for NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
