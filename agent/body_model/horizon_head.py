"""The forward model's far head: where a planned movement will have brought the body.

Intention needs more than one tick, and in the units of readings, which mean the same at every age.
One network gives the joints' change. A second has learned how the parts' poses go with the joints.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uema.agent.common.layers import layers
from uema.agent.common.readings import BodyPlan

#: The ticks ahead at which a plan's targets are read. The last is the tick that is predicted.
KNOTS = (2, 5, 8)
HORIZON = KNOTS[-1]
#: The usual size of a joint's change, and of a part's position in metres and of its axes.
_CHANGE, _POSE = 0.25, [0.1] * 3 + [1.0] * 6


@dataclass(frozen=True)
class PlanningState:
    """(batch, ...): what the final tokens say, and the readings that a plan starts from."""

    context: Tensor
    angles: Tensor
    parts: Tensor
    target: Tensor
    pose: Tensor

    @staticmethod
    def of(context: Tensor, senses: Mapping[str, Tensor]) -> "PlanningState":
        angles = senses["proprioception"][..., 0]
        return PlanningState(context, angles, senses["parts"], senses["target"], senses["pose"])


class HorizonHead(nn.Module):
    """angles[t + HORIZON] = angles[t] + linear(plan) + MLP(context, angles, plan), and
    poses = body_map(angles). Angles and targets are in half ranges, and positions in metres."""

    def __init__(self, plan: BodyPlan, senses: int, width: int) -> None:
        super().__init__()
        joints, motors = max(len(plan.joint_limb), 1), len(plan.motors)
        planned = (len(KNOTS) + 1) * motors
        self._pose_unit = torch.tensor(_POSE)
        self.read_tokens = nn.Linear(senses * width, width)
        self.direct = nn.Linear(planned, joints)
        self.detour = layers(width + joints + planned, 3 * width, 3 * width, joints)
        self.body_map = layers(joints, 4 * width, 4 * width, 9 * len(plan.parts))
        nn.init.zeros_(self.direct.weight)

    def context(self, final: Tensor) -> Tensor:
        """From (batch, sense, width) final tokens."""
        context: Tensor = self.read_tokens(final.flatten(1))
        return context

    def angles(self, now: PlanningState, targets: Tensor) -> Tensor:
        """(batch, joint) after (batch, knot, motor) targets. `now` may be one for the batch."""
        batch, steps = len(targets), (targets - now.target[:, None]).flatten(1)
        planned = torch.cat([steps, (now.target - now.pose).expand(batch, -1)], 1) / _CHANGE
        context = torch.cat([now.context, 2 * now.angles], 1)
        detour = self.detour(torch.cat([context.expand(batch, -1), planned], 1))
        angles: Tensor = now.angles + _CHANGE * (self.direct(planned) + detour)
        return angles

    def parts(self, angles: Tensor) -> Tensor:
        poses: Tensor = self.body_map(2 * angles).unflatten(-1, (-1, 9)) * self._pose_unit
        return poses

    def forward(self, now: PlanningState, targets: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, plan, ...) joints and (part, 9) poses after (batch, plan, knot, motor) targets.
        The map's error at the present pose is taken off."""
        plans = targets.shape[:2]
        starts = (e[:, None].expand(*plans, *e.shape[1:]).flatten(0, 1) for e in vars(now).values())
        angles = self.angles(PlanningState(*starts), targets.flatten(0, 1)).view(*plans, -1)
        mapped = self.parts(torch.cat([now.angles[:, None], angles], 1))
        return angles, (now.parts - mapped[:, 0])[:, None] + mapped[:, 1:]

    def loss(self, now: PlanningState, targets: Tensor, angles: Tensor) -> Tensor:
        return ((self.angles(now, targets) - angles) / _CHANGE).square().mean()

    def map_loss(self, angles: Tensor, parts: Tensor) -> Tensor:
        return ((self.parts(angles) - parts) / self._pose_unit).square().mean()
