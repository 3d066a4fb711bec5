"""The body model at work in the acting mind: a tick's tokens, events, self state and prediction."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from uema.agent.body_model.model import BodyModel, BodyModelCall, BodyModelOutput, Window, Wiring
from uema.agent.body_model.persistent_memory import Events
from uema.agent.body_model.self_state import condition_of
from uema.agent.settings import REPORTED, SEATS


@dataclass(frozen=True)
class Recent:
    """All that the body model carries from one tick to the next."""

    #: (tick, sense, width), of which the last `unbroken` follow each other without sleep or fault.
    tokens: Tensor
    unbroken: int
    events: Events
    retained: Tensor
    #: (sense, width): the tokens that the next tick should bring.
    expected: Tensor

    @staticmethod
    def at_birth(model: BodyModel) -> "Recent":
        events = model.memory.empty()
        tokens = torch.zeros(model.window, len(model.senses), events.tokens.shape[1])
        return Recent(tokens, 0, events, torch.zeros(tokens.shape[2]), tokens[0])

    def elapsed(self, tick: int) -> Tensor:
        return (tick - len(self.tokens) + 1 - self.events.ticks).clamp(min=0).float()


def take_in(
    model: BodyModel,
    recent: Recent,
    senses: dict[str, Tensor],
    tick: int,
    settled: bool,
    wiring: Wiring,
    runner: BodyModelCall | None = None,
) -> tuple[Recent, BodyModelOutput]:
    """`senses` is a batch of one tick. A `runner` works the window in the model's place."""
    token = model.encoders(model.encoders.features(senses))
    recent = slid_on(model, recent, token[0], tick, settled)
    window = Window(
        recent.tokens[None],
        condition_of({name: sense[None] for name, sense in senses.items()}),
        recent.events.tokens[None],
        recent.elapsed(tick)[None],
        recent.retained[None],
        senses.get("specialist_state", torch.zeros(1, SEATS, len(REPORTED)))[None],
    )
    output: BodyModelOutput = (runner or model)(window, wiring)
    return replace(recent, retained=output.retained[0, 0].half().float()), output


def slid_on(model: BodyModel, recent: Recent, token: Tensor, tick: int, settled: bool) -> Recent:
    """The window with this tick's (sense, width) token. What leaves it may become an event."""
    if not settled:
        return replace(recent, tokens=token.repeat(model.window, 1, 1), unbroken=0)
    events = recent.events
    if recent.unbroken >= model.window:
        events = model.memory.admit(events, recent.tokens, tick - model.window)
    tokens = torch.cat([recent.tokens[1:], token[None]])
    return replace(recent, tokens=tokens, unbroken=recent.unbroken + 1, events=events)


def expecting(model: BodyModel, recent: Recent, output: BodyModelOutput, motor: Tensor) -> Recent:
    change = model.heads(output.final[0, 0], output.trends[0, 0], motor)
    return replace(recent, expected=recent.tokens[-1] + change)
