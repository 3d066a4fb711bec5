"""Incremental slow feature analysis, for each slot (Wiskott and Sejnowski 2002).

The covariances of a slot and of its change from tick to tick are kept as running sums. The slowest
features are their smallest generalised eigenvectors.
"""

import torch
from torch import Tensor

from uema.agent.common.columns import Axis, Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.running_moments import RunningMoments
from uema.agent.common.stages import STARTS_AT
from uema.agent.slots import columns

SLOW_FEATURES = 2
#: White noise of this variance is assumed on every feature, so that a constant is not "slow".
_NOISE = 1e-4


class SlowFeatures(Component):
    """For each slot s, the axes w with the least var(w . change of s) / var(w . s)."""

    starts_at = STARTS_AT["self_labels"]
    #: (slot, feature, SLOW_FEATURES)
    directions: Tensor
    #: Mean squared change per tick of the slowest feature, at unit variance. White noise has 2.
    roughness: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        slots, features = self.layout.slots, self.layout.width
        self.values = RunningMoments(slots, features)
        self.changes = RunningMoments(slots, features)
        self.register_buffer("directions", torch.zeros(slots, features, SLOW_FEATURES))
        self.register_buffer("roughness", torch.full((slots,), 2.0))

    def forward(self, slots: Tensor) -> Tensor:
        """(..., slot, feature) to (..., slot, SLOW_FEATURES)."""
        return ((slots - self.values.mean)[..., None] * self.directions).sum(-2)

    def columns(self) -> Columns:
        return columns.SLOW_FEATURES

    def axes(self) -> dict[str, Axis]:
        return {"slow_feature": SLOW_FEATURES}

    def update(self, lesson: Lesson) -> Metrics:
        if (pairs := lesson.pairs).any():
            self.learn(lesson.fresh["slots"][:-1][pairs], lesson.fresh["slots"][1:][pairs])
        return {}

    def forget(self, slots: list[int], lesson: Lesson) -> None:
        self.values.count[slots] = self.changes.count[slots] = 0

    def learn(self, before: Tensor, after: Tensor) -> None:
        """Learn from (pair, slot, feature) neighbours in time."""
        self.values.update(after.transpose(0, 1))
        self.changes.update((after - before).transpose(0, 1))
        noise = _NOISE * torch.eye(after.shape[-1], dtype=torch.float64)
        whiten = torch.linalg.inv(torch.linalg.cholesky(self.values.covariance + noise))
        change = whiten @ (self.changes.covariance + 2 * noise) @ whiten.mT
        roughness, directions = torch.linalg.eigh(change)
        axes = (whiten.mT @ directions[..., :SLOW_FEATURES]).float()
        self.directions = torch.where(
            (axes * self.directions).sum(1, keepdim=True) < 0, -axes, axes
        )
        self.roughness = roughness[:, 0].float()
