"""InfoNCE between the limbs' commands and each slot, given the gaze (van den Oord et al. 2018).

Moving the gaze moves everything, so what the gaze explains is first taken out of both sides. The
critic is a heavy-tailed linear model of a slot from the commands, solved from running moments. It
is scored on ticks that it has not been fitted on, where any critic gives a lower bound.
"""

import math

import torch
from torch import Tensor, nn

from uema.agent.perception.running_moments import RunningMoments

#: Changes in a slot below about half a pixel count for little. Without this the background, which
#: carries a faint outline of the body, would tell as much about the commands as the body does.
RESOLUTION = 0.03
_DEGREES_OF_FREEDOM = 8.0
#: Ticks that count as one independent sample, for the ridge.
_TICKS_A_SAMPLE = 10.0


class MutualInformation(nn.Module):
    """`views` are what is measured of each slot, side by side; `spans` say where each one lies."""

    def __init__(self, gaze: int, commands: int, views: int) -> None:
        super().__init__()
        self.gaze, self.commands = gaze, commands
        self.moments = RunningMoments(gaze + commands + views)

    def update(self, gaze: Tensor, commands: Tensor, views: Tensor) -> None:
        self.moments.update(torch.cat([gaze, commands, views], -1))

    def beyond_gaze(self) -> tuple[Tensor, Tensor]:
        """The regression of commands and views on the gaze, and the covariance that it leaves."""
        covariance, gaze = self.moments.covariance.double(), self.gaze
        weights = _ridge(covariance[:gaze, :gaze], covariance[:gaze, gaze:], 1e-3)
        return weights, covariance[gaze:, gaze:] - covariance[gaze:, :gaze] @ weights

    def estimate(self, gaze: Tensor, commands: Tensor, views: Tensor, spans: list[slice]) -> Tensor:
        """Nats for each span, from (tick, ...) samples. At most the log of their number."""
        weights, covariance = self.beyond_gaze()
        centred = (torch.cat([gaze, commands, views], -1) - self.moments.mean).double()
        left_over = centred[:, self.gaze :] - centred[:, : self.gaze] @ weights
        count = self.commands
        shrink = _TICKS_A_SAMPLE * count / max(float(self.moments.count), 1.0)
        effect = _ridge(covariance[:count, :count], covariance[:count, count:], shrink)
        noise = covariance[count:, count:] - covariance[count:, :count] @ effect
        expected, actual = left_over[:, :count] @ effect, left_over[:, count:]
        return torch.stack(
            [_info_nce(actual[:, span], expected[:, span], noise[span, span]) for span in spans]
        ).float()

    def explained(self, spans: list[slice], target: slice) -> tuple[Tensor, Tensor]:
        """For each `target` feature: the variance that each span explains, and all of it."""
        covariance = self.beyond_gaze()[1][self.commands :, self.commands :]
        rows = []
        for span in spans:
            own = covariance[span, span] + RESOLUTION**2 * torch.eye(span.stop - span.start)
            shared = covariance[span, target]
            rows.append((torch.linalg.solve(own, shared) * shared).sum(0))
        total = self.moments.covariance.diagonal()[self.gaze + self.commands :][target]
        return torch.stack(rows).float(), total


def _ridge(inputs: Tensor, shared: Tensor, shrink: float) -> Tensor:
    penalty = torch.diag(shrink * inputs.diagonal() + 1e-6)
    weights: Tensor = torch.linalg.solve(inputs + penalty, shared)
    return weights


def _info_nce(actual: Tensor, expected: Tensor, noise: Tensor) -> Tensor:
    ticks, width = actual.shape
    whiten = torch.linalg.inv(torch.linalg.cholesky(noise + RESOLUTION**2 * torch.eye(width))).T
    distance = torch.cdist(actual @ whiten, expected @ whiten) ** 2
    scores = -(_DEGREES_OF_FREEDOM + width) / 2 * torch.log1p(distance / _DEGREES_OF_FREEDOM)
    return (scores.diagonal() - scores.logsumexp(1)).mean() + math.log(ticks)
