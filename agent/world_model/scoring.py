"""Errors of T and of imagination beside their baselines, for exams and for assessment."""

from dataclasses import dataclass

import torch
from torch import Tensor

from uema.agent.knowledge import Knowledge
from uema.agent.world_model.causal_dynamics import INTERVAL_90, LEAD_IN, LEAST_SPREAD, changeable

#: Ticks ahead at which T, and over which imagination, is judged.
DYNAMICS_TICKS, IMAGINATION_TICKS = 4, 20


@dataclass(frozen=True)
class Windows:
    """(window, LEAD_IN + 1 + ticks ahead, ...) of experience. Errors keep all four axes."""

    slots: Tensor
    efference: Tensor

    @property
    def start(self) -> Tensor:
        return self.slots[:, LEAD_IN]

    def errors(self, guess: Tensor) -> Tensor:
        return (guess - self.slots[:, LEAD_IN + 1 :]).square() * changeable(self.slots).all(1, True)

    def copy_errors(self) -> Tensor:
        return self.errors(self.start[:, None])

    def velocity_errors(self) -> Tensor:
        ahead = torch.arange(1, self.slots.shape[1] - LEAD_IN)[:, None, None]
        step = self.start - self.slots[:, LEAD_IN - 1]
        return self.errors(self.start[:, None] + ahead * step[:, None])

    def rollout(
        self, knowledge: Knowledge, mixing: float, commands: Tensor | None = None
    ) -> Tensor:
        """Open loop from the start, under the true efference or that of `commands`."""
        is_self, copies = knowledge.labels.is_self, self.efference if commands is None else commands
        return knowledge.imagine(
            self.start,
            self._causes(knowledge),
            is_self,
            copies[:, LEAD_IN:-1],
            mixing,
        )

    def coverage(self, knowledge: Knowledge, pursuing: bool = False) -> tuple[Tensor, Tensor]:
        """For each slot: outcomes inside T's 90% interval one tick on, and outcomes in all.

        Features that hardly move are left out, since any interval would cover them.
        """
        dynamics, causes = knowledge.dynamics, self._causes(knowledge)
        prediction = dynamics(
            self.start, self.efference[:, LEAD_IN], knowledge.labels.is_self, causes
        )
        outcome = self.slots[:, LEAD_IN + 1]
        moves = (outcome - self.start).square().mean(0).sqrt() > 2 * LEAST_SPREAD
        counted = changeable(self.slots).all(1) & moves
        spread = dynamics.calibrated(prediction, pursuing).sqrt()
        inside = (outcome - prediction.mean).abs() < INTERVAL_90 * spread
        return (inside & counted).sum((0, 2)), counted.sum((0, 2))

    def _causes(self, knowledge: Knowledge) -> Tensor:
        seen = self.slots[:, : LEAD_IN + 1]
        return knowledge.dynamics.causes_after(seen, self.efference, knowledge.labels.is_self)
