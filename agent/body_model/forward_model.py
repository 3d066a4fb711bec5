"""UEMA's forward model: blocks of three attention stages and an MLP over a window of tokens.

Both stages that mix times are causal, so one pass gives a lesson at every tick of the window.
"""

import torch
from torch import Tensor, nn

from uema.agent.common.layers import SelfAttention, layers, normalised, only, soft_clip


class ThreeStageBlock(nn.Module):
    """x += attention across senses; x += attention across time, for each sense; x += attention
    across both; x += MLP(x). Each reads x through a layer norm."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.across_senses, self.across_time = SelfAttention(width), SelfAttention(width)
        self.across_both, self.mlp = SelfAttention(width), layers(width, 2 * width, width)

    def forward(self, tokens: Tensor, past: Tensor, every_past: Tensor, last: int) -> Tensor:
        """(batch, tick, sense, width) in and out. The biases hide later ticks. Only the `last`
        ticks come out."""
        batch, _, senses, _ = shape = tokens.shape
        tokens = tokens + self.across_senses(normalised(tokens).flatten(0, 1)).view(shape)

        mixed = self.across_time(normalised(tokens).transpose(1, 2).flatten(0, 1), past)
        tokens = tokens + mixed.unflatten(0, (batch, senses)).transpose(1, 2)

        tokens = tokens + self.across_both(normalised(tokens).flatten(1, 2), every_past).view(shape)
        tokens = tokens[:, -last:]
        transformed: Tensor = tokens + self.mlp(normalised(tokens))
        return transformed


class ForwardModel(nn.Module):
    """Mixes a (batch, tick, sense, width) window of tokens into one of the same shape."""

    past: Tensor
    every_past: Tensor

    def __init__(self, senses: int, window: int, width: int, blocks: int) -> None:
        super().__init__()
        self.sense_codes = nn.Parameter(0.3 * torch.randn(senses, width))
        self.time_codes = nn.Parameter(0.3 * torch.randn(window, 1, width))
        self.read_change = nn.Linear(width, width)
        self.blocks = nn.ModuleList(ThreeStageBlock(width) for _ in range(blocks))
        past = only(torch.ones(window, window, dtype=torch.bool).tril())
        every_past = past.repeat_interleave(senses, 0).repeat_interleave(senses, 1)
        self.register_buffer("past", past, persistent=False)
        self.register_buffer("every_past", every_past, persistent=False)

    def forward(self, tokens: Tensor, usual_change: Tensor, last: int = 0) -> Tensor:
        """A token's change is small beside the token, so it is handed in at its own scale too.

        It gives the `last` ticks alone, or all for 0.
        """
        change = tokens.diff(dim=1, prepend=tokens[:, :1]) / usual_change[:, None]
        change = self.read_change(soft_clip(4, change))
        tokens = tokens + change + self.sense_codes + self.time_codes
        for block in self.blocks:
            tokens = block(tokens, self.past, self.every_past, last * (block is self.blocks[-1]))
        return normalised(tokens)
