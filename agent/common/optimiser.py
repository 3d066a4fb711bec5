"""AdamW with its schedule, as plain arrays.

It calls torch's function and not its class, whose first use spends seconds importing the compiler.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from uema.agent.common.devices import move
from uema.agent.common.readings import Arrays
from uema.agent.common.saved_state import as_arrays, within
from uema.agent.common.settings import OptimiserSettings

Batch = TypeVar("Batch")


class Optimiser:
    """AdamW on the weights of some networks. Each network's gradient is clipped by itself.

    Update n has the step size rate * min((n + 1) / warm_up, max(1 / (1 + n / halving), slowest)).
    """

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        self._networks, self._done, self.settings = networks, 0, OptimiserSettings()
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

    def descend(
        self, loss: Callable[[Batch], Tensor], batches: Iterable[Batch], learning_rate: float
    ) -> tuple[float, float]:
        """A step on each batch. Returns the sum of the losses, and their number."""
        losses = []
        for batch in batches:
            with torch.enable_grad():
                value = loss(batch)
            self.step(value, learning_rate)
            losses.append(value.detach())
        return float(sum(torch.stack(losses).tolist() if losses else ())), len(losses)

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """It reads no number back, so a GPU is never left waiting."""
        settings, done = self.settings, self._done
        slowing = max(1 / (1 + done / settings.halving), settings.slowest)
        pace = min((done + 1) / settings.warm_up, slowing)
        self._done += 1
        torch.autograd.backward(loss)
        first = 0
        for group in self._groups:
            mean, square, steps = (m[first : first + len(group)] for m in self._moments.values())
            gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in group]
            excess = (nn.utils.get_total_norm(gradients) / settings.largest_gradient).clamp(1)
            adamw(
                list(group), gradients, mean, square, [], steps, fused=True, amsgrad=False,
                beta1=0.9, beta2=0.99, lr=learning_rate * pace, eps=1e-8,
                weight_decay=settings.weight_decay, maximize=False, grad_scale=excess,
            )  # fmt: skip
            first += len(group)
        for weight in self._weights:
            weight.grad = None

    def _named(self) -> dict[str, Tensor]:
        (network,) = self._networks
        names = [name for name, _ in network.named_parameters()]
        return {
            f"{kind}/{name}": moment
            for kind, moments in self._moments.items()
            for name, moment in zip(names, moments, strict=True)
        }

    def state(self) -> Arrays:
        """Of an optimiser of one network: its moments, under the names of their weights."""
        return as_arrays(self._named())

    def restore(self, state: Arrays) -> None:
        for name, tensor in self._named().items():
            tensor.numpy()[...] = state[name]
        self._done = int(self._moments["steps"][0])


def with_named_moments(state: Arrays, network: nn.Module, from_end: bool = False) -> Arrays:
    """Upgrades a state whose `adam/` moments are stored by position, as release 0.1.0 has them.

    The network's weights are the first in that list, or the last.
    """
    stored = within("adam", state)
    names = [name for name, _ in network.named_parameters()] if stored else []
    first = (len(stored) // 3 - len(names)) * from_end
    return {name: array for name, array in state.items() if not name.startswith("adam/")} | {
        f"adam/{kind}/{name}": stored[f"{kind}.{position}"]
        for kind in ("mean", "square", "steps")
        for position, name in enumerate(names, start=first)
    }
