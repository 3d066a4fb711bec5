"""What a component is given when it learns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from uema.agent.common.batches import BodySequences, SlotBatches, cut, window_starts
from uema.agent.common.devices import Device
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Arrays
from uema.agent.common.stages import Stage
from uema.agent.settings import AgentSettings

#: Each metric is a number, or a sum and what it is to be divided by. Over many lessons, the ratio
#: of such sums weighs every tick alike.
Metrics = Mapping[str, float | tuple[float, float]]


class Recorded(dict[str, Tensor]):
    """Recorded columns by name. Asking for any other is an error that names these."""

    def __missing__(self, name: str) -> Tensor:
        raise KeyError(f"there is no column {name!r} here, only {', '.join(sorted(self))}")


class Lesson(ABC):
    """One round of learning, set every `mind.lesson_ticks` ticks. It holds no Truth.

    Its tensors are float32, and shared among components: do not change them in place.
    """

    #: The tick at which it was set, and the stage and the state of sleep then.
    tick: int
    stage: Stage
    asleep: bool
    #: The settings then, with the lesions that were in force.
    settings: AgentSettings
    #: `mind.learning_rate`, scaled by activity, and lowered after a lesson that failed.
    learning_rate: float
    device: Device
    #: (tick, ...): the ticks since the last lesson, which nothing has been trained on.
    fresh: Recorded
    #: (tick,): their numbers, and which were lived awake with the slots standing for what they do
    #: now.
    fresh_ticks: Tensor
    usable: Tensor
    #: (sequence, tick, ...) readings, in their stored types, of short waking sequences.
    frames: Arrays
    #: An encoder adds the slots that have come to stand for something else.
    renewed: list[int]
    #: Whether a felt token has passed to another slot.
    rebound: bool
    #: What is to go into history: each event's kind and details.
    events: list[tuple[str, dict[str, Any]]]

    @property
    def streams(self) -> RandomStreams:
        return RandomStreams(self.settings.seed, self.settings.reseed)

    def random(self, part: str) -> np.random.Generator:
        """The same numbers whenever, and on whichever core, this lesson is worked."""
        return self.streams.stream(part, self.tick)

    @cached_property
    def pursuing(self) -> bool:
        """Whether any fresh tick had a goal. Goals take the body far from where it babbles."""
        return bool((self.fresh["goal"] > 0).any())

    @cached_property
    def pairs(self) -> Tensor:
        """(tick - 1,): which usable ticks lead to another."""
        return self.usable[1:] & self.usable[:-1]

    def fresh_windows(self, ticks: int, stride: int, *columns: str) -> list[Tensor]:
        """(window, tick, ...) of each column, from the fresh ticks that were lived awake."""
        starts = window_starts(self.fresh["settled"][None], ticks)[::stride]
        return [cut(self.fresh[column][None], starts, ticks) for column in columns]

    @abstractmethod
    def replayed(self, name: str) -> Recorded:
        """(sequence, tick, ...) of what that component's `replay` asks for. It may be empty."""

    @property
    @abstractmethod
    def is_self(self) -> Tensor:
        """(slot,): the present self labels."""

    @property
    @abstractmethod
    def precision(self) -> Tensor:
        """(slot,): alpha, the factor on each slot's learning."""

    @property
    @abstractmethod
    def slot_sequences(self) -> dict[str, Tensor]:
        """(sequence, tick, ...) replayed `slots`, `efference`, `reward`, `is_self`, `settled`,
        `goal` and `tick`, brought up to date with the encoder. Empty before T learns."""

    @property
    @abstractmethod
    def slot_batches(self) -> SlotBatches | None:
        """None if the slot sequences hold no whole window."""

    @property
    @abstractmethod
    def body_sequences(self) -> BodySequences | None:
        """What the body model and the specialists learn from."""
