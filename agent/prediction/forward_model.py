"""UEMA's forward model: blocks of three attention stages and an MLP over a window of tokens.

Both stages that mix times are causal, so one pass gives a lesson at every tick of the window.
"""

import torch
from torch import Tensor, nn

from uema.agent.networks import Attention, layers, normalised


class ThreeStageBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.across_senses, self.across_time = Attention(width), Attention(width)
        self.across_both, self.mlp = Attention(width), layers(width, 2 * width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        """(batch, tick, sense, width) in and out."""
        batch, ticks, senses, _ = shape = tokens.shape
        past = torch.ones(ticks, ticks, dtype=torch.bool).tril()

        each_tick = normalised(tokens).flatten(0, 1)
        tokens = tokens + self.across_senses(each_tick, each_tick).view(shape)

        each_sense = normalised(tokens).transpose(1, 2).flatten(0, 1)
        mixed = self.across_time(each_sense, each_sense, past)
        tokens = tokens + mixed.unflatten(0, (batch, senses)).transpose(1, 2)

        every = normalised(tokens).flatten(1, 2)
        past = past.repeat_interleave(senses, 0).repeat_interleave(senses, 1)
        tokens = tokens + self.across_both(every, every, past).view(shape)
        transformed: Tensor = tokens + self.mlp(normalised(tokens))
        return transformed


class ForwardModel(nn.Module):
    def __init__(self, senses: int, window: int, width: int, blocks: int) -> None:
        super().__init__()
        self.sense_codes = nn.Parameter(0.3 * torch.randn(senses, width))
        self.time_codes = nn.Parameter(0.3 * torch.randn(window, 1, width))
        self.read_change = nn.Linear(width, width)
        self.blocks = nn.Sequential(*(ThreeStageBlock(width) for _ in range(blocks)))

    def forward(self, tokens: Tensor, usual_change: Tensor) -> Tensor:
        """A token's change is small beside the token, so it is handed in at its own scale too."""
        change = tokens.diff(dim=1, prepend=tokens[:, :1]) / usual_change[:, None]
        change = self.read_change(4 * torch.tanh(change / 4))
        return normalised(self.blocks(tokens + change + self.sense_codes + self.time_codes))
