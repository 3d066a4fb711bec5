"""T, the one forward model that every slot shares (S3Q eq. 1).

T maps a slot, its action and its source embedding to a change and a variance. A self slot's action
is the whole efference copy. A world slot's is the gaze's copy and an inferred cause. No slot sees
another.

Causes and T are refined in turn. The E step reads a cause, as in factor analysis, off what T
without a cause missed in the transition just seen. (Read off T's full residual, causes would feed
on themselves and run away.) The M step holds those causes fixed and improves both T and the effects
that causes have. A prediction only ever uses causes from before it.

The gated unit is quadratic in the slot, so T's own output could feed on itself too. T therefore
reads and predicts each feature only within the range that it has been trained on. A feature that
starts outside that range can only move toward it, so a rollout is bounded from any start.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uema.agent.slots.colour_mixture import HOME, SEEN

CAUSES = 4
#: The usual size of a feature's change in one tick, and the least spread that T may claim.
STEP, LEAST_SPREAD = 0.05, 0.002
#: The exponent of beta-NLL (Seitzer et al. 2022).
BETA = 0.5
#: Ticks of a window that only serve to infer causes.
LEAD_IN = 3
#: A normal variable lies within this many spreads of its mean nine times in ten.
INTERVAL_90 = 1.6449
_CAUSE_FADING = 0.5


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
    held[..., HOME] = False
    return held


class CausalDynamics(nn.Module):
    #: (2, slot): a factor on each slot's spread that keeps the 90% interval honest on fresh ticks,
    #: while babbling and in pursuit of a goal.
    calibration: Tensor
    #: (2, feature): the least and the most of each feature in all that T has been trained on.
    bounds: Tensor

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
        self.register_buffer("calibration", torch.ones(2, slots))
        self.register_buffer("bounds", torch.zeros(2, features))

    def forward(
        self, slots: Tensor, efference: Tensor, is_self: Tensor, causes: Tensor
    ) -> Prediction:
        """Slots are (..., slot, feature), the copy (..., width) and the labels (..., slot)."""
        movable = changeable(slots).float()
        mean, hidden = self._step(slots, movable, causes, *self._drive(efference, is_self))
        return Prediction(mean, self._variance(hidden))

    def roll_on(self, slots: Tensor, causes: Tensor, is_self: Tensor, efference: Tensor) -> Tensor:
        """The (batch, tick, slot, feature) slots that follow, under (batch, tick, ...) copies."""
        return self._roll(slots, causes, is_self, efference)[0]

    def _roll(
        self, slots: Tensor, causes: Tensor, is_self: Tensor, efference: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Those slots, and the hidden layer of the first tick."""
        movable, steps = changeable(slots).float(), []
        drives = self._drive(efference.transpose(0, 1), is_self)
        for action, felt in zip(drives[0], drives[1], strict=True):
            slots, hidden = self._step(slots, movable, causes, action, felt, *drives[2:])
            steps.append((slots, hidden))
            causes = self.fade(causes)
        return torch.stack([slots for slots, _ in steps], 1), steps[0][1]

    def _drive(self, efference: Tensor, is_self: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """What does not depend on the slots: the copy's push on the hidden layer and on the felt
        features, their decay, and which slots take causes."""
        own = is_self[..., None].float()
        limbs = self.read_limbs(efference * ~self.is_gaze) + (self.source[1] - self.source[0])
        gaze = self.read_gaze(efference * self.is_gaze) + self.source[0]
        felt, decay = (
            nn.functional.pad(each, (SEEN, 0))
            for each in (self.felt_change(efference), -10 * self.felt_decay)
        )
        action = gaze[..., None, :].addcmul(own, limbs[..., None, :])
        return action, own * felt[..., None, :], decay, 1 - own

    def _step(
        self, slots: Tensor, movable: Tensor, causes: Tensor, *drive: Tensor
    ) -> tuple[Tensor, Tensor]:
        action, felt, decay, world = drive
        low, high = self.bounds
        held = slots.clamp(low, high)
        hidden = self.read_slot(torch.cat([4 * held, causes * world], -1))
        hidden = nn.functional.silu(hidden + action)
        value, gate = self.hidden(hidden).chunk(2, -1)
        hidden = hidden.addcmul(value, nn.functional.silu(gate))
        change = self.change(hidden) + felt.addcmul(decay, held)
        return held.addcmul(change, movable, value=STEP).clamp(low, high) + (slots - held), hidden

    @torch.no_grad()
    def widen(self, slots: Tensor) -> None:
        """Stretch the bounds to hold these (..., slot, feature) slots."""
        seen = torch.cat([slots.flatten(0, -2), self.bounds])
        self.bounds = torch.stack([seen.amin(0), seen.amax(0)])

    def _variance(self, hidden: Tensor) -> Tensor:
        spread: Tensor = LEAST_SPREAD + STEP * self.spread(hidden).clamp(-8, 4).sub(1).exp()
        return spread**2

    def calibrated(self, prediction: Prediction, pursuing: bool) -> Tensor:
        return prediction.variance * self.calibration[int(pursuing), :, None] ** 2

    def infer_causes(self, residual: Tensor, before: Tensor) -> Tensor:
        """The E step: the most probable causes of a residual, on top of those that linger."""
        return self.fade(before) + self._causes_of(residual)

    def _causes_of(self, residual: Tensor) -> Tensor:
        effects = self.cause_effects.detach()
        prior = 0.3 * torch.eye(CAUSES, device=effects.device)
        reading: Tensor = torch.linalg.solve(effects.T @ effects + prior, effects.T)
        return (residual.detach() / STEP).clamp(-6, 6) @ reading.T

    def fade(self, causes: Tensor) -> Tensor:
        return _CAUSE_FADING * causes

    def causes_after(self, slots: Tensor, efference: Tensor, is_self: Tensor) -> Tensor:
        """The causes at the last of (batch, tick, ...) observed ticks."""
        return self._follow(slots, efference, is_self)[0]

    @torch.no_grad()
    def _follow(
        self, slots: Tensor, efference: Tensor, is_self: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Those causes, the last residual, and the causes that were read from it alone."""
        before = slots[:, :-1]
        none = slots.new_zeros(*before.shape[:-1], CAUSES)
        drive = self._drive(efference[:, : before.shape[1]], is_self[..., None, :])
        residuals = slots[:, 1:] - self._step(before, changeable(before).float(), none, *drive)[0]
        causes, each_tick = none[:, 0], self._causes_of(residuals)
        for new in each_tick.unbind(1):
            causes = self.fade(causes) + new
        return causes, residuals[:, -1], each_tick[:, -1]

    def loss(self, slots: Tensor, efference: Tensor, is_self: Tensor, precision: Tensor) -> Tensor:
        """The M step, on (batch, tick, ...) windows: beta-NLL one tick on, Huber error beyond."""
        self.widen(slots)
        causes, missed, explained = self._follow(slots[:, : LEAD_IN + 1], efference, is_self)
        unexplained = (missed / STEP).clamp(-6, 6) - explained @ self.cause_effects.T
        copies = efference[:, LEAD_IN : slots.shape[1] - 1]
        imagined, hidden = self._roll(slots[:, LEAD_IN], causes, is_self, copies)
        residuals = (slots[:, LEAD_IN + 1 :] - imagined) / STEP
        first, later = residuals.split([1, residuals.shape[1] - 1], 1)
        cost = (
            0.1 * unexplained**2 * ~is_self[..., None]
            + 2 * beta_nll(first[:, 0], self._variance(hidden) / STEP**2)
            + nn.functional.huber_loss(later, torch.zeros_like(later), "none", 3.0).sum(1)
        )
        weight = changeable(slots).all(1) * precision[:, None]
        mean_cost: Tensor = (weight * cost).sum() / weight.sum().clamp(min=1)
        return mean_cost + 1e-3 * self.cause_effects.square().sum()


def beta_nll(residual: Tensor, variance: Tensor) -> Tensor:
    return 0.5 * (residual**2 / variance + variance.log()) * variance.detach() ** BETA
