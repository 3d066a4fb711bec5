"""The suppression gate (S3Q eq. 3), and the protective reflex that overrides it."""

import numpy as np
from scipy.special import expit

from uema.agent.common.readings import Array, BodyPlan

#: Kappa of eq. 3.
STEEPNESS = 6.0


def gate(surprise: float, midpoint: float, context: float, reflex: bool) -> float:
    """g, of which the motors get (1 - g) times the command."""
    if reflex:
        return 0.0
    return max(float(expit(STEEPNESS * (surprise - midpoint))), context)


def withdraw(plan: BodyPlan, goal: Array, pain: Array, lately: Array) -> Array:
    """Send each limb that hurts back the way it came, toward rest."""
    return np.where(pain[plan.motor_limb] > 0, (lately + plan.rest) / 2, goal)
