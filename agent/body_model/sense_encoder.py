"""What every encoder does: it turns one tick of one sense into a token.

Prediction alone would let tokens drop whatever is hard to predict. The guard against that collapse
is a linear decoder, which must get the gist of the readings back from the token, and a
penalty on features that stop varying.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from uema.agent.common.layers import normalised, soft_clip

Senses = Mapping[str, Tensor]

#: Ticks after which old readings begin to be forgotten by the standardisation.
_MEMORY = 20_000
#: A reading that hardly varies is scaled as if it had this share of its kind's variance.
_VARIANCE_FLOOR = 0.1
_LARGEST = 6.0
#: The least standard deviation that each feature of a token should have.
_SPREAD = 0.7


class SenseEncoder(nn.Module):
    """token = layer_norm(network(standardised readings)), of shape (batch, width)."""

    #: The weight of what its tokens lose, beside that of the other senses.
    guarded = 1.0
    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(
        self,
        columns: tuple[str, ...],
        shape: tuple[int, int],
        network: nn.Module,
        width: int,
        gist: int,
    ) -> None:
        """`shape` is that of `table`, and `gist` the width of what the decoder must give."""
        super().__init__()
        self.columns, self.network, self.decoder = columns, network, nn.Linear(width, gist)
        #: What is decoded with a higher gain need take up less of the token.
        self.gains = torch.ones(gist)
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))

    def table(self, senses: Senses) -> Tensor:
        """(batch, receptor, kind) readings. Those of one kind have one unit."""
        return senses[self.columns[0]].flatten(1)[:, None]

    def features(self, senses: Senses) -> Tensor:
        """The network's input: standardised readings, with the wildest held in."""
        floor = _VARIANCE_FLOOR * self.variance.mean(-2, keepdim=True) + 1e-6
        scores = (self.table(senses) - self.mean) * (self.variance + floor).rsqrt()
        return soft_clip(_LARGEST, scores.flatten(1))

    def gist(self, features: Tensor) -> Tensor:
        return features

    def forward(self, features: Tensor) -> Tensor:
        return normalised(self.network(features))

    def guard(self, tokens: Tensor, features: Tensor) -> Tensor:
        """The share of the gist's variance that the tokens lose, and how far they have shrunk."""
        gist = self.gist(features)
        lost: Tensor = (self.decoder(tokens) * self.gains - gist).square().mean()
        narrow = (_SPREAD - (_variance(tokens) + 1e-4).sqrt()).clamp(min=0).square().mean()
        return self.guarded * lost / (_variance(gist).mean() + 1e-3) + 4 * narrow

    def update_statistics(self, senses: Senses) -> None:
        table = self.table(senses)
        self.count = (self.count + len(table)).clamp(max=_MEMORY)
        share, gap = len(table) / self.count, table.mean(0) - self.mean
        self.mean = self.mean + share * gap
        self.variance = self.variance.lerp(_variance(table), share)
        self.variance += share * (1 - share) * gap.square()


def _variance(batch: Tensor) -> Tensor:
    """torch's own is many times slower across a batch."""
    return (batch - batch.mean(0)).square().mean(0)
