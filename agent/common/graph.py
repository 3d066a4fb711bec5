"""Runs a step of the acting mind as an exported graph, which reads the weights where they lie."""

import logging
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from uema.agent.common.graph_cache import session_of
from uema.agent.common.readings import Array
from uema.agent.common.tracing import Trace, leaves_of, mapped

#: Readings come in small types, and Python's floats are long. A step gets them all as float32.
_KEPT_TYPES = (np.dtype(bool), np.dtype(np.int64))

_log = logging.getLogger("uema.graphs")

#: A tensor as an entry of one of its module's dicts.
_Place = tuple[dict[str, Any], str]


class Graph:
    """Calls a pure torch function with arrays, through ONNX Runtime if it is `enabled`.

    Each positional argument is an array, a number, or a dict of them, and reaches the function as
    tensors. The result is a tuple or dict of such, and comes back as arrays. Keyword arguments and
    shapes are fixed in a graph, and each combination of them has its own.

    The tensors of the `owners`, and of the modules that they use, may change between calls. Any
    other value that the function reads must not: make a new `Graph` when settings change. It runs
    eagerly if it draws random numbers, branches on its data or cannot be exported, and while a
    module has a forward hook. The two ways round differently, so that choice never depends on time.
    """

    def __init__(
        self, name: str, function: Callable[..., Any], *owners: nn.Module, enabled: bool
    ) -> None:
        self.name, self.function, self.owners, self.enabled = name, function, owners, enabled
        self._bound: dict[Any, _Bound | None] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": {}}

    def __call__(self, *arguments: Any, **fixed: Any) -> Any:
        if self.enabled:
            values = [
                v
                for each in arguments
                for v in (each.values() if isinstance(each, dict) else (each,))
            ]
            names = [tuple(each) for each in arguments if isinstance(each, dict)]
            key = (*fixed.items(), *names, *[getattr(value, "shape", ()) for value in values])
            bound = self._bound.get(key)
            if key not in self._bound or (bound and not bound.follows_weights()):
                bound = self._bound[key] = self._bind(arguments, fixed)
            if bound and not bound.is_hooked():
                return bound.run(values)
        with torch.no_grad():
            return mapped(self.function(*_as_tensors(arguments), **fixed), _as_array)

    def _bind(self, arguments: Sequence[Any], fixed: dict[str, Any]) -> "_Bound | None":
        modules, given = _reachable(self.owners), _as_tensors(arguments)
        if not all(map(_is_exportable, modules)):
            return None
        hooks = [
            table for each in modules for table in (each._forward_hooks, each._forward_pre_hooks)
        ]
        places: dict[int, _Place] = {
            id(value): (table, key)
            for each in modules
            for table in (each._parameters, each._buffers, vars(each))
            for key, value in table.items()
            if isinstance(value, Tensor)
        }
        inputs = leaves_of(given)
        with torch.no_grad(), _emptied(hooks):
            weights = [table[key] for table, key in places.values()]
            trace = Trace(lambda: self.function(*given, **fixed), [*inputs, *weights])
        if trace.obstacle:
            _log.debug("%s runs eagerly, since %s", self.name, trace.obstacle)
            return None
        session = session_of(trace, self.name)
        return session and _Bound(session, trace, inputs, places, hooks)


