"""The suppression gate (S3Q eq. 3), and the protective reflex that overrides it."""

import math

import numpy as np

from uema.agent.action.settings import GateSettings
from uema.agent.common.component import Component
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.readings import Array, BodyPlan
from uema.agent.common.stages import STARTS_AT

_SHUT_TICKS = 4


class SuppressionGate(Component):
    """motor = (1 - g) * command, with g = max(sigmoid(kappa * (surprise - midpoint)), context).

    The context is sleep, a pause to imagine, or a hesitation. A reflex opens the gate wholly.
    """

    Settings = GateSettings
    starts_at = STARTS_AT["choice"]
    settings: GateSettings

    def forward(self, surprise: float, midpoint: float, context: float, reflex: bool) -> float:
        if reflex:
            return 0.0
        return max(
            (1 + math.tanh(self.settings.steepness * (surprise - midpoint) / 2)) / 2, context
        )

    def evaluate(self, lesson: Lesson) -> Metrics:
        """How fast the body really moves after the gate has been shut, and after it was open."""
        gates, poses = lesson.fresh_windows(_SHUT_TICKS + 1, 1, "gate", "pose")
        speed = (poses[:, -1] - poses[:, -2]).abs().mean(1)
        shut, open_ = (gates[:, :-1] > 0.9).all(1), (gates[:, :-1] < 0.1).all(1)
        if not open_.any():
            return {}
        usual = shut.sum() * speed[open_].mean()
        return {"gate.stillness": (float(speed[shut].sum()), float(usual))}


def withdraw(plan: BodyPlan, goal: Array, pain: Array, lately: Array) -> Array:
    """Send each limb that hurts back the way it came, toward rest."""
    return np.where(pain[plan.motor_limb] > 0, (lately + plan.rest) / 2, goal)
