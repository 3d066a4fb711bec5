"""Tokens of every sense but the leading eye, and the slots' competition for them.

There is a token for each limb's joints and motors, for each limb's skin, for balance and for the
other eye. Each has a linear encoder, learned by Oja's subspace rule. Slot 0 feels the whole
body. The others compete for a half share of each token, which goes to the slot whose look best
predicts it, if any does well enough. So a seen arm and a felt arm become one thing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.common.readings import Array, BodyPlan
from uema.agent.common.running_moments import RunningMoments

#: A body with more limbs than this shares tokens among them.
MOST_LIMBS = 6
PATCHES = 4
#: The share of a token's variance that a slot must explain to win it, and a holder's advantage.
WORTH_BINDING, LOYALTY = 0.17, 0.08
#: Brings each reading to about the size of a slot's seen features.
_SCALES = {"proprioception": (1, 0.03, 0.03), "pose": 0.5, "target": 0.5, "touch": 0.03}


@dataclass(frozen=True)
class Token:
    name: str
    inputs: Array
    width: int


class _Encoder(nn.Module):
    axes: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.moments = RunningMoments(inputs)
        self.register_buffer("axes", torch.linalg.qr(torch.randn(inputs, width)).Q.contiguous())

    def update(self, readings: Tensor, steps: float) -> None:
        self.moments.update(readings)
        covariance = self.moments.covariance
        pulled = self.axes + steps * covariance @ self.axes / (covariance.trace() + 1e-9)
        # The nearest orthonormal axes, so that the code never flips or turns without cause.
        left, _, right = torch.linalg.svd(pulled, full_matrices=False)
        self.axes = left @ right


class FeltTokens(nn.Module):
    holder: Tensor
    lessons: Tensor
    weight: Tensor
    offset: Tensor

    def __init__(self, plan: BodyPlan, slots: int) -> None:
        super().__init__()
        self.plan, self.slots = plan, slots
        self.senses, self.tokens, scale = _layout(plan)
        self.scale = torch.tensor(scale).float()
        self._encoders = [_Encoder(len(token.inputs), token.width) for token in self.tokens]
        self.encoders = nn.ModuleList(self._encoders)
        #: The token that each feature of a slot's felt part comes from.
        self.token_of = torch.tensor([i for i, t in enumerate(self.tokens) for _ in range(t.width)])
        self.width = len(self.token_of)
        self.from_eye = torch.tensor([t.name == "other eye" for t in self.tokens])[self.token_of]
        self.register_buffer("holder", torch.zeros(len(self.tokens), dtype=torch.long))
        self.register_buffer("lessons", torch.zeros(()))
        self.register_buffer("weight", torch.zeros(len(scale), self.width))
        self.register_buffer("offset", torch.zeros(self.width))
        self._gather_weights()

    def flatten(self, senses: dict[str, Tensor]) -> Tensor:
        """(tick, reading): all senses side by side."""
        parts = []
        for name in self.senses:
            sense = senses[name]
            if name == "eye_right":
                sense = nn.functional.adaptive_avg_pool2d(sense.movedim(-1, 1), PATCHES)
            parts.append(sense.flatten(1))
        return torch.cat(parts, 1) * self.scale

    def values(self, readings: Tensor) -> Tensor:
        return readings @ self.weight - self.offset

    def attention(self) -> Tensor:
        """(slot, felt feature) weights, which sum to 1 over the slots."""
        weights = (self.holder[self.token_of] == torch.arange(self.slots)[:, None]) / 2
        weights[0] += 0.5
        return weights

    def update(self, readings: Tensor) -> None:
        self.lessons += 1
        for token, encoder in zip(self.tokens, self._encoders, strict=True):
            # The axes settle quickly, because all that is learned later is written in them.
            encoder.update(readings[:, token.inputs], 0.01 + 400 / float(self.lessons + 1) ** 2)
        self._gather_weights()

    def compete(self, explained: Tensor, variance: Tensor) -> None:
        """Bind by the (slot, felt feature) variance explained, out of (felt feature,) in all."""
        membership = nn.functional.one_hot(self.token_of).float()
        claims = (explained @ membership) / (variance @ membership + 1e-3)
        claims[0] = WORTH_BINDING
        self.holder = (claims + LOYALTY * nn.functional.one_hot(self.holder, self.slots).T).argmax(
            0
        )

    def _gather_weights(self) -> None:
        for number, (token, encoder) in enumerate(zip(self.tokens, self._encoders, strict=True)):
            features = torch.nonzero(self.token_of == number)[:, 0]
            self.weight[torch.from_numpy(token.inputs)[:, None], features] = encoder.axes
            self.offset[features] = encoder.moments.mean @ encoder.axes


def _layout(plan: BodyPlan) -> tuple[list[str], list[Token], Array]:
    """The senses that this body has, their tokens, and the scale of each flattened reading."""
    limbs = {
        "proprioception": np.repeat(plan.joint_limb, 3),
        "pose": plan.motor_limb,
        "target": plan.motor_limb,
        "touch": np.repeat(plan.skin_limb, 3),
    }
    names: dict[str, list[str]] = {
        sense: [f"{'skin' if sense == 'touch' else 'joints'} {limb % MOST_LIMBS}" for limb in of]
        for sense, of in limbs.items()
    }
    names["vestibular"] = ["balance"] * plan.balance_readings
    names["eye_right"] = ["other eye"] * (3 * PATCHES**2 * (plan.eyes > 1))
    scales: dict[str, Any] = {**_SCALES, "vestibular": 0.015, "eye_right": 0.4 / 255}
    scale = np.concatenate([np.resize(scales[sense], len(of)) for sense, of in names.items()])
    flat = np.array([name for of in names.values() for name in of])
    widths = {"joints": 4, "skin": 1, "balance": 2, "other": 2}
    tokens = []
    for name in dict.fromkeys(flat.tolist()):
        inputs = np.flatnonzero(flat == name)
        tokens.append(Token(name, inputs, min(widths[name.split()[0]], len(inputs))))
    return [sense for sense, of in names.items() if of], tokens, scale