class _Bound:
    """A graph with a buffer for each of its inputs and outputs."""

    def __init__(
        self,
        session: Any,
        trace: Trace,
        inputs: list[Tensor],
        places: dict[int, _Place],
        hooks: list[Any],
    ) -> None:
        self._session, self._binding, self._hooks = session, session.io_binding(), hooks
        #: How many hooks torch had ever been given when these modules last had none.
        self._unhooked_at = -1
        positions = {id(each): position for position, each in enumerate(inputs)}
        needed = {each.name for each in session.get_inputs()}
        self._inputs: list[tuple[int, Array]] = []
        self._names, self._tables, self._keys = list[str](), list[dict[str, Any]](), list[str]()
        for number, source in enumerate(trace.sources):
            if (name := f"in{number}") not in needed:
                continue
            if id(source) in positions:
                self._inputs.append((positions[id(source)], buffer := _buffer_like(source)))
                self._binding.bind_input(name, *_described(buffer))
            else:
                self._names.append(name)
                self._tables.append(places[id(source)][0])
                self._keys.append(places[id(source)][1])
        self._outputs = mapped(trace.result, _buffer_like)
        for output, buffer in zip(
            session.get_outputs(), leaves_of(self._outputs, np.ndarray), strict=True
        ):
            self._binding.bind_output(output.name, *_described(buffer))
        self._weights: list[Array] = []
        self._addresses: list[int] = []
        self.follows_weights()

    def is_hooked(self) -> bool:
        if self._unhooked_at != RemovableHandle.next_id and not any(self._hooks):
            self._unhooked_at = RemovableHandle.next_id
        return self._unhooked_at != RemovableHandle.next_id

    def follows_weights(self) -> bool:
        """Binds anew a tensor that has been replaced. False if it is of another shape or type."""
        addresses = list(map(Tensor.data_ptr, map(operator.getitem, self._tables, self._keys)))
        if addresses == self._addresses:
            return True
        weights = []
        for number, (table, key) in enumerate(zip(self._tables, self._keys, strict=True)):
            if self._addresses and addresses[number] == self._addresses[number]:
                weights.append(self._weights[number])
                continue
            if not table[key].is_contiguous():
                table[key].data = table[key].contiguous()
                addresses[number] = table[key].data_ptr()
            # The array keeps the memory alive for as long as it is bound.
            weights.append(weight := table[key].detach().numpy())
            if self._weights and _kind(weight) != _kind(self._weights[number]):
                return False
            self._binding.bind_input(self._names[number], *_described(weight))
        self._weights, self._addresses = weights, addresses
        return True

    def run(self, values: list[Any]) -> Any:
        for position, buffer in self._inputs:
            buffer[...] = values[position]
        self._session.run_with_iobinding(self._binding)
        return _copied(self._outputs)


def _copied(nest: Any) -> Any:
    if type(nest) is dict:
        return {k: v.copy() if type(v) is np.ndarray else _copied(v) for k, v in nest.items()}
    return nest.copy() if type(nest) is np.ndarray else tuple(map(_copied, nest))


def _as_tensors(arguments: Sequence[Any]) -> list[Any]:
    def tensor(value: Any) -> Tensor:
        array = np.asarray(value)
        return torch.tensor(array, dtype=None if array.dtype in _KEPT_TYPES else torch.float32)

    return [
        {name: tensor(value) for name, value in each.items()}
        if isinstance(each, dict)
        else tensor(each)
        for each in arguments
    ]


def _as_array(tensor: Tensor) -> Array:
    return tensor.detach().numpy().copy()


def _buffer_like(tensor: Tensor) -> Array:
    # torch aligns its memory alike every time, and the order of a vectorised sum depends on that.
    return torch.zeros(tensor.shape, dtype=tensor.dtype).numpy()


def _kind(array: Array) -> tuple[Any, ...]:
    return array.dtype, array.shape


def _described(array: Array) -> tuple[Any, ...]:
    return "cpu", 0, *_kind(array), array.ctypes.data


def _is_exportable(module: nn.Module) -> bool:
    """Its own `exportable` decides. Otherwise a plug-in's `prepare` or `restore` rules it out: they
    may keep what was learned in Python values, which a graph would hold as constants."""
    own = (getattr(type(module), name, None) for name in ("prepare", "restore"))
    is_plain = all(each.__module__.startswith("uema.") for each in own if each)
    declared = getattr(module, "exportable", None)
    return is_plain if declared is None else bool(declared)


def _reachable(owners: Sequence[nn.Module]) -> list[nn.Module]:
    """With their submodules, and the other components that they use."""
    found: dict[int, nn.Module] = {}
    waiting = list(owners)
    while waiting:
        if id(module := waiting.pop()) not in found:
            found[id(module)] = module
            waiting += [
                each
                for each in (*module.children(), *vars(module).values())
                if isinstance(each, nn.Module)
            ]
    return list(found.values())


@contextmanager
def _emptied(tables: list[dict[Any, Any]]) -> Iterator[None]:
    held = [(table, dict(table)) for table in tables if table]
    for table, _ in held:
        table.clear()
    try:
        yield
    finally:
        for table, content in held:
            table.update(content)
