"""AdamW with its schedule, as plain arrays.

It calls torch's function and not its class, whose first use spends seconds importing the compiler.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from uema.agent.common.devices import move
from uema.agent.common.input_axes import InputAxes
from uema.agent.common.readings import Array, Arrays
from uema.agent.common.saved_state import as_arrays, within
from uema.agent.common.settings import OptimiserSettings

Batch = TypeVar("Batch")

_ADAM = ("mean", "square", "steps")
#: A young network changes fast, so the average reaches back over at most this share of its updates.
_AVERAGED_SHARE = 0.1
#: Input axes turn whenever the updates have grown by this share, or by this many.
_TURN_SHARE, _TURN_EVERY = 0.25, 120


class Optimiser:
    """AdamW on the weights of some networks. Each network's gradient is clipped by itself.

    Update n has the step size rate * min((n + 1) / warm_up, max(1 / (1 + n / halving), slowest)).

    Outside `descend` the networks hold a running average of the weights that the steps came to
    (Polyak averaging), which is free of most of their noise. The steps go on from `lead` beyond it.

    All that it keeps is rounded to bfloat16 after each `descend`, to be stored in half the room.
    """

    def __init__(self, networks: Sequence[nn.Module], decorrelated: tuple[str, ...] = ()) -> None:
        """A layer whose name begins as one of `decorrelated` does steps along its `InputAxes`."""
        self._networks, self.settings = networks, OptimiserSettings()
        #: The updates so far, and their number when the axes last turned.
        self._done = self._turned = 0
        #: False after a bare `step`, and while it holds what release 0.1.0 stored.
        self._is_rounded = True
        self._names = [name for each in networks for name, _ in each.named_parameters()]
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
            if self._names[number].startswith(decorrelated) and InputAxes.suit(weight)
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
            each.axes = each.axes.to(device)

    def descend(
        self, loss: Callable[[Batch], Tensor], batches: Iterable[Batch], learning_rate: float
    ) -> tuple[float, float]:
        """A step on each batch. Returns the sum of the losses, and their number."""
        losses, due = [], self._turned + min(_TURN_SHARE * self._turned, _TURN_EVERY)
        turns = self._done >= due
        with self._leading():
            for batch in batches:
                with torch.enable_grad():
                    value = loss(batch)
                self.step(value, learning_rate, turns)
                losses.append(value.detach())
        if turns and losses:
            self._turned = self._done
            for number, axes in self._axes.items():
                axes.turn(self._moments["mean"][number], self._moments["square"][number])
        for tensor in self._rounded().values() if losses else ():
            tensor.copy_(tensor.bfloat16())
        self._is_rounded |= bool(losses)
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

    def step(self, loss: Tensor, learning_rate: float, gathers: bool = False) -> None:
        """It reads no number back, so a GPU is never left waiting. If it `gathers`, the input axes
        take in its gradients."""
        settings, done = self.settings, self._done
        slowing = max(1 / (1 + done / settings.halving), settings.slowest)
        pace = min((done + 1) / settings.warm_up, slowing)
        self._done += 1
        self._is_rounded = False
        torch.autograd.backward(loss)
        first = 0
        for group in self._groups:
            found = {n: w.grad for n, w in enumerate(group, first) if w.grad is not None}
            if found:
                self._follow(found, learning_rate * pace, gathers)
            first += len(group)
        for weight in self._weights:
            weight.grad = None

    @torch.no_grad()
    def _follow(self, gradients: dict[int, Tensor], rate: float, gathers: bool) -> None:
        """The gradients of one network, by the numbers of their weights."""
        settings, moved = self.settings, {number: self._weights[number] for number in gradients}
        mean, square, steps = ([self._moments[kind][n] for n in gradients] for kind in _ADAM)
        excess = (nn.utils.get_total_norm(gradients.values()) / settings.largest_gradient).clamp(1)
        turned = {number: axes for number, axes in self._axes.items() if number in gradients}
        for number, axes in turned.items():
            gradients[number] = axes.along(gradients[number])
            moved[number] = torch.zeros_like(moved[number])
            if gathers:
                axes.gather(gradients[number], excess)
        adamw(
            [*moved.values()], [*gradients.values()], mean, square, [], steps, fused=True,
            amsgrad=False, beta1=0.9, beta2=0.99, lr=rate, eps=1e-8,
            weight_decay=settings.weight_decay, maximize=False, grad_scale=excess,
        )  # fmt: skip
        for number, axes in turned.items():
            axes.add_back(self._weights[number], moved[number], 1 - rate * settings.weight_decay)

    def _named(self, *kinds: str) -> dict[str, Tensor]:
        return {
            f"{kind}/{name}": moment
            for kind in kinds
            for name, moment in zip(self._names, self._moments[kind], strict=True)
        }

    def _rounded(self) -> dict[str, Tensor]:
        axes = {f"axes/{self._names[number]}": each.axes for number, each in self._axes.items()}
        return self._named("mean", "square", "lead") | axes

    def state(self) -> Arrays:
        """Of an optimiser of one network: its moments, under the names of their weights. numpy has
        no bfloat16, so each is given as its bits."""
        moments = self._rounded()
        if self._is_rounded:
            moments = {name: each.bfloat16().view(torch.uint16) for name, each in moments.items()}
        counts = {"done": self._done, "turned": self._turned}
        return as_arrays(moments | self._named("steps") | counts)

    def restore(self, state: Arrays) -> None:
        """Into a new optimiser. What an earlier version did not store begins afresh."""
        for name, tensor in (self._rounded() | self._named("steps")).items():
            if name in state:
                tensor.numpy()[...] = as_floats(state[name])
        self._done = int(state.get("done", self._moments["steps"][0].numpy()))
        self._is_rounded = any(each.dtype == np.uint16 for each in state.values())
        self._turned = int(state.get("turned", 0))


def as_floats(moment: Array) -> Array:
    """A stored moment's values."""
    is_bits = moment.dtype == np.uint16
    return (moment.astype(np.uint32) << 16).view(np.float32) if is_bits else moment


def with_named_moments(
    state: Arrays, network: nn.Module, from_end: bool = False, added: tuple[str, ...] = ()
) -> Arrays:
    """Upgrades a state whose `adam/` moments are stored by position, as release 0.1.0 has them.

    The network's weights are the first in that list, or the last. Those that were `added` since
    have none.
    """
    stored = within("adam", state)
    names = [name for name, _ in network.named_parameters() if name not in added] if stored else []
    first = (len(stored) // 3 - len(names)) * from_end
    return {name: array for name, array in state.items() if not name.startswith("adam/")} | {
        f"adam/{kind}/{name}": stored[f"{kind}.{position}"]
        for kind in _ADAM
        for position, name in enumerate(names, start=first)
    }
