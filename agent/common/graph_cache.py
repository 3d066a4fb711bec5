"""Exports traces to ONNX, and keeps the graphs on disk. They hold no weights."""

import hashlib
import logging
import math
import tempfile
import warnings
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from torch import Tensor, nn

from uema.agent.common.cache_folder import graphs_folder
from uema.agent.common.tracing import Trace

#: Raise it when a trace is exported in another way.
_RECIPE = 2
_LIBRARIES = ("torch", "onnx", "onnxscript", "onnxruntime")
_DIGEST_BYTES = 32

_log = logging.getLogger("uema.graphs")
_sessions: dict[str, onnxruntime.InferenceSession | None] = {}


def session_of(trace: Trace, name: str) -> onnxruntime.InferenceSession | None:
    """Its inputs are `in0`, `in1` and so on, for the sources. None if it cannot be exported."""
    if trace.digest not in _sessions:
        path = graphs_folder() / _versions() / f"{trace.digest}.graph"
        model = _stored(path)
        if model is None:
            _log.info("preparing the graph of %s", name)
            model = _exported(trace, name)
            _store(path, model)
        _sessions[trace.digest] = _opened(model) if model else None
    return _sessions[trace.digest]


@cache
def _versions() -> str:
    return "_".join([str(_RECIPE), *map(metadata.version, _LIBRARIES)])


def _stored(path: Path) -> bytes | None:
    """A file is a digest and then the model, which is empty for what cannot be exported."""
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(model := content[_DIGEST_BYTES:]).digest() == content[:_DIGEST_BYTES]:
            return model
    return None


def _store(path: Path, model: bytes) -> None:
    # Where nothing can be written, each process exports for itself, and gets the same graph.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(model).digest() + model)
        Path(file.name).replace(path)


def _opened(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The thread count would change the results.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class _Traced(nn.Module):
    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._again = trace.again

    def forward(self, *sources: Tensor) -> list[Tensor]:
        return [each.clone() for each in self._again(sources)]


def _exported(trace: Trace, name: str) -> bytes:
    """Only a refusal of the exporter or the runtime makes it empty. A passing failure is raised,
    since a life that ran eagerly for once would not be the same life."""
    from onnxruntime.capi import onnxruntime_pybind11_state as runtime
    from onnxscript import opset20

    from uema.agent.common.graph_passes import merge_views

    def exp2(self: Any) -> Any:
        # The exporter's own is a power, which is many times as slow.
        ln2: Any = opset20.Constant(value_float=math.log(2))
        return opset20.Exp(opset20.Mul(self, ln2))

    def linear(input: Any, weight: Any, bias: Any = None) -> Any:
        # The runtime would add these two views itself, too late for them to be merged with others.
        rows = opset20.Flatten(input, axis=len(input.shape) - 1)
        shape: Any = opset20.Constant(value_ints=[*input.shape[:-1], weight.shape[0]])
        return opset20.Reshape(opset20.Gemm(rows, weight, bias, transB=1), shape)

    translations: dict[Any, Any] = {
        torch.ops.aten.exp2.default: exp2,
        torch.ops.aten.linear.default: linear,
    }
    refusals = (
        torch.onnx.OnnxExporterError,
        runtime.NotImplemented,
        runtime.InvalidGraph,
        runtime.Fail,
    )
    for noisy in (
        "torch.onnx",
        "torch.export",
        "torch.fx",
        "torch._subclasses",
        "onnxscript",
        "onnx_ir",
    ):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    with warnings.catch_warnings(action="ignore"), torch.inference_mode(False), torch.no_grad():
        sources = tuple(torch.zeros(each.shape, dtype=each.dtype) for each in trace.sources)
        try:
            program = torch.onnx.export(
                _Traced(trace).eval(),
                sources,
                input_names=[f"in{number}" for number in range(len(sources))],
                opset_version=20,
                custom_translation_table=translations,
                verbose=False,
            )
            assert program and program.exported_program
            if program.exported_program.range_constraints:
                raise torch.onnx.OnnxExporterError("a shape depends on its data")
            merge_views(program.model)
            for node in program.model.graph:
                node.metadata_props.clear()
            model: bytes = program.model_proto.SerializeToString()
            _opened(model)
        except refusals as error:
            if isinstance(error.__cause__, MemoryError | OSError):
                raise error.__cause__ from None
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            _log.info("%s runs eagerly, since it cannot be exported: %s", name, cause)
            return b""
    return model
