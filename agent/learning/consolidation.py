"""Sleep's second look at old episodes, through the slots as they are now."""

import torch
from torch import Tensor

from uema.agent.common.readings import Arrays
from uema.agent.knowledge import Knowledge
from uema.agent.learning.lesson import SLOT_SEQUENCE_COLUMNS
from uema.agent.slots.perception import as_tensors, perceive

#: Ticks in which the slots find their objects, and ticks between two patterns after that.
_FINDING_TICKS, _PATTERN_EVERY = 3, 4
#: Stretches that are perceived together. Many more would not fit in the processor's cache.
_AT_ONCE = 16


def consolidate(knowledge: Knowledge, recorded: Arrays, ticks: Tensor) -> dict[str, Tensor]:
    """The (stretch, tick, ...) columns with their slots perceived anew.

    Their calm moments take the place of the Hopfield patterns that were encoded longest ago.
    """
    stretches = as_tensors({name: recorded[name] for name in (*SLOT_SEQUENCE_COLUMNS, "goal")})
    slots = torch.empty_like(stretches["slots"])
    for first in range(0, len(slots), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        tracks = knowledge.attention.at_home(len(slots[some]))
        for tick in range(slots.shape[1]):
            frames = as_tensors({name: column[some, tick] for name, column in recorded.items()})
            slots[some, tick], glance, _ = perceive(knowledge, frames, tracks)
            tracks = glance.tracks
    settled = stretches["settled"].clone()
    settled[:, :_FINDING_TICKS] = 0
    calm = (settled > 0) & ~(stretches["goal"] > 0).any(1, keepdim=True)
    knowledge.memory.store(slots[calm][::_PATTERN_EVERY], ticks[calm][::_PATTERN_EVERY])
    labels = knowledge.labels.is_self.float().expand_as(stretches["self_label"])
    anew = {"slots": slots, "settled": settled, "self_label": labels}
    return {name: stretches[name] for name in SLOT_SEQUENCE_COLUMNS} | anew
