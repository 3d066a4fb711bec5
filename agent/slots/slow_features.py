"""Incremental slow feature analysis, for each slot (Wiskott and Sejnowski 2002).

The covariances of a slot and of its change from tick to tick are kept as running sums. The slowest
features are their smallest generalised eigenvectors.
"""

import torch
from torch import Tensor, nn

from uema.agent.common.running_moments import RunningMoments

SLOW_FEATURES = 2
#: White noise of this variance is assumed on every feature, so that a constant is not "slow".
_NOISE = 1e-4


class SlowFeatures(nn.Module):
    axes: Tensor
    #: Mean squared change per tick of the slowest feature, at unit variance. White noise has 2.
    roughness: Tensor

    def __init__(self, slots: int, features: int) -> None:
        super().__init__()
        self.values = RunningMoments(slots, features)
        self.changes = RunningMoments(slots, features)
        self.register_buffer("axes", torch.zeros(slots, features, SLOW_FEATURES))
        self.register_buffer("roughness", torch.full((slots,), 2.0))

    def forward(self, slots: Tensor) -> Tensor:
        """(..., slot, feature) to (..., slot, SLOW_FEATURES)."""
        return ((slots - self.values.mean)[..., None] * self.axes).sum(-2)

    def forget(self, slots: list[int]) -> None:
        self.values.count[slots] = self.changes.count[slots] = 0

    def update(self, before: Tensor, after: Tensor) -> None:
        """Learn from (pair, slot, feature) neighbours in time."""
        self.values.update(after.transpose(0, 1))
        self.changes.update((after - before).transpose(0, 1))
        noise = _NOISE * torch.eye(after.shape[-1], dtype=torch.float64)
        whiten = torch.linalg.inv(torch.linalg.cholesky(self.values.covariance + noise))
        change = whiten @ (self.changes.covariance + 2 * noise) @ whiten.mT
        roughness, directions = torch.linalg.eigh(change)
        axes = (whiten.mT @ directions[..., :SLOW_FEATURES]).float()
        self.axes = torch.where((axes * self.axes).sum(1, keepdim=True) < 0, -axes, axes)
        self.roughness = roughness[:, 0].float()
