"""Lets Hopfield memory fill in, along a rollout of T, what T cannot know.

T sees each slot alone. Memory knows how slots go together: that the toy on a tether follows the
leg, or that a raised arm hides the ball. How far it is trusted over T is learned, feature by
feature, from rollouts that were followed by the real thing.
"""

import torch
from torch import Tensor, nn

from uema.agent.world_model.causal_dynamics import changeable
from uema.agent.world_model.hopfield import HopfieldMemory

#: Ticks over which a rollout's start stops being known, and memory comes to its full say.
_FADING_TICKS = 5
_KEPT = 0.97


class Completion(nn.Module):
    #: (slot, feature) running sums of a regression of T's error on memory's suggestion.
    agreement: Tensor
    boldness: Tensor

    def __init__(self, slots: int, features: int) -> None:
        super().__init__()
        self.register_buffer("agreement", torch.zeros(slots, features))
        self.register_buffer("boldness", torch.zeros(slots, features))

    def suggestion(self, memory: HopfieldMemory, rollout: Tensor) -> Tensor:
        """The change to a (batch, tick, slot, feature) rollout that memory would make."""
        moments = rollout.flatten(0, 1)
        recalled = memory.each_from_the_rest(moments, changeable(moments).all(0))
        say = (torch.arange(1, rollout.shape[1] + 1) / _FADING_TICKS).clamp(max=1)
        return say[:, None, None] * (recalled.view_as(rollout) - rollout)

    def trust(self) -> Tensor:
        return (self.agreement / (self.boldness + 1e-3)).clamp(0, 1)

    def forward(self, memory: HopfieldMemory, rollout: Tensor, mixing: float) -> Tensor:
        if not mixing or not len(memory):
            return rollout
        return rollout + mixing * self.trust() * self.suggestion(memory, rollout)

    def update(self, suggestion: Tensor, missed: Tensor) -> None:
        self.agreement = _KEPT * self.agreement + (suggestion * missed).sum((0, 1))
        self.boldness = _KEPT * self.boldness + suggestion.square().sum((0, 1))
