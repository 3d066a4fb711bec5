"""Records the torch calls that a function makes, so that they can be named and made again.

The record's digest names a graph on disk. It holds all that the function did, so no change of code,
settings or body can be missed, and it takes milliseconds where an export takes seconds.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

#: These hand a tensor's values to Python, which may then do anything.
_READS = {
    *("item", "tolist", "numpy", "equal", "allclose", "is_nonzero", "nonzero", "data_ptr"),
    *("__array__", "__bool__", "__float__", "__int__", "__index__", "__contains__", "__repr__"),
}
_TRACING = ContextVar("tracing", default=False)


def is_tracing() -> bool:
    """A network asks this where it has a short cut that depends on its data."""
    return _TRACING.get()


@dataclass(frozen=True)
class _Value:
    """The tensor of that number."""

    number: int


class Trace(TorchFunctionMode):
    """The calls of `function(*arguments)`, whose result is a nest of tensors.

    Its sources are those of `variables` that were used. Any other tensor from outside is a
    constant.
    """

    def __init__(self, function: Callable[[], Any], variables: Iterable[Tensor]) -> None:
        super().__init__()
        self.sources: list[Tensor] = []
        #: Why it is no fixed function of its sources, if so.
        self.obstacle: str | None = None
        self._variables = {id(each): each for each in variables}
        self._known: dict[int, tuple[_Value, Tensor]] = {}
        self._source_values: list[_Value] = []
        self._constants: dict[_Value, Tensor] = {}
        self._calls: list[tuple[Any, ...]] = []
        self._hash, token = hashlib.sha256(), _TRACING.set(True)
        try:
            with torch.random.fork_rng(devices=[]):
                before = torch.get_rng_state()
                with self:
                    self.result = function()
                if not torch.get_rng_state().equal(before):
                    self.obstacle = "it draws random numbers"
        finally:
            _TRACING.reset(token)
        self._outputs = self._described(self.result)
        self._hash.update(repr(self._outputs).encode())

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        # A property, such as `T`, is called as its descriptor's `__get__`.
        name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        if name in _READS:
            self.obstacle = f"it reads a tensor's values, by `{name}`"
        if name == "__setitem__" or leaves_of(result):
            given = self._described((args, kwargs or {}))
            call = (func, *given, mapped(result, self._new_value))
            self._hash.update(repr((getattr(func, "__module__", ""), name, *call[1:])).encode())
            self._calls.append(call)
        return result

    def again(self, sources: Sequence[Tensor]) -> list[Tensor]:
        """The leaves of the result, for other sources."""
        values = dict(zip(self._source_values, sources, strict=True))
        values |= {value: constant.clone() for value, constant in self._constants.items()}
        for func, args, kwargs, made in self._calls:
            args, kwargs = mapped((args, kwargs), values.__getitem__, _Value)
            values |= zip(leaves_of(made, _Value), leaves_of(func(*args, **kwargs)), strict=True)
        return [values[value] for value in leaves_of(self._outputs, _Value)]

    def _described(self, nest: Any) -> Any:
        for array in leaves_of(nest, np.ndarray):
            self._hash.update(array.tobytes())
        return mapped(nest, self._value_of)

    def _value_of(self, tensor: Tensor) -> _Value:
        if id(tensor) in self._known:
            return self._known[id(tensor)][0]
        value = self._new_value(tensor)
        self._hash.update(repr((tensor.shape, tensor.dtype)).encode())
        if id(tensor) in self._variables:
            self.sources.append(tensor)
            self._source_values.append(value)
        else:
            content = tensor.detach().cpu().numpy()
            with torch.inference_mode(False):
                self._constants[value] = torch.tensor(content)
            self._hash.update(content.tobytes())
        return value

    def _new_value(self, tensor: Tensor) -> _Value:
        # The tensor is kept, so that its id stays its own.
        return self._known.setdefault(id(tensor), (_Value(len(self._known)), tensor))[0]


def mapped(nest: Any, change: Callable[[Any], Any], kind: type = Tensor) -> Any:
    """A nest of tuples, lists and dicts, with each leaf of that kind changed."""
    if isinstance(nest, kind):
        return change(nest)
    if isinstance(nest, dict):
        return {key: mapped(each, change, kind) for key, each in nest.items()}
    if isinstance(nest, tuple | list):
        items = [mapped(each, change, kind) for each in nest]
        return items if isinstance(nest, list) else tuple(items)
    return nest


def leaves_of(nest: Any, kind: type = Tensor) -> list[Any]:
    found: list[Any] = []
    mapped(nest, found.append, kind)
    return found
