"""Whether the eyes are carried as they usually are.

A goal can leave the head wedged against the floor, with the hands out of sight. Babbling in that
posture would only teach that nothing seen answers to commands.
"""

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.common.readings import BodyPlan

#: Radians by which any motor that turns the gaze may lie off its usual place, over a lesson.
ASKEW = 0.2


class UsualPosture(nn.Module):
    """The running mean of each motor's pose, in half ranges, over lessons of babbling."""

    usual: Tensor
    lessons: Tensor

    def __init__(self, plan: BodyPlan) -> None:
        super().__init__()
        self._radians = torch.tensor(np.linalg.norm(plan.gaze_axes, axis=1) * plan.gaze_motors)
        self.register_buffer("usual", torch.zeros(len(plan.motors)))
        self.register_buffer("lessons", torch.zeros(()))

    def update_statistics(self, pose: Tensor) -> None:
        """Take in a lesson of (tick, motor) poses."""
        self.lessons += 1
        self.usual.lerp_(pose.mean(0), 1 / self.lessons)

    def is_askew(self, pose: Tensor) -> bool:
        off = (pose.mean(0) - self.usual).abs() * self._radians
        return bool(self.lessons > 0 and off.max() > ASKEW)
