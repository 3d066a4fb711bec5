"""T, the one forward model that every slot shares (S3Q eq. 1).

T maps a slot, its action and its source embedding to a change and a variance. A self slot's action
is the whole efference copy. A world slot's is the gaze's copy and an inferred cause. No slot sees
another.

Causes and T are refined in turn. The E step reads a cause off the residual of the transition just
seen, as in factor analysis. The M step holds those causes fixed and improves both T and the
effects that causes have. A prediction only ever uses causes from before it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uema.agent.perception.slot_attention import SEEN, SEEN_FEATURES

CAUSES = 4
#: The usual size of a feature's change in one tick, and the least spread that T may claim.
STEP, LEAST_SPREAD = 0.05, 0.002
#: The exponent of beta-NLL (Seitzer et al. 2022).
BETA = 0.5
#: Ticks of a window that only serve to infer causes.
LEAD_IN = 2
#: A normal variable lies within this many spreads of its mean nine times in ten.
INTERVAL_90 = 1.6449
_CAUSE_FADING = 0.6
_HOME = slice(SEEN_FEATURES.index("home_x"), SEEN)


@dataclass(frozen=True)
class Prediction:
    mean: Tensor
    variance: Tensor


def changeable(slots: Tensor) -> Tensor:
    """Which features of (..., slot, feature) stand for something that can change.

    An idle slot's seen part is exactly zero, and so are the tokens that a slot does not hold.
    """
    held = slots != 0
    held[..., :SEEN] = held[..., :SEEN].any(-1, keepdim=True)
    held[..., _HOME] = False
    return held


class SlotDynamics(nn.Module):
    #: (slot,): a factor on each slot's spread that keeps the 90% interval honest on fresh ticks.
    calibration: Tensor

    def __init__(self, slots: int, features: int, is_gaze: Tensor, width: int) -> None:
        super().__init__()
        self.is_gaze = is_gaze.repeat(3)
        self.read_slot = nn.Linear(features + CAUSES, width)
        self.read_gaze = nn.Linear(len(self.is_gaze), width)
        self.read_limbs = nn.Linear(len(self.is_gaze), width, bias=False)
        self.source = nn.Parameter(0.1 * torch.randn(2, width))
        self.hidden = nn.Linear(width, 2 * width)
        self.change = nn.Linear(width, features)
        self.spread = nn.Linear(width, features)
        #: A felt feature mostly follows its limb's commands in a straight line.
        self.felt_change = nn.Linear(len(self.is_gaze), features - SEEN, bias=False)
        self.felt_decay = nn.Parameter(torch.zeros(features - SEEN))
        self.cause_effects = nn.Parameter(0.3 * torch.randn(features, CAUSES))
        for parameter in (*self.change.parameters(), *self.felt_change.parameters()):
            nn.init.zeros_(parameter)
        self.register_buffer("calibration", torch.ones(slots))

    def forward(
        self, slots: Tensor, efference: Tensor, is_self: Tensor, causes: Tensor
    ) -> Prediction:
        """Slots are (..., slot, feature), the copy (..., width) and the labels (..., slot)."""
        own = is_self[..., None].float()
        limbs = self.read_limbs(efference * ~self.is_gaze) + (self.source[1] - self.source[0])
        gaze = self.read_gaze(efference * self.is_gaze) + self.source[0]
        hidden = self.read_slot(torch.cat([4 * slots, causes * (1 - own)], -1))
        hidden = nn.functional.silu(hidden + gaze[..., None, :] + own * limbs[..., None, :])
        value, gate = self.hidden(hidden).chunk(2, -1)
        hidden = hidden + value * nn.functional.silu(gate)
        felt = (
            own * self.felt_change(efference)[..., None, :]
            - 10 * self.felt_decay * slots[..., SEEN:]
        )
        change = STEP * (self.change(hidden) + nn.functional.pad(felt, (SEEN, 0)))
        spread = LEAST_SPREAD + STEP * self.spread(hidden).clamp(-8, 4).sub(1).exp()
        return Prediction(slots + change * changeable(slots), spread**2)

    def calibrated(self, prediction: Prediction) -> Tensor:
        return prediction.variance * self.calibration[:, None] ** 2

    def infer_causes(self, residual: Tensor, before: Tensor) -> Tensor:
        """The E step: the most probable causes of a residual, on top of those that linger."""
        effects = self.cause_effects.detach()
        reading = torch.linalg.solve(effects.T @ effects + 0.3 * torch.eye(CAUSES), effects.T)
        return self.fade(before) + (residual.detach() / STEP).clamp(-6, 6) @ reading.T

    def fade(self, causes: Tensor) -> Tensor:
        return _CAUSE_FADING * causes

    def causes_after(self, slots: Tensor, efference: Tensor, is_self: Tensor) -> Tensor:
        """The causes at the last of (batch, tick, ...) observed ticks."""
        causes = torch.zeros(*slots[:, 0].shape[:-1], CAUSES)
        with torch.no_grad():
            for tick in range(slots.shape[1] - 1):
                expected = self(slots[:, tick], efference[:, tick], is_self, causes).mean
                causes = self.infer_causes(slots[:, tick + 1] - expected, causes)
        return causes

    def loss(self, slots: Tensor, efference: Tensor, is_self: Tensor, precision: Tensor) -> Tensor:
        """The M step, on (batch, tick, ...) windows: beta-NLL one tick on, squared error beyond."""
        causes = self.causes_after(slots[:, : LEAD_IN + 1], efference, is_self)
        weight = changeable(slots).all(1) * precision[:, None]
        imagined, total = slots[:, LEAD_IN], torch.zeros(())
        for tick in range(LEAD_IN, slots.shape[1] - 1):
            prediction = self(imagined, efference[:, tick], is_self, causes)
            imagined, causes = prediction.mean, self.fade(causes)
            residual = (slots[:, tick + 1] - imagined) / STEP
            cost = nn.functional.huber_loss(residual, torch.zeros_like(residual), "none", 3.0)
            if tick == LEAD_IN:
                cost = 2 * beta_nll(residual, prediction.variance / STEP**2)
                inferred = self.infer_causes(STEP * residual, torch.zeros_like(causes))
                missed = residual.detach() - inferred @ self.cause_effects.T
                cost = cost + 0.1 * missed**2 * ~is_self[..., None]
            total = total + (weight * cost).sum()
        return total / weight.sum().clamp(min=1) + 1e-3 * self.cause_effects.square().sum()


def beta_nll(residual: Tensor, variance: Tensor) -> Tensor:
    return 0.5 * (residual**2 / variance + variance.log()) * variance.detach() ** BETA
