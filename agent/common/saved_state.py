"""The one way in which a part saves and restores its state: flat arrays, a name and a version."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.common.flat_state import under as under
from uema.agent.common.flat_state import within as within
from uema.agent.common.readings import Arrays

#: What a component hands from one tick to the next: tensors under names of its own choosing.
Carry = dict[str, Tensor]


class Part(Protocol):
    """Anything whose state is in a checkpoint."""

    version: int

    def state(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...


def save_parts(parts: Mapping[str, Part]) -> Arrays:
    saved: Arrays = {}
    for name, part in parts.items():
        saved |= under(name, {"version": np.array(part.version), **part.state()})
    return saved


def restore_parts(parts: Mapping[str, Part], saved: Arrays) -> None:
    for name, part in parts.items():
        state = within(name, saved)
        if (version := int(state.pop("version"))) != part.version:
            raise ValueError(f"{name} was saved as version {version}, and this is {part.version}")
        part.restore(state)


def weights_of(network: nn.Module, prefix: str = "") -> Arrays:
    return {name: t.numpy().copy() for name, t in network.state_dict(prefix=prefix).items()}


def load_weights(network: nn.Module, arrays: Arrays, prefix: str = "") -> None:
    for name, tensor in network.state_dict(prefix=prefix).items():
        if name not in arrays or arrays[name].shape != tensor.shape:
            stored = f"has shape {arrays[name].shape}" if name in arrays else "is not"
            raise ValueError(f"{name} {stored} in the stored state, and is now {(*tensor.shape,)}")
        np.copyto(tensor.numpy(), arrays[name], "no")


def as_arrays(values: Mapping[str, Any]) -> Arrays:
    """Copies of tensors, arrays or numbers."""
    return {k: np.array(v.numpy() if torch.is_tensor(v) else v) for k, v in values.items()}


def carry_from(arrays: Arrays) -> Carry:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def record_arrays(record: Any) -> Arrays:
    """Every field of a dataclass of tensors, arrays, numbers, tables of them, and dataclasses."""
    arrays: Arrays = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            arrays |= under(field.name, record_arrays(value))
        elif isinstance(value, dict):
            arrays |= under(field.name, as_arrays(value))
        else:
            arrays |= as_arrays({field.name: value})
    return arrays


def record_from(like: Any, arrays: Arrays) -> Any:
    """The inverse of `record_arrays`. `like` shows which type each field has."""
    values: dict[str, Any] = {}
    for field in fields(like):
        example = getattr(like, field.name)
        if is_dataclass(example):
            values[field.name] = record_from(example, within(field.name, arrays))
        elif isinstance(example, dict):
            own = within(field.name, arrays)
            values[field.name] = carry_from(own) if field.type == Carry else as_arrays(own)
        elif torch.is_tensor(example):
            values[field.name] = torch.tensor(arrays[field.name])
        else:
            array = arrays[field.name]
            values[field.name] = array.copy() if isinstance(example, np.ndarray) else array.item()
    return replace(like, **values)
