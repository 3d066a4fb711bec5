"""Valence, the reward that the coming moments are expected to bring, and the precision it gives."""

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.coherence import columns
from uema.agent.coherence.settings import ValenceSettings
from uema.agent.common.batches import REWARD_TICKS, RewardMoments
from uema.agent.common.columns import Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.devices import to_device_of
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.optimiser import with_named_moments
from uema.agent.common.readings import Arrays
from uema.agent.common.slot_layout import NEARNESS
from uema.agent.common.stages import STARTS_AT

_NEARNESS_SCALE = np.array([30, 60], np.float32)


class Valence(Component):
    """valence = good - harm, in [-1, 1]. Each is the discounted mean over the next REWARD_TICKS
    ticks, of the rewards above zero and of those below, as one hidden layer predicts it.

    Pain is rare, so a group lasso makes it choose few inputs instead of recalling each time.
    """

    version = 2
    Settings = ValenceSettings
    starts_at = STARTS_AT["prediction"]
    #: Its error tells how many pains a lesson had, and not how much it has learned.
    paced_by = ()
    settings: ValenceSettings
    usual: Tensor
    #: (slot,): how much valence depends on each slot.
    relevance: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        slots, width = self.layout.slots, context.settings.mind.width // 4
        inputs = slots * NEARNESS.stop + len(self.layout.felt) + context.efference_width
        self.read, self.head = nn.Linear(inputs, width), nn.Linear(width, 2)
        nn.init.constant_(self.head.bias, -3.0)
        self.register_buffer("usual", torch.zeros(inputs))
        self.register_buffer("relevance", torch.zeros(slots))

    def upgrade(self, state: Arrays, version: int) -> Arrays:
        return with_named_moments(state, self, from_end=True)

    def columns(self) -> Columns:
        return columns.VALENCE

    def evaluate(self, lesson: Lesson) -> Metrics:
        valence, rewards = lesson.fresh_windows(REWARD_TICKS + 1, 1, "valence", "reward")
        felt = valence[:, 0].isfinite()
        if felt.sum() < 10:
            return {}
        outcome = self.outcomes(rewards[felt])[:, 0]
        return {"valence.error": (float((outcome - valence[felt, 0]).square().sum()), len(outcome))}

    def update(self, lesson: Lesson) -> Metrics:
        if not (batches := lesson.slot_batches):
            return {}
        with lesson.device.hosting(self.optimiser):
            total, _ = self.fit(self.loss, batches.moments(lesson.device.name), lesson)
        spare = batches.spare_moments()
        self.weigh_slots(spare.slots, spare.efference)
        # It is added to T's loss on the same steps, which T counts.
        return {"learning.loss": (total, 0)}

    def forward(self, slots: Tensor, efference: Tensor) -> Tensor:
        """From (..., slot, feature) slots and the efference copy of the tick that led to them."""
        good, harm = self._logits(self._inputs(slots, efference)).sigmoid().unbind(-1)
        return good - harm

    def _logits(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(nn.functional.silu(self.read(inputs - self.usual)))
        return logits

    def loss(self, moments: RewardMoments) -> Tensor:
        inputs, rewards = self._inputs(moments.slots, moments.efference), moments.rewards
        self.usual.lerp_(inputs.mean(0), 0.05)
        outcome = torch.cat([self.outcomes(side.clamp(0, 1)) for side in (rewards, -rewards)], 1)
        size: Tensor = self.read.weight.norm(dim=0).sum() + self.head.weight.square().sum()
        error = nn.functional.binary_cross_entropy_with_logits(self._logits(inputs), outcome)
        return error + self.settings.sparsity * size

    def weigh_slots(self, slots: Tensor, efference: Tensor) -> None:
        """A slot is relevant if valence changes when that slot is taken from another moment."""
        swapped = torch.eye(slots.shape[1], dtype=torch.bool)[:, None, :, None]
        altered = self(
            torch.where(swapped, slots.roll(1, 0), slots), efference.expand(len(swapped), -1, -1)
        )
        self.relevance.lerp_((altered - self(slots, efference)).square().mean(1).sqrt(), 0.1)

    def precision(self, lesion: Tensor | float = 0.0) -> Tensor:
        """Alpha for each slot: its relevance over the mean of those that have any."""
        usual = self.relevance.sum() / (self.relevance > 1e-5).sum().clamp(min=1)
        alpha = ((self.relevance + 1e-9) / (usual + 1e-9)).clamp(
            self.settings.least_precision, self.settings.most_precision
        )
        return alpha + lesion * (1 - alpha)

    def _inputs(self, slots: Tensor, efference: Tensor) -> Tensor:
        """Under the lasso a scale is a prior: how near a thing is to the body is looked to
        first."""
        seen, felt = (
            slots[..., : NEARNESS.start].flatten(-2),
            slots[..., self.layout.seen :].sum(-2),
        )
        nearness = (slots[..., NEARNESS] * to_device_of(slots, _NEARNESS_SCALE)).flatten(-2)
        return torch.cat([nearness, 4 * seen, 0.5 * felt, 0.4 * efference], -1)

    def outcomes(self, rewards: Tensor) -> Tensor:
        """What valence should have been on each of (..., tick) ticks but the last REWARD_TICKS."""
        weights = self.settings.discount ** torch.arange(REWARD_TICKS, device=rewards.device)
        return rewards[..., 1:].unfold(-1, REWARD_TICKS, 1) @ (weights / weights.sum())
