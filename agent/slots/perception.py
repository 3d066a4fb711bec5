"""Layer 1 from readings to slots. Waking, replay and assessment all go through here."""

from dataclasses import replace

import torch
from torch import Tensor

from uema.agent.common.readings import Arrays
from uema.agent.knowledge import Knowledge
from uema.agent.slots.colour_mixture import Glance, Tracks
from uema.agent.slots.pixel_tokens import PixelTokens, pixel_tokens


def as_tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(a).to(torch.float32, copy=True) for name, a in arrays.items()}


def perceive(
    knowledge: Knowledge, senses: dict[str, Tensor], tracks: Tracks
) -> tuple[Tensor, Glance, PixelTokens]:
    """(batch, slot, feature) slots from one tick of batched senses."""
    if knowledge.plan.eyes:
        tokens = pixel_tokens(senses["eye_left"], senses["depth_left"])
    else:
        batch = len(tracks.share)
        tokens = pixel_tokens(torch.zeros(batch, 1, 1, 3), torch.zeros(batch, 1, 1))
    glance = knowledge.attention(tokens, tracks, knowledge.labels.is_self)
    return knowledge.assemble(glance.seen, senses), glance, tokens


def sent_home(knowledge: Knowledge, tracks: Tracks, slots: Tensor) -> Tracks:
    """Start afresh the tracks of `slots`, which have come to stand for something else."""
    home = knowledge.attention.at_home(len(tracks.share))
    return replace(
        tracks,
        place=torch.where(slots[:, None], home.place, tracks.place),
        share=torch.where(slots, home.share, tracks.share),
    )
