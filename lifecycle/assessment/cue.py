"""What persistent memory is worth where a cue comes from before the window.

The light flashes red or blue, and a second later dims and repeats that colour. Few lives have seen
this, so two copies of the forward model take the same short course in it, one with its memory and
one without. Both are then scored on signals that were not in the course.
"""

from copy import deepcopy
from functools import partial

import torch
from torch import Tensor

from uema.agent.body_model.acting import at_birth, elapsed, slid_on
from uema.agent.body_model.model import BodyModel
from uema.agent.body_model.prediction_heads import trends_of
from uema.agent.common.devices import Device, move
from uema.agent.common.optimiser import Optimiser
from uema.agent.common.random_streams import RandomStreams
from uema.lifecycle.assessment.episode import Episode, Figures
from uema.lifecycle.assessment.tokens import tokens_of

_BATCH, _LEARNING_RATE = 16, 2e-3
_NAMES = ("tokens.memory_gain", "tokens.memory_gain_overall")


class _Signals:
    def __init__(self, model: BodyModel, episode: Episode, device: Device) -> None:
        self.tokens = tokens_of(model, episode)
        self.motor = torch.stack([episode.motor, episode.executed], -2)
        carry, held = at_birth(model), []
        for tick, token in enumerate(self.tokens):
            carry = slid_on(model, carry, token, torch.tensor(tick), settled=torch.tensor(True))
            held.append((carry["events/tokens"], elapsed(carry, torch.tensor(tick))))
        given = (self.tokens, self.motor, *map(torch.stack, zip(*held, strict=True)))
        self.tokens, self.motor, self.events, self.elapsed = (t.to(device.name) for t in given)

    def loss(self, model: BodyModel, remembers: bool, last: Tensor) -> Tensor:
        return self.errors(model, last, remembers).mean()

    def errors(self, model: BodyModel, last: Tensor, remembers: bool) -> Tensor:
        """(window, tick, sense) for the windows that end on `last`, in units of copying's."""
        ticks = last[:, None] + torch.arange(1 - model.window, 1)
        tokens, usual = self.tokens[ticks], model.heads.usual_change
        final = model.forward_model(tokens, usual)
        if remembers:
            final = final + model.memory(final, self.events[last], self.elapsed[last])
        change = model.heads(final, trends_of(tokens), *self.motor[ticks].unbind(-2))
        errors: Tensor = tokens + change - self.tokens[ticks + 1]
        return errors.square().mean(-1) / usual.square()


def memory_gain(
    model: BodyModel,
    episode: Episode,
    updates: int,
    share: float,
    streams: RandomStreams,
    device: Device,
) -> Figures:
    """`share` is how much of its memory the life has."""
    split, end = 2 * len(episode.motor) // 3, len(episode.motor) - 1
    scored = torch.arange(split + model.window, end)
    answers = torch.tensor(episode.answers)[scored + 1]
    if "vision" not in model.senses or not answers.any():
        return dict.fromkeys(_NAMES)
    signals, results = _Signals(model, episode, device), []
    for remembers in (share > 0, False):
        copy, random = deepcopy(model), streams.stream("signals course")
        move(copy, device.name)
        draws = (random.integers(model.window, split, size=_BATCH) for _ in range(updates))
        Optimiser([copy.forward_model, copy.memory, copy.heads]).descend(
            partial(signals.loss, copy, remembers), map(torch.from_numpy, draws), _LEARNING_RATE
        )
        errors = torch.cat([signals.errors(copy, s, remembers)[:, -1] for s in scored.split(64)])
        seen = errors[:, model.senses.index("vision")].cpu()
        results.append(torch.stack([seen[answers].mean(), seen.mean()]))
    return dict(zip(_NAMES, (1 - results[0] / results[1]).tolist(), strict=True))
