"""AdamW with its schedule, as plain arrays.

It calls torch's function and not its class, whose first use spends seconds importing the compiler.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from uema.agent.common.devices import move
from uema.agent.common.input_axes import InputAxes
from uema.agent.common.readings import Arrays
from uema.agent.common.saved_state import as_arrays, within
from uema.agent.common.settings import OptimiserSettings

Batch = TypeVar("Batch")

_ADAM = ("mean", "square", "steps")
#: A young network changes fast, so the average reaches back over at most this share of its updates.
_AVERAGED_SHARE = 0.1


class Optimiser:
    """AdamW on the weights of some networks. Each network's gradient is clipped by itself.

    Update n has the step size rate * min((n + 1) / warm_up, max(1 / (1 + n / halving), slowest)).

    Outside `descend` the networks hold a running average of the weights that the steps came to
    (Polyak averaging), which is free of most of their noise. The steps go on from `lead` beyond it.
    """

    def __init__(self, networks: Sequence[nn.Module], decorrelates: bool = False) -> None:
        """If it `decorrelates`, each layer that suits has its moments along its `InputAxes`."""
        self._networks, self._done, self.settings = networks, 0, OptimiserSettings()
        self._find_weights()
        self._moments = {
            "mean": [torch.zeros_like(weight) for weight in self._weights],
            "square": [torch.zeros_like(weight) for weight in self._weights],
            "steps": [weight.new_zeros(()) for weight in self._weights],
            "lead": [torch.zeros_like(weight) for weight in self._weights],
        }
        self._axes = {
            number: InputAxes(weight)
            for number, weight in enumerate(self._weights)
            if decorrelates and InputAxes.suit(weight)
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
        for each in self._axes.values():
            each.covariance, each.axes = each.covariance.to(device), each.axes.to(device)

    def descend(
        self, loss: Callable[[Batch], Tensor], batches: Iterable[Batch], learning_rate: float
    ) -> tuple[float, float]:
        """A step on each batch. Returns the sum of the losses, and their number."""
        losses = []
        with self._leading():
            for batch in batches:
                with torch.enable_grad():
                    value = loss(batch)
                self.step(value, learning_rate)
                losses.append(value.detach())
        return float(sum(torch.stack(losses).tolist() if losses else ())), len(losses)

    @contextmanager
    def _leading(self) -> Iterator[None]:
        weights, leads, first = (
            [w.detach() for w in self._weights],
            self._moments["lead"],
            self._done,
        )
        averages = [weight.clone() for weight in weights]
        for weight, lead in zip(weights, leads, strict=True):
            weight.add_(lead)
        yield
        span = min(self.settings.averaging, 1 + _AVERAGED_SHARE * self._done)
        kept = (1 - 1 / span) ** (self._done - first)
        for weight, lead, average in zip(weights, leads, averages, strict=True):
            torch.sub(weight, average, out=lead).mul_(kept)
            weight.lerp_(average, kept)

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """It reads no number back, so a GPU is never left waiting."""
        settings, done = self.settings, self._done
        slowing = max(1 / (1 + done / settings.halving), settings.slowest)
        pace = min((done + 1) / settings.warm_up, slowing)
        self._done += 1
        torch.autograd.backward(loss)
        first = 0
        for group in self._groups:
            self._step(range(first, first + len(group)), learning_rate * pace, done)
            first += len(group)
        for weight in self._weights:
            weight.grad = None

    @torch.no_grad()
    def _step(self, numbers: range, rate: float, done: int) -> None:
        """Of the weights of one network."""
        settings, weights = self.settings, [self._weights[number] for number in numbers]
        mean, square, steps = ([self._moments[kind][n] for n in numbers] for kind in _ADAM)
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
        excess = (nn.utils.get_total_norm(gradients) / settings.largest_gradient).clamp(1)
        turned = {at: self._axes[n] for at, n in enumerate(numbers) if n in self._axes}
        moved = list(weights)
        for at, axes in turned.items():
            axes.follow(gradients[at], excess, mean[at], done)
            gradients[at], moved[at] = axes.along(gradients[at]), torch.zeros_like(weights[at])
        adamw(
            moved, gradients, mean, square, [], steps, fused=True, amsgrad=False,
            beta1=0.9, beta2=0.99, lr=rate, eps=1e-8, weight_decay=settings.weight_decay,
            maximize=False, grad_scale=excess,
        )  # fmt: skip
        for at, axes in turned.items():
            weights[at].mul_(1 - rate * settings.weight_decay).add_(axes.back(moved[at]))

    def _named(self) -> dict[str, Tensor]:
        (network,) = self._networks
        names = [name for name, _ in network.named_parameters()]
        return {
            f"{kind}/{name}": moment
            for kind, moments in self._moments.items()
            for name, moment in zip(names, moments, strict=True)
        } | {
            f"{kind}/{names[number]}": tensor
            for number, axes in self._axes.items()
            for kind, tensor in vars(axes).items()
        }

    def state(self) -> Arrays:
        """Of an optimiser of one network: its moments, under the names of their weights."""
        return as_arrays(self._named())

    def restore(self, state: Arrays) -> None:
        """Into a new optimiser. Release 0.1.0 stored only Adam's own moments."""
        for name, tensor in self._named().items():
            if name in state or name.startswith(_ADAM):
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
        for kind in _ADAM
        for position, name in enumerate(names, start=first)
    }
