"""All specialists as one network, so that one graph serves them whatever their domains are.

Each is a row of every batch. Its readings are padded to a common size, and what is padding meets
weights of zero.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.body_model.horizon_head import KNOTS, HorizonHead
from uema.agent.body_model.sense_encoder import SenseEncoder
from uema.agent.body_model.sense_encoders import BodyPositionEncoder, SenseEncoders
from uema.agent.common.readings import Arrays, BodyPlan
from uema.specialists.specialist import Specialist


def rounded_up(counts: Iterable[int], multiple: int) -> int:
    """The greatest of them."""
    return -(-max(counts) // multiple) * multiple


@dataclass(frozen=True)
class Sizes:
    """Of a stack. They are rounded up, so that nearly all rosters of one body have the same."""

    rows: int
    motors: int
    own_motors: int
    joints: int
    parts: int
    sites: int

    @staticmethod
    def of(specialists: Sequence[Specialist], most: int) -> "Sizes":
        plans = [each.plan for each in specialists]
        return Sizes(
            max(most, len(plans)),
            rounded_up((len(plan.motors) for plan in plans), 16),
            rounded_up((int(each.own_motors.sum()) for each in specialists), 8),
            rounded_up((len(plan.joint_limb) for plan in plans), 16),
            rounded_up((len(plan.parts) for plan in plans), 4),
            rounded_up((len(plan.skin_limb) for plan in plans), 64),
        )


class _StackedLinear(nn.Module):
    """A `Linear` for each row. The first axis of its input runs through the rows in order."""

    def __init__(self, rows: int, like: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.zeros(rows, like.in_features, like.out_features)
        self.bias = torch.zeros(rows, 1, like.out_features)

    def forward(self, inputs: Tensor) -> Tensor:
        by_row = inputs.reshape(len(self.weight), -1, inputs.shape[-1])
        return (by_row @ self.weight + self.bias).view(*inputs.shape[:-1], self.bias.shape[2])

    def take(self, row: int, own: nn.Linear, inputs: Tensor | None) -> None:
        """Its outputs come first, and so do its inputs unless their places are given."""
        self.weight[row] = self.bias[row] = 0
        places = slice(own.in_features) if inputs is None else inputs
        self.weight[row, places, : own.out_features] = own.weight.T
        self.bias[row, 0, : own.out_features] = own.bias


class Stack(nn.Module):
    """The networks of a `Specialist`, with a row of weights for each of several."""

    def __init__(self, like: BodyPlan, width: int, sizes: Sizes) -> None:
        """`like` is any one's plan."""
        super().__init__()
        self.sizes, self.plan, rows = sizes, _padded(like, sizes), sizes.rows
        with torch.random.fork_rng(devices=[]):
            self.encoders = SenseEncoders(self.plan, width)
            self.horizon_head = HorizonHead(self.plan, len(self.encoders.by_sense), width)
        for sense, encoder in self.encoders.by_sense.items():
            del encoder.decoder
            if sense == "touch":
                for name, weight in list(encoder.network.named_parameters(recurse=False)):
                    setattr(encoder.network, name, nn.Parameter(_stacked(name, weight, rows)))
            else:
                encoder.mean, encoder.variance = (
                    each.repeat(rows, 1, 1) for each in (encoder.mean, encoder.variance)
                )
        for name, layer in list(self.named_modules()):
            if isinstance(layer, nn.Linear):
                self.set_submodule(name, _StackedLinear(rows, layer))
        counts = dict.fromkeys(("pose", "target", "executed"), sizes.motors)
        counts |= {"proprioception": sizes.joints, "parts": sizes.parts, "touch": sizes.sites}
        #: By column: (row, receptor) places in the whole body's readings.
        self.receptors = {name: np.zeros((rows, n), int) for name, n in counts.items() if n}
        #: (row, row, site, 1). Each row is shown the sites of all, and feels only its own.
        self.own_sites = torch.zeros(rows, rows, sizes.sites, 1)

    @torch.no_grad()
    def take(self, row: int, specialist: Specialist) -> None:
        """Copy its weights into that row."""
        for name, own in specialist.selection.rows.items():
            self.receptors[name][row, : len(own)] = own
        self.own_sites[row] = 0
        self.own_sites[row, row, : len(specialist.plan.skin_limb)] = 1
        for sense, encoder in specialist.encoders.by_sense.items():
            self._take_encoder(row, sense, encoder)
        plan, sizes, head = specialist.plan, self.sizes, specialist.horizon_head
        width, senses = head.read_tokens.out_features, list(self.encoders.by_sense)
        planned = _blocks(range(len(KNOTS) + 1), sizes.motors, len(plan.motors))
        present = torch.arange(width + len(plan.joint_limb))
        inputs = {
            "read_tokens": _blocks(map(senses.index, specialist.encoders.by_sense), width, width),
            "direct": planned,
            "detour.0": torch.cat([present, width + sizes.joints + planned]),
        }
        _take_layers(self.horizon_head, row, head, inputs)

    def _take_encoder(self, row: int, sense: str, own: SenseEncoder) -> None:
        stacked, inputs = self.encoders.by_sense[sense], {}
        if sense == "touch":
            for name, weight in own.network.named_parameters(recurse=False):
                rows = stacked.network.get_parameter(name).view(self.sizes.rows, -1)
                rows[row, : weight.numel()] = weight.flatten()
        else:
            # The floor of a variance goes by the mean over the receptors, which must stay.
            stacked.variance[row] = own.variance.mean(0)
            stacked.variance[row, : len(own.mean)] = own.variance
            stacked.mean[row, : len(own.mean)] = own.mean
        if isinstance(own, BodyPositionEncoder) and isinstance(stacked, BodyPositionEncoder):
            inputs = dict.fromkeys(
                ("first", "second.0"), torch.searchsorted(stacked.used, own.used)
            )
        _take_layers(stacked.network, row, own.network, inputs)

    def selected(self, senses: Arrays) -> Arrays:
        """(row, receptor, ...) out of one tick of the whole body's readings."""
        return {name: senses[name][places] for name, places in self.receptors.items()}

    def context(self, senses: dict[str, Tensor]) -> Tensor:
        """(row, width): each one's `PlanningState.context`, from what is `selected`."""
        if "touch" in senses:
            senses = senses | {"touch": (senses["touch"] * self.own_sites).flatten(1, 2)}
        return self.horizon_head.context(self.encoders(self.encoders.features(senses)))


