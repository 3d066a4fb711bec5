"""Mean and covariance of a stream, with a long but bounded memory."""

import torch
from torch import Tensor, nn

#: Samples after which the old begin to be forgotten.
MEMORY = 8000


class RunningMoments(nn.Module):
    """Leading axes of `shape` are independent streams; the last is the feature."""

    count: Tensor
    mean: Tensor
    covariance: Tensor

    def __init__(self, *shape: int, memory: int = MEMORY) -> None:
        super().__init__()
        self.memory = memory
        self.register_buffer("count", torch.zeros(shape[:-1]))
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("covariance", torch.zeros(*shape, shape[-1]))

    def update(self, samples: Tensor) -> None:
        """Take in (..., sample, feature)."""
        added = samples.shape[-2]
        self.count = (self.count + added).clamp(max=max(self.memory, added))
        weight = (added / self.count)[..., None]
        mean = samples.mean(-2)
        centred, gap = samples - mean[..., None, :], mean - self.mean
        between = (weight * (1 - weight) * gap)[..., None] * gap[..., None, :]
        self.covariance = self.covariance.lerp(centred.mT @ centred / added, weight[..., None])
        self.covariance += between
        self.mean = self.mean + weight * gap


def regression(among: Tensor, between: Tensor) -> Tensor:
    """Ridge weights, from the covariance among the causes and that between them and the effects."""
    ridge = torch.diag(0.02 * among.diagonal() + 1e-6)
    weights: Tensor = torch.linalg.solve(among + ridge, between)
    return weights
