"""The pieces that the networks of the body model are built from."""

from itertools import pairwise

import torch
from torch import Tensor, nn

HEADS = 4


class Attention(nn.Module):
    def __init__(self, width: int, heads: int = HEADS) -> None:
        super().__init__()
        self.query, self.key_and_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out, self.heads = nn.Linear(width, width), heads

    def forward(self, asking: Tensor, among: Tensor, bias: Tensor | None = None) -> Tensor:
        """(batch, token, width) each. `bias` broadcasts to (batch, head, asking, among)."""
        query = self.query(asking).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        key, value = (
            self.key_and_value(among).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        combined: Tensor = self.out(_attend(query, key, value, bias).transpose(1, 2).flatten(2))
        return combined


class Abreast(nn.Module):
    """One MLP for each row of (..., row, feature), worked in single calls."""

    def __init__(self, rows: int, *widths: int) -> None:
        super().__init__()
        self.weights, self.biases = (
            nn.ParameterList(
                (2 * torch.rand(rows, 1 if bias else a, b) - 1) / a**0.5
                for a, b in pairwise(widths)
            )
            for bias in (False, True)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = inputs.reshape(-1, *inputs.shape[-2:]).transpose(0, 1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = torch.baddbmm(bias, nn.functional.gelu(hidden) if layer else hidden, weight)
        return hidden.transpose(0, 1).reshape(*inputs.shape[:-1], -1)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int = HEADS) -> None:
        super().__init__()
        self.read, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.heads = heads

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        read = self.read(tokens).view(*tokens.shape[:2], 3, self.heads, -1)
        query, key, value = read.permute(2, 0, 3, 1, 4)
        combined: Tensor = self.out(_attend(query, key, value, bias).transpose(1, 2).flatten(2))
        return combined


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    # On a CPU the fused kernel is the slower one for many short sequences.
    if not query.is_cpu or len(query) < 16 or query.shape[-2] > 64:
        return nn.functional.scaled_dot_product_attention(query, key, value, bias)
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    return torch.matmul((scores if bias is None else scores + bias).softmax(-1), value)


def only(readable: Tensor) -> Tensor:
    """The attention bias that hides all but what is `readable`."""
    return torch.where(readable, 0.0, -torch.inf)


def layers(*widths: int) -> nn.Sequential:
    """Linear layers of these widths, with GELU between them."""
    steps = [(nn.Linear(a, b), nn.GELU()) for a, b in pairwise(widths)]
    return nn.Sequential(*[layer for step in steps for layer in step][:-1])


def normalised(tokens: Tensor) -> Tensor:
    return nn.functional.layer_norm(tokens, tokens.shape[-1:])
