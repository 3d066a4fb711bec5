"""The efference copy: what the motors were told, and where that should have brought them by now.

A command is a change of target, and a joint follows its target a few ticks late. So the copy holds
a trace that follows the target as a joint would, how fast that trace moves, and how far ahead the
target is. It is made of commands alone, and so exists in imagination too.
"""

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.readings import BodyPlan, moved_target

_FOLLOWING = 0.4
#: Radians of gaze that count as one unit.
_GAZE_UNIT = 0.15


class Efference:
    """Its state is (..., 3, motor): target, trace, and a slower trace of that trace."""

    def __init__(self, plan: BodyPlan) -> None:
        self.rest, self.direct_torque = torch.tensor(plan.rest), plan.direct_torque
        turns = np.linalg.norm(plan.gaze_axes, axis=1)
        aims = plan.gaze_motors & (turns > 1e-3)
        self.scale = torch.tensor(np.where(aims, turns / _GAZE_UNIT, 1.5 / plan.roam)).float()
        self.is_gaze = torch.tensor(plan.gaze_motors)
        self.width = 3 * len(plan.motors)

    def at_rest(self) -> Tensor:
        return self.rest.repeat(3, 1)

    def advance(self, state: Tensor, motor: Tensor) -> tuple[Tensor, Tensor]:
        """The (..., width) copy of a tick on which `motor` is sent, and the state after it."""
        target, trace, slower = state.unbind(-2)
        target = moved_target(target, motor, self.direct_torque).clamp(-1, 1)
        copy = torch.stack([trace - self.rest, 2 * (trace - slower), 2 * (target - trace)], -2)
        after = torch.stack(
            [target, trace.lerp(target, _FOLLOWING), slower.lerp(trace, _FOLLOWING)], -2
        )
        return (copy * self.scale).flatten(-2), after

    def along(self, state: Tensor, motors: Tensor) -> Tensor:
        """(batch, tick, width) copies of (batch, tick, motor) outputs, from one state."""
        state, copies = state.expand(len(motors), -1, -1), []
        for motor in motors.unbind(1):
            copy, state = self.advance(state, motor)
            copies.append(copy)
        return torch.stack(copies, 1)

    def split(self, copy: Tensor) -> tuple[Tensor, Tensor]:
        """Where the gaze, and where the limbs, have been told to be by this tick."""
        trace, speed, _ = copy.unflatten(-1, (3, -1)).unbind(-2)
        gaze = torch.cat([trace[..., self.is_gaze], speed[..., self.is_gaze]], -1)
        return gaze, trace[..., ~self.is_gaze]
