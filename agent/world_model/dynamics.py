"""The seam of T, the forward model of slots (S3Q eq. 1)."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from uema.agent.common.batches import LEAD_IN, SlotWindows
from uema.agent.common.columns import Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.saved_state import Carry
from uema.agent.common.stages import STARTS_AT
from uema.agent.world_model import columns
from uema.agent.world_model.scoring import DYNAMICS_TICKS, Windows

#: The usual size of a feature's change in one tick, and the least spread that T may claim.
STEP, LEAST_SPREAD = 0.05, 0.002
#: A normal variable lies within this many spreads of its mean nine times in ten.
INTERVAL_90 = 1.6449
#: No feature of a rollout grows beyond this, or beyond its size at the start.
_LARGEST_FEATURE = 8.0


@dataclass(frozen=True)
class Prediction:
    """The next tick's (batch, slot, feature) slots as independent Gaussians, and the next carry."""

    mean: Tensor
    variance: Tensor
    carry: Carry


class Dynamics(Component):
    """slots[t + 1] ~ N(T(slots[t], efference[t], is_self, carry), variance).

    Write `predict`. Training, rollouts and the calibration of the variance then follow from it.
    Slots are (batch, slot, feature), the efference copy (batch, efference feature) and the labels
    (batch, slot). Each tensor of a carry begins with (batch, ...).
    """

    starts_at = STARTS_AT["prediction"]
    paced_by = ("dynamics.vs_copy",)
    #: Whether it can be given any subset of the slots, so that training can leave idle ones out.
    takes_any_slots = False
    #: The share of the lesson's learning rate that it takes.
    pace = 1.0
    #: (2, slot): a factor on each slot's spread that keeps the 90% interval honest on fresh ticks,
    #: while babbling and in pursuit of a goal.
    calibration: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.register_buffer("calibration", torch.ones(2, self.layout.slots))

    def initial_carry(self, slots: Tensor) -> Carry:
        """The carry with no past, for slots of this shape and device."""
        return {}

    def predict(
        self, slots: Tensor, efference: Tensor, is_self: Tensor, carry: Carry
    ) -> Prediction:
        raise NotImplementedError(f"the dynamics model {self.name!r} has no `predict`")

    def observe(self, slots: Tensor, observed: Tensor, carry: Carry) -> Carry:
        """The carry of the last prediction, once these slots have come. Only their `observed`
        features were really sensed."""
        return carry

    def forward(
        self, slots: Tensor, efference: Tensor, is_self: Tensor, carry: Carry
    ) -> Prediction:
        """`predict`, with the features that cannot change left as they are."""
        guess = self.predict(slots, efference, is_self.expand(slots.shape[:2]), carry)
        if not guess.mean.shape == guess.variance.shape == slots.shape:
            shapes = (*guess.mean.shape,), (*guess.variance.shape,)
            raise ValueError(f"{self.name!r} predicted shapes {shapes}, not {(*slots.shape,)}")
        mean = torch.where(self.layout.changeable(slots), guess.mean, slots)
        return Prediction(mean, guess.variance.clamp(min=LEAST_SPREAD**2), guess.carry)

    def warm_up(self, slots: Tensor, efference: Tensor, is_self: Tensor) -> Carry:
        """The carry at the last of (batch, tick, ...) observed ticks."""
        carry = self.initial_carry(slots[:, 0])
        for tick, following in enumerate(slots.unbind(1)[1:]):
            carry = self(slots[:, tick], efference[:, tick], is_self, carry).carry
            carry = self.observe(following, self.layout.changeable(following), carry)
        return carry

    def rollout(self, slots: Tensor, carry: Carry, is_self: Tensor, efference: Tensor) -> Tensor:
        """The (batch, tick, slot, feature) slots that follow, under (batch, tick, ...) copies."""
        return self._unroll(slots, carry, is_self, efference)[0]

    def _unroll(
        self, slots: Tensor, carry: Carry, is_self: Tensor, efference: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Those slots, and the variance of the first tick."""
        limit, means, variances = slots.detach().abs().clamp(min=_LARGEST_FEATURE), [], []
        for copy in efference.unbind(1):
            guess = self(slots, copy, is_self, carry)
            slots, carry = guess.mean.clamp(-limit, limit), guess.carry
            means.append(slots)
            variances.append(guess.variance)
        return torch.stack(means, 1), variances[0]

    def loss(self, windows: SlotWindows, precision: Tensor) -> Tensor:
        """Beta-NLL one tick on and Huber error beyond, weighed by each (slot,)'s precision."""
        slots, efference, is_self = windows.slots, windows.efference, windows.is_self
        carry = self.warm_up(slots[:, : LEAD_IN + 1], efference, is_self)
        imagined = self._unroll(slots[:, LEAD_IN], carry, is_self, efference[:, LEAD_IN:-1])
        return self.weighed(rollout_cost(slots[:, LEAD_IN + 1 :], *imagined), slots, precision)

    def weighed(self, cost: Tensor, slots: Tensor, precision: Tensor) -> Tensor:
        """The mean of a (window, slot, feature) cost over the features that can change."""
        weight = self.layout.changeable(slots).all(1) * precision[:, None]
        return (weight * cost).sum() / weight.sum().clamp(min=1)

    def update(self, lesson: Lesson) -> Metrics:
        if not (batches := lesson.slot_batches):
            return {}
        used = self.layout.changeable(batches.sequences["slots"][:, -1]).any(-1).any(0)
        used |= not self.takes_any_slots
        device = lesson.device.name
        loss = partial(self.loss, precision=lesson.precision[used].to(device))
        with lesson.device.hosting(self.optimiser):
            return {
                "learning.loss": self.fit(loss, batches.windows(device, used), lesson, self.pace)
            }

    def columns(self) -> Columns:
        return columns.DYNAMICS

    def calibrated(self, prediction: Prediction, pursuing: Tensor | bool) -> Tensor:
        babbled, pursued = self.calibration
        factor = torch.where(torch.as_tensor(pursuing), pursued, babbled)
        return prediction.variance * factor[:, None] ** 2

    def open_loop(
        self, windows: Windows, is_self: Tensor, commands: Tensor | None = None
    ) -> Tensor:
        """A rollout from each window's start, under its true efference or that of `commands`."""
        copies = windows.efference if commands is None else commands
        carry = self.warm_up(windows.slots[:, : LEAD_IN + 1], windows.efference, is_self)
        return self.rollout(windows.start, carry, is_self, copies[:, LEAD_IN:-1])

    def coverage(
        self, windows: Windows, is_self: Tensor, pursuing: bool = False
    ) -> tuple[Tensor, Tensor]:
        """For each slot: outcomes inside the 90% interval one tick on, and outcomes in all.

        Features that hardly move are left out, since any interval would cover them.
        """
        carry = self.warm_up(windows.slots[:, : LEAD_IN + 1], windows.efference, is_self)
        prediction = self(windows.start, windows.efference[:, LEAD_IN], is_self, carry)
        outcome = windows.slots[:, LEAD_IN + 1]
        moves = (outcome - windows.start).square().mean(0).sqrt() > 2 * LEAST_SPREAD
        counted = self.layout.changeable(windows.slots).all(1) & moves
        spread = self.calibrated(prediction, pursuing).sqrt()
        inside = (outcome - prediction.mean).abs() < INTERVAL_90 * spread
        return (inside & counted).sum((0, 2)), counted.sum((0, 2))

    def calibrate(self, lesson: Lesson) -> Metrics:
        slots, efference = lesson.fresh_windows(
            LEAD_IN + 1 + DYNAMICS_TICKS, 1, "slots", "efference"
        )
        if len(slots) < 10:
            return {}
        windows = Windows(slots, efference, self.layout)
        error = windows.errors(self.open_loop(windows, lesson.is_self))[:, -1].sum()
        inside, counted = self.coverage(windows, lesson.is_self, lesson.pursuing)
        shortfall = (0.9 * counted - inside) / (counted + 50)
        self.calibration[int(lesson.pursuing)].mul_(shortfall.clamp(-0.1, 0.1).exp()).clamp_(0.3, 3)
        return {
            "dynamics.vs_copy": (float(error), float(windows.copy_errors()[:, -1].sum())),
            "dynamics.coverage": (float(inside.sum()), float(counted.sum())),
        }


def rollout_cost(lived: Tensor, imagined: Tensor, variance: Tensor, beta: float = 0.5) -> Tensor:
    """(window, slot, feature), from (window, tick, ...) slots and the first tick's variance."""
    first, later = ((lived - imagined) / STEP).split([1, lived.shape[1] - 1], 1)
    near = 2 * beta_nll(first[:, 0], variance / STEP**2, beta)
    return near + nn.functional.huber_loss(later, torch.zeros_like(later), "none", 3.0).sum(1)


def beta_nll(residual: Tensor, variance: Tensor, beta: float) -> Tensor:
    """Seitzer et al. 2022."""
    return 0.5 * (residual**2 / variance + variance.log()) * variance.detach() ** beta
