"""The body model at work in the acting mind: a tick's tokens, events, self state and prediction.

Its carry holds the window of (tick, sense, width) `tokens`, of which the last `unbroken` follow
each other without sleep or fault; persistent memory's `events/`; the self state's `retained`
vector; and the (sense, width) tokens that are `expected` of the next tick.
"""

import torch
from torch import Tensor

from uema.agent.body_model.model import BodyModel, BodyModelCall, BodyModelOutput, Window, Wiring
from uema.agent.body_model.persistent_memory import Events
from uema.agent.body_model.self_state import condition_of
from uema.agent.common.saved_state import Carry


def at_birth(model: BodyModel) -> Carry:
    events = model.memory.empty()
    tokens = torch.zeros(model.window, len(model.senses), events.tokens.shape[1])
    own = {"unbroken": torch.tensor(0), "retained": torch.zeros(tokens.shape[2])}
    return {"tokens": tokens, "expected": tokens[0], **own, **_named(events)}


def elapsed(carry: Carry, tick: Tensor) -> Tensor:
    """The ticks from each event to the window's first."""
    return (tick - len(carry["tokens"]) + 1 - carry["events/ticks"]).clamp(min=0).float()


def slid_on(model: BodyModel, carry: Carry, token: Tensor, tick: Tensor, settled: Tensor) -> Carry:
    """The window with this tick's (sense, width) token. What leaves it may become an event."""
    window, unbroken = carry["tokens"], carry["unbroken"]
    held = Events(carry["events/tokens"], carry["events/ticks"], carry["events/salience"])
    events = model.memory.admit(
        held, window, tick - model.window, settled & (unbroken >= model.window)
    )
    tokens = torch.where(settled, torch.cat([window[1:], token[None]]), token)
    return carry | _named(events) | {"tokens": tokens, "unbroken": (unbroken + 1) * settled}


def step(
    model: BodyModel,
    runner: BodyModelCall | None,
    senses: dict[str, Tensor],
    before: Carry,
    tick: Tensor,
    settled: Tensor,
    wiring: Wiring,
) -> tuple[Carry, dict[str, Tensor], dict[str, Tensor]]:
    """From one tick of readings and the specialists' state: the next carry, the columns, and the
    model's output. A `runner` works the window in the model's place."""
    senses = {name: sense[None] for name, sense in senses.items()}
    token = model.encoders(model.encoders.features(senses))[0]
    carry = slid_on(model, before, token, tick, settled)
    window = Window(
        carry["tokens"][None],
        condition_of({name: sense[None] for name, sense in senses.items()}),
        carry["events/tokens"][None],
        elapsed(carry, tick)[None],
        carry["retained"][None],
        senses["specialist_state"][None],
    )
    output: BodyModelOutput = (runner or model)(window, wiring)
    carry["retained"] = output.retained[0, 0].half().float()
    wear, sites = model.self_state.learned_present(output.self_state[0, 0]), model.self_state.sites
    errors = (token - torch.stack([before["expected"], before["tokens"][-1]])).square().mean(2)
    errors = torch.where(settled, errors, torch.nan)
    columns = {
        "tokens": token,
        "body_context": model.horizon_head.context(output.final[:, 0])[0],
        "learned_present": 1 - torch.stack([wear[:sites].sum() / sites, wear[sites:].mean()]),
        "token_error": errors[0],
        "token_change": errors[1],
    }
    kept = ("final", "trends", "recalled", "self_state")
    return carry, columns, {name: getattr(output, name)[0, 0] for name in kept}


def _named(events: Events) -> Carry:
    return {
        "events/tokens": events.tokens,
        "events/ticks": events.ticks,
        "events/salience": events.salience,
    }
