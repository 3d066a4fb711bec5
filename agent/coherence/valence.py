"""Valence, the reward that the coming moments are expected to bring, and the precision it gives."""

import torch
from torch import Tensor, nn

#: Valence is the mean reward of this many coming ticks, the nearer ones weighing more.
HORIZON, DISCOUNT = 6, 0.8
#: The least and the most that goals can scale a slot's learning by.
PRECISION_RANGE = (0.5, 3.0)


class Valence(nn.Module):
    #: (slot,): how much valence depends on each slot.
    relevance: Tensor

    def __init__(self, slots: int, features: int, efference: int, width: int) -> None:
        super().__init__()
        self.read_slots = nn.Linear(slots * features, width)
        self.read_efference = nn.Linear(efference, width, bias=False)
        self.head = nn.Sequential(
            nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 1)
        )
        self.register_buffer("relevance", torch.zeros(slots))

    def forward(self, slots: Tensor, efference: Tensor) -> Tensor:
        """From (..., slot, feature) slots and the efference copy of the tick that led to them."""
        hidden = self.read_slots(4 * slots.flatten(-2)) + self.read_efference(0.3 * efference)
        valence: Tensor = 0.2 * self.head(hidden)[..., 0]
        return valence

    def loss(self, slots: Tensor, efference: Tensor, outcome: Tensor) -> Tensor:
        return nn.functional.mse_loss(5 * self(slots, efference), 5 * outcome)

    def weigh_slots(self, slots: Tensor, efference: Tensor) -> None:
        """A slot is relevant if valence changes when that slot is taken from another moment."""
        swapped = torch.eye(slots.shape[1], dtype=torch.bool)[:, None, :, None]
        altered = self(torch.where(swapped, slots.roll(1, 0), slots), efference)
        self.relevance.lerp_((altered - self(slots, efference)).square().mean(1).sqrt(), 0.1)

    def precision(self) -> Tensor:
        """Alpha for each slot: its relevance over the mean of those that have any."""
        usual = self.relevance.sum() / (self.relevance > 1e-5).sum().clamp(min=1)
        return ((self.relevance + 1e-9) / (usual + 1e-9)).clamp(*PRECISION_RANGE)


def outcomes(rewards: Tensor) -> Tensor:
    """What valence should have been on each of (..., tick) ticks but the last HORIZON."""
    weights = DISCOUNT ** torch.arange(HORIZON)
    return rewards[..., 1:].unfold(-1, HORIZON, 1) @ (weights / weights.sum())
