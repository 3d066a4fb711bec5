"""What one lesson is made of, as plain arrays. The lifecycle fills it from the recording."""

from dataclasses import dataclass, field

from uema.agent.common.batches import BodySequences
from uema.agent.common.devices import to_device_of
from uema.agent.common.readings import Array, Arrays
from uema.agent.learning.device_cache import CacheUpdate, DeviceCache
from uema.agent.settings import AgentSettings

#: Ticks of a replayed sequence of slots, and of one of frames.
SLOT_SEQUENCE_TICKS, FRAME_SEQUENCE_TICKS = 32, 12
SLOT_SEQUENCE_COLUMNS = ("tick", "slots", "efference", "reward", "self_label", "settled", "goal")
#: The light columns of a body sequence.
TRAJECTORY_COLUMNS = (
    *("tick", "settled", "motor", "target", "pose", "capacity", "pain", "strain"),
    *("self_state", "event_ticks", "skin_precision", "proprioception", "parts"),
    "specialist_state",
)


@dataclass(frozen=True)
class UpdateConfig:
    """When and how a lesson was set. It holds even if the life's settings change meanwhile."""

    #: With the lesions that were in force.
    settings: AgentSettings
    tick: int = 0
    stage: int = 0
    #: A lesson that is set in sleep goes back over the whole life, and perceives it anew.
    asleep: bool = False
    learning_rate: float = 0.0


@dataclass(frozen=True)
class PackedBatch:
    """Body sequences on their way to the learner. A sense's ticks are followed by its events'."""

    trajectory: CacheUpdate
    senses: list[CacheUpdate]
    has_event: Array

    def unpacked(self, caches: dict[int, DeviceCache]) -> BodySequences:
        updates = enumerate([self.trajectory, *self.senses])
        trajectory, *each = (caches[number].fetch(update) for number, update in updates)
        senses = {name: column for sense in each for name, column in sense.items()}
        spans = self.has_event.shape[1] // len(each)
        return BodySequences(
            {name: column[:, :-spans] for name, column in senses.items()},
            trajectory,
            {name: column[:, -spans:] for name, column in senses.items()},
            to_device_of(trajectory["tick"], self.has_event),
        )


@dataclass(frozen=True)
class LessonData:
    """The ticks of a lesson, in their stored types."""

    config: UpdateConfig
    #: (tick, ...): all ticks since the last lesson, which nothing has been trained on.
    fresh: Arrays
    #: (sequence, tick, ...): slots as they were recorded, with their readings if they are to be
    #: perceived anew; short sequences of readings; and what each component's `replay` asks for.
    slot_sequences: Arrays = field(default_factory=dict)
    frame_sequences: Arrays = field(default_factory=dict)
    body_sequences: PackedBatch | None = None
    replayed: dict[str, Arrays] = field(default_factory=dict)
