"""The built-in T: one network that every slot shares, with inferred causes (S3Q eq. 1).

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

import torch
from torch import Tensor, nn

from uema.agent.common.batches import LEAD_IN, SlotWindows
from uema.agent.common.component import Context
from uema.agent.common.optimiser import with_named_moments
from uema.agent.common.readings import Arrays
from uema.agent.common.saved_state import Carry
from uema.agent.world_model.dynamics import LEAST_SPREAD, STEP, Dynamics, Prediction, rollout_cost
from uema.agent.world_model.settings import CausalSettings


class CausalDynamics(Dynamics):
    """slot' = slot + STEP * f(slot, action, source), where f is a gated MLP.

    Its carry is each slot's `causes`, and what it expected `without_cause`.
    """

    version = 2
    Settings = CausalSettings
    takes_any_slots = True
    settings: CausalSettings
    #: (2, feature): the least and the most of each feature in all that T has been trained on.
    bounds: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        features, felt, width = (
            self.layout.width,
            len(self.layout.felt),
            context.settings.mind.width,
        )
        self.is_gaze = context.is_gaze
        self.read_slot = nn.Linear(features + self.settings.causes, width)
        self.read_gaze = nn.Linear(len(self.is_gaze), width)
        self.read_limbs = nn.Linear(len(self.is_gaze), width, bias=False)
        self.source = nn.Parameter(0.1 * torch.randn(2, width))
        self.hidden = nn.Linear(width, 2 * width)
        self.change = nn.Linear(width, features)
        self.spread = nn.Linear(width, features)
        #: A felt feature mostly follows its limb's commands in a straight line.
        self.felt_change = nn.Linear(len(self.is_gaze), felt, bias=False)
        self.felt_decay = nn.Parameter(torch.zeros(felt))
        self.cause_effects = nn.Parameter(0.3 * torch.randn(features, self.settings.causes))
        for parameter in (*self.change.parameters(), *self.felt_change.parameters()):
            nn.init.zeros_(parameter)
        self.register_buffer("bounds", torch.zeros(2, features))
        self.prepare()

    def upgrade(self, state: Arrays, version: int) -> Arrays:
        return with_named_moments(state, self)

    def initial_carry(self, slots: Tensor) -> Carry:
        causes = slots.new_zeros(*slots.shape[:-1], self.settings.causes)
        return {"causes": causes, "without_cause": torch.zeros_like(slots)}

    def predict(
        self, slots: Tensor, efference: Tensor, is_self: Tensor, carry: Carry
    ) -> Prediction:
        both, causes = slots.expand(2, *slots.shape), carry["causes"]
        mean, hidden = self._step(
            both,
            self.layout.changeable(both).float(),
            torch.stack([causes, torch.zeros_like(causes)]),
            *self._drive(efference, is_self),
        )
        return Prediction(mean[0], self._variance(hidden)[0], carry | {"without_cause": mean[1]})

    def observe(self, slots: Tensor, observed: Tensor, carry: Carry) -> Carry:
        """The E step: the most probable causes of a residual, on top of those that linger."""
        new = self._causes_of((slots - carry["without_cause"]) * observed)
        return carry | {"causes": self._fade(carry["causes"]) + new}

    def rollout(self, slots: Tensor, carry: Carry, is_self: Tensor, efference: Tensor) -> Tensor:
        return self._roll(slots, carry["causes"], is_self, efference)[0]

    def warm_up(self, slots: Tensor, efference: Tensor, is_self: Tensor) -> Carry:
        causes = self._follow(slots, efference, is_self)[0]
        return self.initial_carry(slots[:, 0]) | {"causes": causes}

    def _roll(
        self, slots: Tensor, causes: Tensor, is_self: Tensor, efference: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Those slots, and the hidden layer of the first tick."""
        movable, steps = self.layout.changeable(slots).float(), []
        drives = self._drive(efference.transpose(0, 1), is_self)
        for action, felt in zip(drives[0], drives[1], strict=True):
            slots, hidden = self._step(slots, movable, causes, action, felt, *drives[2:])
            steps.append((slots, hidden))
            causes = self._fade(causes)
        return torch.stack([slots for slots, _ in steps], 1), steps[0][1]

    def _drive(self, efference: Tensor, is_self: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """What does not depend on the slots: the copy's push on the hidden layer and on the felt
        features, their decay, and which slots take causes."""
        own = is_self[..., None].float()
        limbs = self.read_limbs(efference * ~self.is_gaze) + (self.source[1] - self.source[0])
        gaze = self.read_gaze(efference * self.is_gaze) + self.source[0]
        felt, decay = (
            nn.functional.pad(each, (self.layout.seen, 0))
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

    def prepare(self) -> None:
        """The E step's matrix, from a residual to its most probable causes."""
        effects = self.cause_effects.detach()
        prior = 0.3 * torch.eye(self.settings.causes, device=effects.device)
        # Unlike `solve`, this does not wait for a GPU. The prior keeps the matrix invertible.
        self._reading: Tensor = torch.linalg.solve_ex(
            effects.T @ effects + prior, effects.T
        ).result.T.contiguous()

    def _causes_of(self, residual: Tensor) -> Tensor:
        return (residual.detach() / STEP).clamp(-6, 6) @ self._reading

    def _fade(self, causes: Tensor) -> Tensor:
        return self.settings.cause_fading * causes

    @torch.no_grad()
    def _follow(
        self, slots: Tensor, efference: Tensor, is_self: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Those causes, the last residual, and the causes that were read from it alone."""
        self.prepare()
        before = slots[:, :-1]
        none = slots.new_zeros(*before.shape[:-1], self.settings.causes)
        drive = self._drive(efference[:, : before.shape[1]], is_self[..., None, :])
        residuals = (
            slots[:, 1:]
            - self._step(before, self.layout.changeable(before).float(), none, *drive)[0]
        )
        causes, each_tick = none[:, 0], self._causes_of(residuals)
        for new in each_tick.unbind(1):
            causes = self._fade(causes) + new
        return causes, residuals[:, -1], each_tick[:, -1]

    def loss(self, windows: SlotWindows, precision: Tensor) -> Tensor:
        """The M step: the error of a rollout, and what the causes leave unexplained."""
        slots, efference, is_self = windows.slots, windows.efference, windows.is_self
        self.widen(slots)
        causes, missed, explained = self._follow(slots[:, : LEAD_IN + 1], efference, is_self)
        unexplained = (missed / STEP).clamp(-6, 6) - explained @ self.cause_effects.T
        copies = efference[:, LEAD_IN : slots.shape[1] - 1]
        imagined, hidden = self._roll(slots[:, LEAD_IN], causes, is_self, copies)
        cost = 0.1 * unexplained**2 * ~is_self[..., None] + rollout_cost(
            slots[:, LEAD_IN + 1 :], imagined, self._variance(hidden), self.settings.beta
        )
        return self.weighed(cost, slots, precision) + 1e-3 * self.cause_effects.square().sum()
