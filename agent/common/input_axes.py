"""The axes along which a layer's inputs are uncorrelated, for Adam to scale its steps along.

This is SOAP (Vyas et al. 2024) on the side of the inputs alone. Readings are strongly correlated,
and plain Adam is slow to learn from the small differences between them.
"""

import torch
from torch import Tensor

#: A narrower layer gains nothing, and a wider one costs more than it gains.
_NARROWEST, _WIDEST = 8, 192
#: Updates between two samples of the covariance, and between two choices of the axes. A young
#: network chooses them sooner too.
_SAMPLE_EVERY, _TURN_EVERY, _EARLY_TURNS = 2, 60, (2, 6, 12, 24)
_RATE = 0.03


def _by_input(weight: Tensor) -> Tensor:
    """A view with the inputs last, of a `Linear`'s weight or of a `BatchedMLP`'s."""
    return weight if weight.ndim == 2 else weight.mT


class InputAxes:
    """axes = eigenvectors of the running mean of G^T G, where G is a weight's (output, input)
    gradient."""

    def __init__(self, weight: Tensor) -> None:
        *rows, _, inputs = _by_input(weight).shape
        self.covariance = weight.new_zeros(*rows, inputs, inputs)
        self.axes = torch.eye(inputs, device=weight.device).repeat(*rows, 1, 1)

    @staticmethod
    def suit(weight: Tensor) -> bool:
        if weight.ndim not in (2, 3):
            return False
        return min(weight.shape[-2:]) >= _NARROWEST and _by_input(weight).shape[-1] <= _WIDEST

    def follow(self, gradient: Tensor, excess: Tensor, momentum: Tensor, done: int) -> None:
        """Take in a gradient that is `excess` times too long. `momentum` turns with the axes."""
        if done % _SAMPLE_EVERY == 0:
            rows = _by_input(gradient) / excess
            self.covariance.lerp_(rows.mT @ rows, _RATE)
        if done in _EARLY_TURNS or (done and done % _TURN_EVERY == 0):
            plain, covariance = self.back(momentum), self.covariance.cpu()
            ridge = 1e-6 * torch.eye(covariance.shape[-1])
            self.axes.copy_(torch.linalg.eigh(covariance / (covariance.amax() + 1e-30) + ridge)[1])
            momentum.copy_(self.along(plain))

    def along(self, values: Tensor) -> Tensor:
        return values @ self.axes if values.ndim == 2 else self.axes.mT @ values

    def back(self, values: Tensor) -> Tensor:
        return values @ self.axes.mT if values.ndim == 2 else self.axes @ values
