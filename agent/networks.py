"""The pieces that the networks of the body model are built from."""

from itertools import pairwise

from torch import Tensor, nn

HEADS = 4


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key_and_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def forward(self, asking: Tensor, among: Tensor, readable: Tensor | None = None) -> Tensor:
        """(batch, token, width) each. `readable` broadcasts to (batch, head, asking, among)."""
        query = self.query(asking).unflatten(-1, (HEADS, -1)).transpose(1, 2)
        key, value = self.key_and_value(among).unflatten(-1, (2, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, readable)
        combined: Tensor = self.out(mixed.transpose(1, 2).flatten(2))
        return combined


def layers(*widths: int) -> nn.Sequential:
    """Linear layers of these widths, with GELU between them."""
    steps = [(nn.Linear(a, b), nn.GELU()) for a, b in pairwise(widths)]
    return nn.Sequential(*[layer for step in steps for layer in step][:-1])


def normalised(tokens: Tensor) -> Tensor:
    return nn.functional.layer_norm(tokens, tokens.shape[-1:])
