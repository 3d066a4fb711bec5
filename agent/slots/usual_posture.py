"""Whether the eyes are carried as they usually are.

A goal can leave the head wedged against the floor, with the hands out of sight. Babbling in that
posture would only teach that nothing seen answers to commands. Or it can leave the body on its
side, where every kick rocks the eyes, and would teach that the room does.
"""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.common.readings import BodyPlan

#: Radians by which any motor that turns the gaze may lie off its usual place, over a lesson.
ASKEW = 0.2
#: Radians by which the felt direction of gravity may.
TILTED = 0.5


class UsualPosture(nn.Module):
    """The running mean of each motor's pose, and of acceleration, over lessons of babbling."""

    usual: Tensor
    up: Tensor
    lessons: Tensor

    def __init__(self, plan: BodyPlan) -> None:
        super().__init__()
        self._radians = torch.tensor(np.linalg.norm(plan.gaze_axes, axis=1) * plan.gaze_motors)
        self.register_buffer("usual", torch.zeros(len(plan.motors)))
        self.register_buffer("up", torch.zeros(3))
        self._feels_up = plan.balance_readings == 6
        self.register_buffer("lessons", torch.zeros(()))

    def update_statistics(self, senses: Mapping[str, Tensor], ticks: Tensor) -> None:
        """Take in these ticks of a lesson."""
        self.lessons += 1
        self.usual.lerp_(senses["pose"][ticks].mean(0), 1 / self.lessons)
        if self._feels_up:
            self.up.lerp_(senses["vestibular"][ticks, :3].mean(0), 1 / self.lessons)

    def is_askew(self, senses: Mapping[str, Tensor]) -> bool:
        off = (senses["pose"].mean(0) - self.usual).abs() * self._radians
        up = senses["vestibular"][:, :3].mean(0) if self._feels_up else self.up
        is_tilted = up @ self.up < math.cos(TILTED) * up.norm() * self.up.norm()
        return bool(self.lessons > 0 and (off.max() > ASKEW or is_tilted))
