"""Curiosity by random network distillation (Burda et al. 2019).

A small network learns to give the same answer as a fixed random one. It succeeds on slots like
those that it has replayed, so its error tells how unfamiliar a moment is.
"""

import torch
from torch import Tensor, nn

from uema.agent.interfaces import (
    Carry,
    Context,
    Drive,
    DriveSettings,
    Lesson,
    Metrics,
    Percept,
    ReplaySpec,
    setting,
)

#: Brings the slots' departures from their mean to about 1.
GAIN = 10.0


class CuriositySettings(DriveSettings):
    hidden: int = setting(128, "Width of both networks.", fixed=True, ge=1, le=1024)
    outputs: int = setting(16, "Numbers that each gives.", fixed=True, ge=2, le=256)
    updates: int = setting(20, "Gradient steps in each lesson.", ge=0, le=1000)
    batch: int = setting(64, "Moments in each step.", ge=1, le=1024)


class Curiosity(Drive):
    """reward = min(1, mean((predictor(slots) - target(slots))^2)), and 0 unless settled.

    The target's outputs have a variance of 1, so the reward starts near 1.
    """

    Settings = CuriositySettings
    settings: CuriositySettings
    replay = ReplaySpec(("slots",), ticks=4, count=64)
    #: (slot, feature): the running mean of the slots.
    centre: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        inputs = self.layout.slots * self.layout.width
        hidden, outputs = self.settings.hidden, self.settings.outputs
        self.predictor = nn.Sequential(
            nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs)
        )
        # Buffers are stored with the life, and never trained.
        self.register_buffer("target_in", torch.randn(inputs, hidden))
        self.register_buffer("target_out", torch.randn(hidden, outputs))
        self.register_buffer("centre", torch.zeros(self.layout.slots, self.layout.width))

    def answers(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The predictor's and the target's (..., output) for (..., slot, feature) slots."""
        inputs = GAIN * (slots - self.centre).flatten(-2)
        target = (inputs @ self.target_in).tanh() @ self.target_out
        return self.predictor(inputs), nn.functional.layer_norm(target, target.shape[-1:])

    def error(self, slots: Tensor) -> Tensor:
        return nn.functional.mse_loss(*self.answers(slots))

    def reward(self, percept: Percept, carry: Carry) -> float:
        return min(float(self.error(percept.slots)), 1.0) if percept.settled else 0.0

    def evaluate(self, lesson: Lesson) -> Metrics:
        """`vs_mean` is under 1 if it beats the best constant answer for these very ticks."""
        slots = lesson.fresh["slots"][lesson.usable]
        if len(slots) < 2:
            return {}
        guess, target = self.answers(slots)
        errors = (float((each - target).square().sum()) for each in (guess, target.mean(0)))
        return {"vs_mean": (next(errors), next(errors))}

    def update(self, lesson: Lesson) -> Metrics:
        if not (replayed := lesson.replayed(self.name)):
            return {}
        slots = replayed["slots"].flatten(0, 1)
        self.centre.lerp_(slots.mean(0), 0.05 if self.centre.any() else 1.0)
        draws = torch.randint(len(slots), (self.settings.updates, self.settings.batch))
        return {"loss": self.fit(self.error, slots[draws], lesson)}
