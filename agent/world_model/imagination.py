"""Lets Hopfield memory fill in, along a rollout of T, what T cannot know.

T sees each slot alone. Memory knows how slots go together: that the toy on a tether follows the
leg, or that a raised arm hides the ball. How far it is trusted over T is learned, feature by
feature, from rollouts that were followed by the real thing.
"""

import torch
from torch import Tensor

from uema.agent.common.batches import LEAD_IN
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.saved_state import Carry
from uema.agent.common.stages import STARTS_AT
from uema.agent.world_model.dynamics import Dynamics
from uema.agent.world_model.hopfield import HopfieldMemory
from uema.agent.world_model.scoring import IMAGINATION_TICKS, Windows
from uema.agent.world_model.settings import ImaginationSettings

_KEPT = 0.97


class Imagination(Component):
    """imagined = rollout + lambda * trust * (recalled - rollout), fading in over the first
    ticks."""

    Settings = ImaginationSettings
    starts_at = STARTS_AT["imagination"]
    settings: ImaginationSettings
    #: (slot, feature) running sums of a regression of T's error on memory's suggestion.
    agreement: Tensor
    boldness: Tensor

    def __init__(self, context: Context, dynamics: Dynamics, memory: HopfieldMemory) -> None:
        super().__init__(context)
        self.dynamics, self.memory = dynamics, memory
        slots, features = self.layout.slots, self.layout.width
        self.register_buffer("agreement", torch.zeros(slots, features))
        self.register_buffer("boldness", torch.zeros(slots, features))

    def suggestion(self, rollout: Tensor) -> Tensor:
        """The change to a (batch, tick, slot, feature) rollout that memory would make."""
        moments = rollout.flatten(0, 1)
        recalled = self.memory.each_from_the_rest(moments, self.layout.changeable(moments).all(0))
        say = (torch.arange(1, rollout.shape[1] + 1) / self.settings.fading_ticks).clamp(max=1)
        return say[:, None, None] * (recalled.view_as(rollout) - rollout)

    def trust(self) -> Tensor:
        return (self.agreement / (self.boldness + 1e-3)).clamp(0, 1)

    def complete(self, rollout: Tensor, mixing: float) -> Tensor:
        if not mixing or not len(self.memory):
            return rollout
        return rollout + mixing * self.trust() * self.suggestion(rollout)

    def rollout(
        self, slots: Tensor, carry: Carry, is_self: Tensor, efference: Tensor, mixing: float
    ) -> Tensor:
        """A rollout of T from batched slots, completed by memory as far as `mixing` lets it."""
        return self.complete(self.dynamics.rollout(slots, carry, is_self, efference), mixing)

    def open_loop(self, windows: Windows, is_self: Tensor, mixing: float) -> Tensor:
        return self.complete(self.dynamics.open_loop(windows, is_self), mixing)

    def calibrate(self, lesson: Lesson) -> Metrics:
        ticks = LEAD_IN + 1 + IMAGINATION_TICKS
        slots, efference = lesson.fresh_windows(ticks, 8, "slots", "efference")
        if not len(slots) or not len(self.memory):
            return {}
        windows = Windows(slots, efference, self.layout)
        mixing = float(lesson.fresh["lambda"].nanmean().nan_to_num(1.0))
        bare = self.dynamics.open_loop(windows, lesson.is_self)
        suggestion = self.suggestion(bare)
        error = windows.errors(bare + mixing * self.trust() * suggestion).sum()
        self.learn_trust(suggestion, slots[:, LEAD_IN + 1 :] - bare)
        usual = windows.errors(self.memory.mean.view_as(windows.start[0]))
        baseline = windows.copy_errors().sum((0, 2, 3)).minimum(usual.sum((0, 2, 3))).sum()
        return {"imagination.vs_baseline": (float(error), float(baseline))}

    def learn_trust(self, suggestion: Tensor, missed: Tensor) -> None:
        self.agreement = _KEPT * self.agreement + (suggestion * missed).sum((0, 1))
        self.boldness = _KEPT * self.boldness + suggestion.square().sum((0, 1))
