"""Valence, the reward that the coming moments are expected to bring, and the precision it gives."""

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.common.devices import to_device_of
from uema.agent.slots.colour_mixture import NEARNESS, SEEN

#: Valence is the mean reward of this many coming ticks, the nearer ones weighing more.
HORIZON, DISCOUNT = 6, 0.7
#: The least and the most that goals can scale a slot's learning by.
PRECISION_RANGE = (0.5, 3.0)
#: Pain is rare, so a group lasso makes the head choose few inputs instead of recalling each time.
_SPARSITY = 3e-4
_NEARNESS_SCALE = np.array([30, 60], np.float32)


class Valence(nn.Module):
    """Predicts the good and the harm to come apart, each as a share of the most there can be."""

    usual: Tensor
    #: (slot,): how much valence depends on each slot.
    relevance: Tensor

    def __init__(self, slots: int, features: int, efference: int, width: int) -> None:
        super().__init__()
        inputs = slots * NEARNESS.stop + features - SEEN + efference
        self.read, self.head = nn.Linear(inputs, width), nn.Linear(width, 2)
        nn.init.constant_(self.head.bias, -3.0)
        self.register_buffer("usual", torch.zeros(inputs))
        self.register_buffer("relevance", torch.zeros(slots))

    def forward(self, slots: Tensor, efference: Tensor) -> Tensor:
        """From (..., slot, feature) slots and the efference copy of the tick that led to them."""
        good, harm = self._logits(_inputs(slots, efference)).sigmoid().unbind(-1)
        return good - harm

    def _logits(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(nn.functional.silu(self.read(inputs - self.usual)))
        return logits

    def loss(self, slots: Tensor, efference: Tensor, rewards: Tensor) -> Tensor:
        """`rewards` is (batch, HORIZON + 1), from the tick of `slots` on."""
        inputs = _inputs(slots, efference)
        self.usual.lerp_(inputs.mean(0), 0.05)
        outcome = torch.cat([outcomes(side.clamp(0, 1)) for side in (rewards, -rewards)], 1)
        size: Tensor = self.read.weight.norm(dim=0).sum() + self.head.weight.square().sum()
        error = nn.functional.binary_cross_entropy_with_logits(self._logits(inputs), outcome)
        return error + _SPARSITY * size

    def weigh_slots(self, slots: Tensor, efference: Tensor) -> None:
        """A slot is relevant if valence changes when that slot is taken from another moment."""
        swapped = torch.eye(slots.shape[1], dtype=torch.bool)[:, None, :, None]
        altered = self(
            torch.where(swapped, slots.roll(1, 0), slots), efference.expand(len(swapped), -1, -1)
        )
        self.relevance.lerp_((altered - self(slots, efference)).square().mean(1).sqrt(), 0.1)

    def precision(self, lesion: float = 0.0) -> Tensor:
        """Alpha for each slot: its relevance over the mean of those that have any."""
        usual = self.relevance.sum() / (self.relevance > 1e-5).sum().clamp(min=1)
        alpha = ((self.relevance + 1e-9) / (usual + 1e-9)).clamp(*PRECISION_RANGE)
        return alpha + lesion * (1 - alpha)


def _inputs(slots: Tensor, efference: Tensor) -> Tensor:
    """Under the lasso a scale is a prior: how near a thing is to the body is looked to first."""
    seen, felt = slots[..., : NEARNESS.start].flatten(-2), slots[..., SEEN:].sum(-2)
    nearness = (slots[..., NEARNESS] * to_device_of(slots, _NEARNESS_SCALE)).flatten(-2)
    return torch.cat([nearness, 4 * seen, 0.5 * felt, 0.4 * efference], -1)


def outcomes(rewards: Tensor) -> Tensor:
    """What valence should have been on each of (..., tick) ticks but the last HORIZON."""
    weights = DISCOUNT ** torch.arange(HORIZON, device=rewards.device)
    return rewards[..., 1:].unfold(-1, HORIZON, 1) @ (weights / weights.sum())
