"""UEMA's persistent memory: events from before the window, through a GRU, read by attention.

There is a place for each sense and span. A tick that leaves the window takes a place if its token
stood out more than the holder's did, and a holder fades by a factor of e in each span. So short
spans hold what just happened, and long ones what was rare.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uema.agent.common.layers import Attention, soft_clip

#: The tick of a place that holds nothing.
EMPTY = -1
_CLOCKS = (4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0)


@dataclass(frozen=True)
class Events:
    """(place, ...): what is held, its tick, and the log of how far it stood out."""

    tokens: Tensor
    ticks: Tensor
    salience: Tensor


class PersistentMemory(nn.Module):
    """recalled = tanh(attention(tokens, stored + GRU(stored))), where stored is each event's token
    plus codes of its place and age, oldest first."""

    def __init__(self, senses: int, spans: tuple[int, ...], width: int) -> None:
        super().__init__()
        #: The sense and the span of each place.
        self.sense_of = torch.arange(senses).repeat(len(spans))
        self.span_of = torch.tensor(spans).repeat_interleave(senses)
        self._clocks = torch.tensor(_CLOCKS)
        self.place_codes = nn.Parameter(torch.randn(len(self.sense_of), width))
        self.read_elapsed = nn.Linear(len(_CLOCKS), width)
        self.recurrence = nn.GRU(width, width, batch_first=True)
        self.retrieval = Attention(width)

    def empty(self) -> Events:
        places = len(self.sense_of)
        return Events(
            torch.zeros_like(self.place_codes.detach()),
            torch.full((places,), EMPTY),
            torch.full((places,), -100.0),
        )

    def admit(self, held: Events, window: Tensor, tick: Tensor, may: Tensor) -> Events:
        """Offer the oldest of a (tick, sense, width) window, which was sensed on `tick`, if it
        `may`."""
        leaving = window[0, self.sense_of]
        salience = ((leaving - window.mean(0)[self.sense_of]).square().mean(1) + 1e-6).log()
        wins = may & (salience > held.salience - (tick - held.ticks) / self.span_of)
        return Events(
            torch.where(wins[:, None], leaving, held.tokens),
            torch.where(wins, tick, held.ticks),
            torch.where(wins, salience, held.salience),
        )

    def forward(self, asking: Tensor, events: Tensor, elapsed: Tensor) -> Tensor:
        """What to add to (batch, tick, sense, width) tokens.

        `events` is (batch, place, width), and `elapsed` the ticks from each to the window's first.
        """
        ages = self.read_elapsed((-elapsed[..., None] / self._clocks).exp())
        stored = events + self.place_codes + ages
        # A stable sort, of which a graph has none.
        places = torch.arange(elapsed.shape[1], device=elapsed.device)
        oldest_first = (elapsed.long() * len(places) - places).topk(len(places)).indices
        stored = stored[torch.arange(len(stored), device=stored.device)[:, None], oldest_first]
        states = stored + self.recurrence(stored)[0]
        # The bound keeps the readout from growing until it drowns the tokens.
        return soft_clip(1, self.retrieval(asking.flatten(1, 2), states)).view_as(asking)
