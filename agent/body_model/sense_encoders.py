"""The encoder of each sense that a body has. Together they give one token per sense per tick."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uema.agent.body_model.sense_encoder import SenseEncoder, Senses
from uema.agent.body_model.touch_encoder import TouchEncoder
from uema.agent.common.layers import layers
from uema.agent.common.readings import BodyPlan
from uema.agent.senses import added_sense, column_of

#: An eye is averaged down to this many cells a side, and cut into patches of 4 by 4 cells.
RETINA, _PATCH, _PATCH_WIDTH = 16, 4, 16


class VisionEncoder(SenseEncoder):
    """Colour and depth of each eye, as RETINA by RETINA cells in patches that share one layer."""

    guarded = 1.2

    def __init__(self, plan: BodyPlan, width: int) -> None:
        sides = ("left", "right")[: plan.eyes]
        cells = plan.eyes * RETINA**2
        patches = cells // _PATCH**2
        network = nn.Sequential(
            nn.Unflatten(1, (patches, -1)),
            nn.Linear(4 * _PATCH**2, _PATCH_WIDTH),
            nn.GELU(),
            nn.Flatten(),
            layers(patches * _PATCH_WIDTH, 2 * width, width),
        )
        columns = tuple(f"{kind}_{side}" for side in sides for kind in ("eye", "depth"))
        super().__init__(columns, (cells, 4), network, width, 4 * patches)
        pixels = torch.eye(plan.eye_pixels)
        self._pooling = nn.functional.adaptive_avg_pool1d(pixels, RETINA).T / 16

    def table(self, senses: Senses) -> Tensor:
        """Colour and depth, patch by patch."""
        images = [senses[column] for column in self.columns]
        planes = [i.movedim(-1, 1) if i.ndim == 4 else i[:, None] for i in images]
        pooling = self._pooling
        cells = pooling @ torch.cat(planes, 1) @ pooling.T
        across = RETINA // _PATCH
        patches = cells.view(len(cells), -1, 4, across, _PATCH, across, _PATCH)
        return patches.permute(0, 1, 3, 5, 4, 6, 2).reshape(len(cells), -1, 4)

    def gist(self, features: Tensor) -> Tensor:
        return features.view(len(features), -1, _PATCH**2, 4).mean(2).flatten(1)


class BodyPositionEncoder(SenseEncoder):
    """The joints, and the pose of every part."""

    def __init__(self, plan: BodyPlan, width: int) -> None:
        joints, parts = len(plan.joint_limb), len(plan.parts)
        self.joints, self.parts, rows = joints, parts, max(joints, 3 * parts)
        network = _with_shortcut(3 * joints + 9 * parts, width)
        gist = 3 * joints + 9 * parts
        super().__init__(("proprioception", "parts"), (rows, 6), network, width, gist)
        used = torch.arange(rows)[:, None] < torch.tensor([joints] * 3 + [3 * parts] * 3)
        #: The cells of its table that hold a reading.
        self.used = used.flatten().nonzero()[:, 0]
        # Where the parts are matters more than how fast, and how hard, each joint moves.
        self._weights = torch.tensor([1, 0.5, 0.5, 2, 1, 1]).repeat(rows)[self.used]

    def table(self, senses: Senses) -> Tensor:
        joints = senses["proprioception"]
        table = joints.new_zeros(len(joints), self.mean.shape[-2], 6)
        table[:, : self.joints, :3] = joints
        table[:, : 3 * self.parts, 3:] = senses["parts"].unflatten(-1, (3, 3)).mT.flatten(1, 2)
        return table

    def features(self, senses: Senses) -> Tensor:
        return super().features(senses)[:, self.used]

    def gist(self, features: Tensor) -> Tensor:
        return features * self._weights


class MotorEncoder(SenseEncoder):
    """The command that was executed, the pose that it achieved, and how far that falls short."""

    def __init__(self, plan: BodyPlan, width: int) -> None:
        motors, limbs = len(plan.motors), len(plan.limbs)
        network = _with_shortcut(4 * motors, width)
        columns = ("pose", "target", "executed")
        super().__init__(columns, (motors, 4), network, width, 4 * motors + 4 * limbs)
        in_limb = (torch.tensor(plan.motor_limb)[:, None] == torch.arange(limbs)).float()
        self._limb_mean = in_limb / in_limb.sum(0).clamp(min=1)

    def table(self, senses: Senses) -> Tensor:
        pose, lead = senses["pose"], senses["target"] - senses["pose"]
        return torch.stack([pose, lead, senses["executed"], lead.abs()], -1)

    def gist(self, features: Tensor) -> Tensor:
        sizes = features.unflatten(1, (-1, 4)).abs().mT @ self._limb_mean
        return torch.cat([features, 3 * sizes.flatten(1)], 1)


class _Sum(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, features: Tensor) -> Tensor:
        total: Tensor = self.first(features) + self.second(features)
        return total


def _with_shortcut(readings: int, width: int) -> nn.Module:
    return _Sum(nn.Linear(readings, width), layers(readings, 2 * width, width))


def _plain(
    column: str, readings: int, width: int, network: Callable[[int, int], nn.Module] | None = None
) -> SenseEncoder:
    built = (network or _with_shortcut)(readings, width)
    if (shape := tuple(built(torch.zeros(2, readings)).shape)) != (2, width):
        raise ValueError(f"the encoder of {column} gives {shape} for 2 ticks, not {(2, width)}")
    return SenseEncoder((column,), (1, readings), built, width, readings)


class SenseEncoders(nn.Module):
    """From a batch of readings by column to (batch, sense, width) tokens."""

    def __init__(self, plan: BodyPlan, width: int) -> None:
        super().__init__()
        encoders: dict[str, SenseEncoder] = {}
        if plan.eyes:
            encoders["vision"] = VisionEncoder(plan, width)
        if len(plan.skin_limb):
            encoders["touch"] = TouchEncoder(plan, width)
        if len(plan.joint_limb):
            encoders["proprioception"] = BodyPositionEncoder(plan, width)
        if plan.balance_readings:
            encoders["vestibular"] = _plain("vestibular", plan.balance_readings, width)
        encoders["motor"] = MotorEncoder(plan, width)
        for name, readings in plan.added_senses.items():
            column = column_of(name)
            encoders[column] = _plain(column, readings, width, added_sense(name).encoder)
        #: By sense, in the order of their tokens.
        self.by_sense = encoders
        self.encoders = nn.ModuleList(encoders.values())

    def features(self, senses: Senses) -> list[Tensor]:
        return [encoder.features(senses) for encoder in self.by_sense.values()]

    def forward(self, features: list[Tensor]) -> Tensor:
        """(batch, sense, width) tokens."""
        return torch.stack([e(f) for e, f in zip(self.encoders, features, strict=True)], 1)

    def guard(self, tokens: Tensor, features: list[Tensor]) -> Tensor:
        each = zip(self.by_sense.values(), tokens.unbind(1), features, strict=True)
        return torch.stack([encoder.guard(token, given) for encoder, token, given in each]).sum()

    def update_statistics(self, senses: Senses) -> None:
        for encoder in self.by_sense.values():
            encoder.update_statistics(senses)
