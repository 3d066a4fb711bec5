"""The last step of layer 4: from the movement under way to what the motors are sent."""

import math
from typing import Any

import numpy as np

from uema.agent.action.evaluation import Situation
from uema.agent.action.gate import SuppressionGate, withdraw
from uema.agent.action.selection import MotorPlan
from uema.agent.common.babbling import commands_toward
from uema.agent.common.readings import Readings
from uema.agent.common.vocabulary import Mode
from uema.agent.settings import MindSettings


class MotorOutput:
    """motor = (1 - g) * command, where the command follows the plan or withdraws from pain."""

    def __init__(self, gate: SuppressionGate, settings: MindSettings) -> None:
        self.gate, self.settings = gate, settings

    def columns(
        self,
        plan: MotorPlan,
        now: Situation,
        readings: Readings,
        *,
        midpoint: float,
        asleep: bool,
        lesion: float,
    ) -> dict[str, Any]:
        """The gate is half shut at a surprise of `midpoint`, and a `lesion` weakens it."""
        body, context = self.gate.plan, self.settings.sleep_gate if asleep else plan.context_gate
        # Curiosity and avoidance must move the body, so they hold the error gate open.
        midpoint = math.inf if plan.mode >= Mode.CURIOSITY else midpoint
        goal, reflex = plan.goals[0], self.settings.reflex and bool(readings.pain.any())
        if reflex:
            held = readings.target if asleep or context else goal
            goal = withdraw(body, held, readings.pain, now.efference_state[2])
        command = commands_toward(body, goal[None].astype(np.float32), readings.target)[0]
        shut = np.float32(self.gate.forward(now.surprise, midpoint, context, reflex) * (1 - lesion))
        motor = (1 - shut) * command
        return {"command": command, "gate": float(shut), "motor": motor, "reflex": reflex}