def _padded(plan: BodyPlan, sizes: Sizes) -> BodyPlan:
    return replace(
        plan,
        motors=("",) * sizes.motors,
        motor_limb=np.ones(sizes.motors, int),
        joint_limb=np.ones(sizes.joints, int),
        parts=("",) * sizes.parts,
        skin_limb=np.ones(sizes.sites, int),
        skin_patch=np.zeros(sizes.sites, int),
    )


def _stacked(name: str, weight: Tensor, rows: int) -> Tensor:
    """Zeros for a weight of the touch encoder. The sites of all rows are numbered through."""
    zeros = torch.zeros(rows, *weight.shape[-2:])
    return zeros.flatten(0, 1) if name == "identifiers" else zeros


def _blocks(numbers: Iterable[int], size: int, used: int) -> Tensor:
    """The first `used` places of each of these blocks of `size`."""
    return (size * torch.tensor(list(numbers))[:, None] + torch.arange(used)).flatten()


def _take_layers(stacked: nn.Module, row: int, own: nn.Module, inputs: dict[str, Tensor]) -> None:
    for name, layer in stacked.named_modules():
        if isinstance(layer, _StackedLinear):
            linear = own.get_submodule(name)
            assert isinstance(linear, nn.Linear)
            layer.take(row, linear, inputs.get(name))
