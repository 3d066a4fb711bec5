"""UEMA's networks, joined: encoders, forward model, persistent memory, self state and heads."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uema.agent.body_model.forward_model import ForwardModel
from uema.agent.body_model.horizon_head import HorizonHead
from uema.agent.body_model.persistent_memory import PersistentMemory
from uema.agent.body_model.prediction_heads import PredictionHeads, trends_of
from uema.agent.body_model.self_state import Condition, SelfState
from uema.agent.body_model.sense_encoders import SenseEncoders
from uema.agent.common.devices import CPU
from uema.agent.common.layers import soft_clip
from uema.agent.common.readings import BodyPlan
from uema.agent.settings import LesionSettings, MindSettings, SelfSettings


@dataclass(frozen=True)
class Wiring:
    """How much of memory and self state reaches the final tokens, and how forecasts start."""

    memory: float = 1.0
    self_state: float = 1.0
    grounded: bool = True

    @staticmethod
    def of(settings: SelfSettings, lesions: LesionSettings) -> "Wiring":
        return Wiring(
            1 - lesions.persistent_memory,
            (1 - lesions.self_state) * (settings.self_state == "feed"),
            settings.self_prediction == "grounded_residual",
        )


@dataclass(frozen=True)
class Window:
    """What the body model is given: tokens, the body's condition, and what memory holds."""

    #: (batch, tick, sense, width), and the body's condition on the last ticks of them, or on all.
    tokens: Tensor
    condition: Condition
    #: (batch, place, width) events, and the ticks from each to the window's first.
    events: Tensor
    elapsed: Tensor
    #: The self state's recurrent state before the first tick of `condition`.
    retained: Tensor
    #: (batch, tick, seat, figure): how the specialists are doing, on the ticks of `condition`.
    specialists: Tensor


@dataclass(frozen=True)
class BodyModelOutput:
    """(batch, tick, ...) for the ticks of the window's condition."""

    final: Tensor
    trends: Tensor
    recalled: Tensor
    self_state: Tensor
    retained: Tensor


BodyModelCall = Callable[[Window, Wiring], BodyModelOutput]


class BodyModel(nn.Module):
    """final = mixed + recalled + readout(self state), where mixed = ForwardModel(tokens) and
    recalled = PersistentMemory(mixed, events). All are (batch, tick, sense, width)."""

    def __init__(self, plan: BodyPlan, settings: MindSettings) -> None:
        super().__init__()
        width, self.window = settings.token_width, settings.window
        self.encoders = SenseEncoders(plan, width)
        self.senses = tuple(self.encoders.by_sense)
        senses = len(self.senses)
        self.forward_model = ForwardModel(senses, settings.window, width, settings.blocks)
        self.memory = PersistentMemory(senses, settings.event_spans, width)
        self.self_state = SelfState(plan, senses, width)
        self.heads = PredictionHeads(senses, len(plan.motors), width)
        self.horizon_head = HorizonHead(plan, senses, width)
        self.arithmetic = CPU.arithmetic

    def forward(self, window: Window, wiring: Wiring) -> BodyModelOutput:
        ticks = window.condition.wear.shape[1]
        with self.arithmetic():
            mixed = self.forward_model(window.tokens, self.heads.usual_change, ticks + 1)
        recalled = wiring.memory * self.memory(mixed, window.events, window.elapsed)
        main = mixed + recalled
        last_main = torch.cat([torch.zeros_like(main[:, :1]), main[:, :-1]], 1)
        state, retained = self.self_state(
            window.condition, last_main[:, -ticks:], window.specialists, window.retained
        )
        main = main[:, -ticks:]
        fed = soft_clip(1, self.self_state.readout(state)).view_as(main)
        final = main.add(fed, alpha=wiring.self_state)
        trends = trends_of(window.tokens)[:, -ticks:]
        return BodyModelOutput(final, trends, recalled[:, -ticks:], state, retained)
