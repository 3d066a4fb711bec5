"""A GRU as T. Every slot runs the same cell, and sees a summary of the other slots."""

import torch
from torch import Tensor, nn

from uema.agent.interfaces import Carry, Context, Dynamics, Prediction, Settings, setting

#: A slot's features are about 1 / GAIN in size, and change by about STEP in a tick.
GAIN, STEP = 4.0, 0.05


class GRUSettings(Settings):
    hidden: int = setting(64, "Numbers in each slot's hidden state.", fixed=True, ge=1, le=1024)
    kept: float = setting(0.5, "The share of that state which outlasts a lived tick.", ge=0, le=1)


class GRUDynamics(Dynamics):
    """h' = GRU([slot, efference, is_self], h), and slot' ~ N(slot + change(h'), spread(h')^2).

    Its carry is the (batch, slot, hidden) state h.
    """

    Settings = GRUSettings
    settings: GRUSettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        features, hidden = self.layout.width, self.settings.hidden
        self.read_slot = nn.Linear(features + 1, hidden)
        self.read_others = nn.Linear(hidden, hidden, bias=False)
        self.read_efference = nn.Linear(context.efference_width, hidden)
        self.cell = nn.GRUCell(hidden, hidden)
        self.change = nn.Linear(2 * hidden, features)
        self.log_spread = nn.Linear(2 * hidden, features)
        # So that it starts out by predicting no change.
        nn.init.zeros_(self.change.weight)
        nn.init.zeros_(self.change.bias)

    def initial_carry(self, slots: Tensor) -> Carry:
        return {"hidden": slots.new_zeros(*slots.shape[:2], self.settings.hidden)}

    def predict(
        self, slots: Tensor, efference: Tensor, is_self: Tensor, carry: Carry
    ) -> Prediction:
        inputs = self.read_slot(torch.cat([GAIN * slots, is_self[..., None].float()], -1))
        inputs = inputs + self.read_others(inputs.relu().mean(1, keepdim=True))
        inputs = nn.functional.silu(inputs + self.read_efference(efference)[:, None])
        hidden = self.cell(inputs.flatten(0, 1), carry["hidden"].flatten(0, 1)).view_as(inputs)
        both = torch.cat([hidden, inputs], -1)
        spread = STEP * (self.log_spread(both) - 1).clamp(-4, 3).exp()
        return Prediction(slots + STEP * self.change(both), spread**2, {"hidden": hidden})

    def observe(self, slots: Tensor, observed: Tensor, carry: Carry) -> Carry:
        # T is trained with three ticks of past, and acts with a whole life of it. Fading keeps the
        # two alike.
        return {"hidden": self.settings.kept * carry["hidden"]}
