"""InfoNCE between the limbs' commands and each slot, given the gaze (van den Oord et al. 2018).

Moving the gaze moves everything, and a moving arm changes the outline of all that lies behind it.
So what the gaze and a slot's occluders explain is first taken out of both sides. The critic is a
sparse, heavy-tailed linear model of a slot from the commands, solved from running moments. It is
scored on ticks that it has not been fitted on, where any critic gives a lower bound.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uema.agent.common.running_moments import RunningMoments

#: Changes in a slot below about half a pixel count for little.
RESOLUTION = 0.03
_DEGREES_OF_FREEDOM = 4.0
#: Ticks that count as one independent sample, and the rounds that find which commands matter.
_TICKS_A_SAMPLE, _RELEVANCE_ROUNDS = 10.0, 3


class MutualInformation(nn.Module):
    """`views` are what is measured of each slot, side by side; `spans` say where each one lies."""

    def __init__(self, gaze: int, commands: int, views: int) -> None:
        super().__init__()
        self.gaze, self.commands = gaze, commands
        self.moments = RunningMoments(gaze + commands + views)

    def update(self, gaze: Tensor, commands: Tensor, views: Tensor) -> None:
        self.moments.update(torch.cat([gaze, commands, views], -1))

    @property
    def mean_views(self) -> Tensor:
        return self.moments.mean[self.gaze + self.commands :]

    def estimate(
        self,
        gaze: Tensor,
        commands: Tensor,
        views: Tensor,
        spans: Sequence[slice],
        occluders: Sequence[Sequence[int]],
    ) -> Tensor:
        """Nats for each span, from (tick, ...) samples. At most the log of their number.

        `occluders` lists, for each span, the features of `views` that it is conditioned on.
        """
        centred = (torch.cat([gaze, commands, views], -1) - self.moments.mean).double()
        first, count = self.gaze + self.commands, self.commands
        samples = max(float(self.moments.count), 1.0) / _TICKS_A_SAMPLE
        nats = []
        for span, features in zip(spans, occluders, strict=True):
            given = [*range(self.gaze), *(first + feature for feature in features)]
            rest = [*range(self.gaze, first), *range(first + span.start, first + span.stop)]
            weights, covariance = self._conditioned(given, rest)
            left_over = centred[:, rest] - centred[:, given] @ weights
            effect, noise = _sparse_regression(covariance, count, samples)
            nats.append(_info_nce(left_over[:, count:], left_over[:, :count] @ effect, noise))
        return torch.stack(nats).float()

    def _conditioned(self, given: list[int], rest: list[int]) -> tuple[Tensor, Tensor]:
        """The regression of the `rest` on the `given`, and the covariance that it leaves."""
        covariance = self.moments.covariance.double()
        shared = covariance[given][:, rest]
        weights = _ridge(covariance[given][:, given], shared, 1e-3)
        return weights, covariance[rest][:, rest] - shared.T @ weights

    def explained(self, spans: list[slice], target: slice) -> tuple[Tensor, Tensor]:
        """For each `target` feature: the variance that each span explains, and all of it."""
        views = range(self.gaze + self.commands, len(self.moments.mean))
        covariance = self._conditioned(list(range(self.gaze)), list(views))[1]
        rows = []
        for span in spans:
            own = covariance[span, span] + RESOLUTION**2 * torch.eye(span.stop - span.start)
            shared = covariance[span, target]
            rows.append((torch.linalg.solve(own, shared) * shared).sum(0))
        total = self.moments.covariance.diagonal()[self.gaze + self.commands :][target]
        return torch.stack(rows).float(), total


def _ridge(inputs: Tensor, shared: Tensor, shrink: Tensor | float) -> Tensor:
    penalty = torch.diag(shrink * inputs.diagonal() + 1e-6)
    weights: Tensor = torch.linalg.solve(inputs + penalty, shared)
    return weights


def _sparse_regression(covariance: Tensor, count: int, samples: float) -> tuple[Tensor, Tensor]:
    """The effect of the first `count` variables on the others, and the noise that it leaves.

    A slot follows a few motors of many. Each motor is shrunk by how little it was found to do
    (automatic relevance determination), which needs a fraction of the ticks that one ridge would.
    """
    among, shared = covariance[:count, :count], covariance[:count, count:]
    total = covariance[count:, count:] + RESOLUTION**2 * torch.eye(shared.shape[1])
    effect = _ridge(among, shared, count / samples)
    for _ in range(_RELEVANCE_ROUNDS):
        whitened = torch.linalg.solve(total - shared.T @ effect, effect.T).T
        relevance = (whitened * effect).mean(1) * among.diagonal()
        effect = _ridge(among, shared, 1 / (samples * relevance.clamp(min=0) + 1e-3))
    return effect, total - shared.T @ effect


def _info_nce(actual: Tensor, expected: Tensor, noise: Tensor) -> Tensor:
    ticks, width = actual.shape
    whiten = torch.linalg.inv(torch.linalg.cholesky(noise)).T
    distance = torch.cdist(actual @ whiten, expected @ whiten) ** 2
    scores = -(_DEGREES_OF_FREEDOM + width) / 2 * torch.log1p(distance / _DEGREES_OF_FREEDOM)
    return (scores.diagonal() - scores.logsumexp(1)).mean() + math.log(ticks)
