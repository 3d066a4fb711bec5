"""The axes along which a layer's inputs are uncorrelated, for Adam to scale its steps along.

This is SOAP (Vyas et al. 2024) on the side of the inputs alone. Readings are strongly correlated,
and plain Adam is slow to learn from the small differences between them.
"""

import torch
from torch import Tensor

#: A narrower layer gains nothing, and a wider one costs more than it gains.
_NARROWEST, _WIDEST = 8, 224


def _by_input(weight: Tensor) -> Tensor:
    """A view with the inputs last, of a `Linear`'s weight or of a `BatchedMLP`'s."""
    return weight if weight.ndim == 2 else weight.mT


class InputAxes:
    """axes = eigenvectors of the mean of G^T G, where G is a weight's (output, input) gradient.

    That mean is gathered only just before a turn. What came earlier is known from Adam's second
    moment, which is its diagonal along the present axes.
    """

    def __init__(self, weight: Tensor) -> None:
        *rows, _, inputs = _by_input(weight).shape
        self.axes = torch.eye(inputs, device=weight.device).repeat(*rows, 1, 1)
        self._gathered: Tensor | float = 0.0
        self._count = 0

    @staticmethod
    def suit(weight: Tensor) -> bool:
        if weight.ndim not in (2, 3):
            return False
        return min(weight.shape[-2:]) >= _NARROWEST and _by_input(weight).shape[-1] <= _WIDEST

    def along(self, values: Tensor) -> Tensor:
        return values @ self.axes if values.ndim == 2 else self.axes.mT @ values

    def add_back(self, weight: Tensor, step: Tensor, kept: float) -> None:
        """weight = kept * weight + a step that is given along the axes."""
        if weight.ndim == 2:
            weight.addmm_(step, self.axes.mT, beta=kept)
        else:
            weight.baddbmm_(self.axes, step, beta=kept)

    def gather(self, gradient: Tensor, excess: Tensor) -> None:
        """Take in a gradient along the axes that is `excess` times too long."""
        rows = _by_input(gradient) / excess
        self._gathered, self._count = self._gathered + rows.mT @ rows, self._count + 1

    def turn(self, mean: Tensor, square: Tensor) -> None:
        """To the axes of what has been gathered. Adam's moments turn with them."""
        mean, square = _by_input(mean), _by_input(square)
        covariance = (square.sum(-2).diag_embed() + self._gathered / max(self._count, 1)).cpu()
        ridge = 1e-6 * torch.eye(covariance.shape[-1])
        turn = torch.linalg.eigh(covariance / (covariance.amax() + 1e-30) + ridge)[1].to(mean)
        axes, self._gathered, self._count = self.axes @ turn, 0.0, 0
        # One step of Newton and Schulz, or the rounding of stored axes would add up.
        self.axes = 1.5 * axes - 0.5 * axes @ (axes.mT @ axes)
        mean.copy_(mean @ turn)
        square.copy_(square @ turn.square())
