"""UEMA's self state: what condition the body is in, and what timed commands will do to it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uema.agent.common.layers import Attention, layers, normalised, soft_clip
from uema.agent.common.readings import BodyPlan
from uema.agent.settings import REPORTED, SEATS

#: A forecast is made for every fourth tick, up to a second ahead.
STRIDE, FORECAST_TICKS = 4, 20
#: Wear of skin and of motors that counts as one unit.
_SKIN_WEAR, _MOTOR_WEAR = 0.1, 0.02
_MEANS, _PRESENT = 5.0, 0.6


@dataclass(frozen=True)
class Condition:
    """(..., value) each. Wear is 1 - each skin site's precision, then 1 - each capacity."""

    wear: Tensor
    #: The present load on each of them: pressure, and how far a motor is from its target.
    load: Tensor
    target: Tensor


def wear_of(senses: dict[str, Tensor]) -> Tensor:
    return 1 - torch.cat([senses[n] for n in ("skin_precision", "capacity") if n in senses], -1)


def condition_of(senses: dict[str, Tensor]) -> Condition:
    load = (senses["target"] - senses["pose"]).square() * 10
    if "touch" in senses:
        load = torch.cat([senses["touch"][..., 0] / 3, load], -1)
    return Condition(wear_of(senses), soft_clip(1, load), senses["target"])


def _tempered(errors: Tensor) -> Tensor:
    """Squared while small. A jammed limb wears a hundred times as fast as a free one."""
    return 2 * (1 + errors.square()).sqrt() - 2


class SelfState(nn.Module):
    """state = attention over (skin, motors, history, specialists, GRU of the first three), of shape
    (batch, tick, width). From it and timed targets, a second GRU forecasts wear, pain and
    strain."""

    #: The usual change of wear in a second, for skin and for motors.
    usual_change: Tensor

    def __init__(self, plan: BodyPlan, senses: int, width: int) -> None:
        super().__init__()
        self.sites, motors, wide = len(plan.skin_limb), len(plan.motors), 2 * width
        values, knots = self.sites + motors, FORECAST_TICKS // STRIDE
        #: 0 for skin and 1 for a motor.
        self.kind = (torch.arange(values) >= self.sites).long()
        self._unit = torch.tensor([_SKIN_WEAR, _MOTOR_WEAR])[self.kind]
        self._of_kind = (self.kind == torch.arange(2)[:, None]).float()
        self._share = 1 / torch.bincount(self.kind)[self.kind]
        self.skin = layers(2 * self.sites + 1, width, width)
        self.motors = layers(2 * motors, width, width)
        self.history = nn.Linear(senses * width, width)
        self.specialists = nn.Linear(SEATS * len(REPORTED), width)
        self.recurrence = nn.GRU(3 * width, width, batch_first=True)
        self.attention = Attention(width)
        self.readout = nn.Linear(width, senses * width)
        self.present = nn.Linear(width, values)
        self.begin = nn.Linear(width + motors, wide)
        self.commands = layers(3 * motors, wide, wide)
        self.onward = nn.GRUCell(wide, wide)
        self.outcome = layers(wide, wide, 2 * values + 2)
        #: How present wear and load bear on each later tick, for skin and for motors.
        self.carry_over = nn.Parameter(torch.zeros(2, knots, 2))
        self.register_buffer("usual_change", torch.tensor([0.02, 0.001]))
        nn.init.zeros_(self.readout.weight)

    def forward(
        self, condition: Condition, last_main: Tensor, specialists: Tensor, hidden: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The (batch, tick, width) self state, and the recurrent state after each tick.

        `last_main` holds, for each tick, the main model's tokens of the tick before.
        """
        both = torch.stack([condition.wear / self._unit, condition.load], -1)
        # asinh, which torch works out ten times as slowly.
        both = (both + (1 + both.square()).sqrt()).log()
        skin = nn.functional.pad(both[..., : self.sites, :].flatten(-2), (0, 1))
        motors = both[..., self.sites :, :].flatten(-2)
        read = [self.skin(skin), self.motors(motors), self.history(last_main.detach().flatten(-2))]
        inputs = torch.cat(read, -1)
        if inputs.shape[1] == 1:
            # As a graph, the whole GRU would reorder its weights on every tick.
            retained = torch.gru_cell(inputs[:, 0], hidden, *self.recurrence.parameters())[:, None]
        else:
            retained = self.recurrence(inputs, hidden[None])[0]
        reported = self.specialists(specialists.flatten(-2))
        among = normalised(torch.stack([*read, reported, retained], -2)).flatten(0, 1)
        attended = self.attention(among[:, -1:], among).view_as(retained)
        return normalised(retained + attended), retained

    def learned_present(self, state: Tensor) -> Tensor:
        """Wear as the self state has it, apart from what is measured."""
        wear: Tensor = self.present(state) * self._unit
        return wear

    def forecast(
        self, state: Tensor, now: Condition, targets: Tensor, grounded: bool
    ) -> tuple[Tensor, Tensor]:
        """(batch, knot, value) wear, and logits of pain and strain, under (batch, tick, motor)
        targets."""
        path = torch.cat([now.target[:, None], targets], 1)
        moves = path.diff(dim=1).unflatten(1, (-1, STRIDE))
        timed = [2 * targets[:, STRIDE - 1 :: STRIDE], 4 * moves.sum(2), 4 * moves.abs().sum(2)]
        hidden, course = self.begin(torch.cat([state, 2 * now.target], 1)).tanh(), []
        for command in self.commands(torch.cat(timed, -1)).unbind(1):
            course.append(hidden := self.onward(command, hidden))
        outcome = self.outcome(torch.stack(course, 1))
        new, lasting, distress = outcome.split([len(self.kind), len(self.kind), 2], -1)
        start = now.wear if grounded else self.learned_present(state).detach()
        by_wear, by_load = 5 * self.carry_over[:, : len(course)] @ self._of_kind
        rates = new.addcmul(by_wear, (start / self._unit)[:, None])
        rates = rates.addcmul(by_load.add(lasting, alpha=5), now.load[:, None])
        wear = start[:, None].addcmul(rates.cumsum(1), self.usual_change[self.kind] / 5)
        return wear, distress - 4

    def loss(
        self,
        state: Tensor,
        now: Condition,
        targets: Tensor,
        wear: Tensor,
        distress: Tensor,
        grounded: bool,
    ) -> Tensor:
        """`wear` and `distress` (pain and strain) are what was measured at each knot."""
        expected, logits = self.forecast(state, now, targets, grounded)
        unit = self.usual_change[self.kind] if grounded else self._unit
        errors = (expected - wear) / unit
        # Wellness goes by the means, in which errors too small to matter one by one add up.
        means = _MEANS * errors @ (self._of_kind * self._share).T
        forecast = _tempered(errors) @ self._share + 0.2 * _tempered(means).sum(-1)
        present = ((self.learned_present(state) - now.wear) / self._unit).square() @ self._share
        foreboding = nn.functional.binary_cross_entropy_with_logits(logits, distress)
        return 2 * forecast.mean() + _PRESENT * present.mean() + foreboding

    def update_statistics(self, change: Tensor) -> None:
        """Take in (batch, value) changes of wear over a second."""
        sizes = change.new_zeros(2).index_add(0, self.kind, change.square().mean(0) * self._share)
        self.usual_change = self.usual_change.lerp(sizes.sqrt().clamp(min=1e-4), 0.1)
