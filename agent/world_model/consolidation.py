"""What sleep does to Hopfield memory."""

from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.stages import STARTS_AT
from uema.agent.world_model.hopfield import HopfieldMemory

#: Ticks between two patterns that are taken from one sequence.
_PATTERN_EVERY = 4


class Consolidation(Component):
    """A lesson in sleep perceives old episodes anew. Their calm moments take the place of the
    patterns that were encoded longest ago."""

    starts_at = STARTS_AT["prediction"]

    def __init__(self, context: Context, memory: HopfieldMemory) -> None:
        super().__init__(context)
        self.memory = memory

    def update(self, lesson: Lesson) -> Metrics:
        if lesson.asleep and (sequences := lesson.slot_sequences):
            calm = (sequences["settled"] > 0) & ~(sequences["goal"] > 0).any(1, keepdim=True)
            slots, ticks = (sequences[name][calm][::_PATTERN_EVERY] for name in ("slots", "tick"))
            self.memory.store(slots, ticks)
        return {}
