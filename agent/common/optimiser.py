"""AdamW with its schedule, as plain arrays.

It calls torch's function and not its class, whose first use spends seconds importing the compiler.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from uema.agent.common.devices import move
from uema.agent.common.readings import Arrays

#: Updates over which the step size warms up, and after which it has fallen to half.
WARM_UP, HALVING = 40, 1200
#: The least share of its step size that a lifelong learner keeps.
SLOWEST = 0.15
WEIGHT_DECAY, LARGEST_GRADIENT = 0.05, 5.0


class Optimiser:
    def __init__(self, networks: Sequence[nn.Module]) -> None:
        self._networks, self._done = networks, 0
        self._find_weights()
        self._moments = {
            "mean": [torch.zeros_like(weight) for weight in self._weights],
            "square": [torch.zeros_like(weight) for weight in self._weights],
            "steps": [weight.new_zeros(()) for weight in self._weights],
        }

    def _find_weights(self) -> None:
        self._groups = [list(network.parameters()) for network in self._networks]
        self._weights: list[Tensor] = [weight for group in self._groups for weight in group]

    def move_to(self, device: str) -> None:
        """Together with its networks."""
        for network in self._networks:
            move(network, device)
        self._find_weights()
        self._moments = {k: [each.to(device) for each in all_] for k, all_ in self._moments.items()}

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """It reads no number back, so a GPU is never left waiting."""
        pace = min((self._done + 1) / WARM_UP, max(1 / (1 + self._done / HALVING), SLOWEST))
        self._done += 1
        torch.autograd.backward(loss)
        first = 0
        for group in self._groups:
            mean, square, steps = (m[first : first + len(group)] for m in self._moments.values())
            gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in group]
            excess = (nn.utils.get_total_norm(gradients) / LARGEST_GRADIENT).clamp(1)
            adamw(
                list(group), gradients, mean, square, [], steps, fused=True, amsgrad=False,
                beta1=0.9, beta2=0.99, lr=learning_rate * pace, weight_decay=WEIGHT_DECAY, eps=1e-8,
                maximize=False, grad_scale=excess,
            )  # fmt: skip
            first += len(group)
        for weight in self._weights:
            weight.grad = None

    def _named(self) -> dict[str, Tensor]:
        return {
            f"{k}.{i}": each for k, all_ in self._moments.items() for i, each in enumerate(all_)
        }

    def state(self) -> Arrays:
        return {name: tensor.numpy().copy() for name, tensor in self._named().items()}

    def restore(self, state: Arrays) -> None:
        self._done = int(state["steps.0"])
        for name, tensor in self._named().items():
            tensor.numpy()[...] = state[name]
