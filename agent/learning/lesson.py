"""What one lesson is made of. The lifecycle fills it from the recording."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from uema.agent.body_model.model import Wiring
from uema.agent.body_model.self_state import FORECAST_TICKS
from uema.agent.common.devices import to_device_of
from uema.agent.common.readings import Array, Arrays
from uema.agent.learning.device_cache import CacheUpdate, DeviceCache

#: Ticks of a replayed stretch of slots, and of a replayed clip of readings.
SLOT_SEQUENCE_TICKS, CLIP_TICKS = 32, 12
#: The columns of the recording that a stretch holds, and those that fresh ticks hold besides.
SLOT_SEQUENCE_COLUMNS = ("tick", "slots", "efference", "reward", "self_label", "settled")
FRESH_COLUMNS = (
    *("gate", "surprise", "valence", "lambda", "goal"),
    *("token_error", "token_change", "body_context"),
)
#: A passage, which the body model learns from, holds this many windows, a tick apart.
WINDOWS_A_SEQUENCE = 8
#: Its light columns, which are read on for a second past the last window.
TRAJECTORY_COLUMNS = (
    *("tick", "settled", "motor", "target", "pose", "capacity", "pain", "strain"),
    *("self_state", "event_ticks", "skin_precision", "proprioception", "parts"),
    "specialist_state",
)


@dataclass(frozen=True)
class UpdateConfig:
    """The settings that a lesson was set under. They hold even if the life's change meanwhile."""

    tick: int = 0
    stage: int = 0
    seed: int = 0
    reseed: int = 0
    updates: int = 0
    batch: int = 1
    learning_rate: float = 0.0
    precision_lesion: float = 0.0
    token_updates: int = 0
    token_batch: int = 1
    wiring: Wiring = field(default_factory=Wiring)
    schema_learns: bool = True
    #: A lesson that is set in sleep goes back over the whole life, and perceives it anew.
    asleep: bool = False
    coherence_lesion: float = 0.0


@dataclass(frozen=True)
class BodySequences:
    """(passage, tick, ...) in their stored types. The first tick only gives a window its state."""

    senses: dict[str, Tensor]
    course: dict[str, Tensor]
    #: (passage, span, ...) readings of the events that are held at the first window, and whether
    #: each (passage, place) could be read.
    events: dict[str, Tensor]
    has_event: Tensor


@dataclass(frozen=True)
class PackedBatch:
    """Passages on their way to the learner. A sense's ticks are followed by those of its events."""

    course: CacheUpdate
    senses: list[CacheUpdate]
    has_event: Array

    def unpacked(self, shelves: dict[int, DeviceCache]) -> BodySequences:
        course, *each = (shelves[n].fetch(d) for n, d in enumerate([self.course, *self.senses]))
        senses = {name: column for sense in each for name, column in sense.items()}
        spans = self.has_event.shape[1] // len(each)
        return BodySequences(
            {name: column[:, :-spans] for name, column in senses.items()},
            course,
            {name: column[:, -spans:] for name, column in senses.items()},
            to_device_of(course["tick"], self.has_event),
        )


def body_sequence_ticks(window: int) -> tuple[int, int]:
    """The lengths of a passage's `senses` and of its `course`."""
    return window + WINDOWS_A_SEQUENCE + 1, window + WINDOWS_A_SEQUENCE + FORECAST_TICKS


@dataclass(frozen=True)
class Lesson:
    terms: UpdateConfig
    #: (tick, ...): all ticks since the last lesson, which nothing has been trained on.
    fresh: Arrays
    #: (stretch, tick, ...) slots as they were recorded, with their readings in sleep, and
    #: (clip, tick, ...) readings.
    stretches: Arrays
    clips: Arrays
    sequences: PackedBatch | None


def pursues_goals(fresh: dict[str, Tensor] | Arrays) -> bool:
    """Goals take the body far from where it babbles, and the MI critic is linear."""
    return bool((fresh["goal"] > 0).any())


def window_starts(settled: Tensor, ticks: int) -> Tensor:
    """(window, 2) stretch and first tick of each window that crosses no sleep, waking or fault."""
    if settled.shape[1] < ticks:
        return torch.zeros(0, 2, dtype=torch.long)
    return torch.nonzero(settled.bool().unfold(1, ticks, 1).all(-1))


def cut(column: Tensor, starts: Tensor, ticks: int, ahead: int = 0) -> Tensor:
    """(window, tick, ...) out of (stretch, tick, ...), each from `ahead` ticks after its start."""
    steps = torch.arange(ahead, ahead + ticks, device=starts.device)
    rows = starts[:, :1] * column.shape[1] + starts[:, 1:] + steps
    return torch.unflatten(column.flatten(0, 1).index_select(0, rows.flatten()), 0, rows.shape)


def floats(columns: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: column.float() for name, column in columns.items()}
