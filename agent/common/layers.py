"""The pieces that networks are built from."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.tracing import is_tracing

HEADS = 4
#: A softmax along a last axis that is shorter than a processor's vector is slow.
_VECTOR = 16


class Attention(nn.Module):
    """softmax(Q K^T / sqrt(d) + bias) V, with queries from one set of tokens and the rest from
    another."""

    def __init__(self, width: int, heads: int = HEADS) -> None:
        super().__init__()
        self.query, self.key_and_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out, self.heads = nn.Linear(width, width), heads

    def forward(self, asking: Tensor, among: Tensor, bias: Tensor | None = None) -> Tensor:
        """(batch, token, width) each. `bias` broadcasts to (batch, head, asking, among)."""
        (query,) = _by_head(self.query(asking), 1, self.heads)
        key, value = _by_head(self.key_and_value(among), 2, self.heads)
        combined: Tensor = self.out(_attend(query, key, value, bias))
        return combined


class BatchedMLP(nn.Module):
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
    """softmax(Q K^T / sqrt(d) + bias) V among (batch, token, width) tokens."""

    def __init__(self, width: int, heads: int = HEADS) -> None:
        super().__init__()
        self.read, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.heads = heads

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        query, key, value = _by_head(self.read(tokens), 3, self.heads)
        combined: Tensor = self.out(_attend(query, key, value, bias))
        return combined


def _by_head(read: Tensor, roles: int, heads: int) -> tuple[Tensor, ...]:
    """(batch, head, token, feature) for each role, from (batch, token, all of them)."""
    if is_tracing():
        return read.view(*read.shape[:2], roles * heads, -1).transpose(1, 2).chunk(roles, 1)
    split = read.view(*read.shape[:2], roles, heads, -1).permute(2, 0, 3, 1, 4)
    return (split.contiguous() if _by_hand(read) else split).unbind()


def _by_hand(batch: Tensor) -> bool:
    """On a CPU the fused kernel is the slower one for many short sequences."""
    return batch.is_cpu and len(batch) >= 16


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """(batch, token, width) from (batch, head, token, feature)."""
    if is_tracing():
        # The fused kernel is exported with many guards, each of which is a node.
        scores: Tensor = query @ key.mT * query.shape[-1] ** -0.5
        weights = (scores if bias is None else scores + bias).softmax(-1)
        return weights.matmul(value).transpose(1, 2).flatten(2)
    if not _by_hand(query) or query.shape[-2] > 64:
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias)
        return mixed.transpose(1, 2).flatten(2)
    shape, scale = query.shape, query.shape[-1] ** -0.5
    if bias is None:
        bias = query.new_zeros(1, 1)
    elif bias.ndim > 2:
        bias = bias.expand(*shape[:2], -1, -1).flatten(0, 1)
    query, key, value = (each.flatten(0, 1) for each in (query, key, value))
    if key.shape[1] < _VECTOR:
        weights = torch.baddbmm(bias.mT, key, query.mT, alpha=scale).softmax(1).mT
    else:
        weights = torch.baddbmm(bias, query, key.mT, alpha=scale).softmax(2)
    return weights.bmm(value).view(shape).transpose(1, 2).flatten(2)


def soft_clip(bound: float, values: Tensor) -> Tensor:
    """bound * tanh(values / bound). torch's tanh can be ten times as slow as its sigmoid."""
    if is_tracing():
        return (values / bound).tanh() * bound
    return torch.sigmoid(values * (2 / bound)) * (2 * bound) - bound


def only(readable: Tensor) -> Tensor:
    """The attention bias that hides all but what is `readable`."""
    return torch.where(readable, 0.0, -torch.inf)


def layers(*widths: int) -> nn.Sequential:
    """Linear layers of these widths, with GELU between them."""
    steps = [(nn.Linear(a, b), nn.GELU()) for a, b in pairwise(widths)]
    return nn.Sequential(*[layer for step in steps for layer in step][:-1])


def normalised(tokens: Tensor) -> Tensor:
    return nn.functional.layer_norm(tokens, tokens.shape[-1:])


@contextmanager
def seeded(streams: RandomStreams, part: str, tick: int = 0) -> Iterator[None]:
    """torch's own random numbers come from that stream meanwhile, so any draw is repeatable."""
    generator, before = torch.default_generator, torch.default_generator.get_state()
    generator.manual_seed(streams.number(part, tick))
    try:
        yield
    finally:
        generator.set_state(before)
