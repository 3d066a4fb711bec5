"""Rewrites an exported graph so that it has fewer nodes. A node costs more than most of them do."""

from typing import Any

import numpy as np
from onnxscript import ir, optimizer

_VIEWS = ("Reshape", "Squeeze", "Unsqueeze", "Flatten")


def merge_views(model: ir.Model) -> None:
    """Each chain of nodes that only change a shape becomes one `Reshape`, or none."""
    graph = model.graph
    for node in list(graph):
        result = node.outputs[0]
        if not _is_view(node) or result.is_graph_output():
            continue
        source: Any = node.inputs[0]
        while (maker := source.producer()) and _is_view(maker):
            source = maker.inputs[0]
        if source.shape != result.shape:
            assert result.shape is not None
            sizes = ir.tensor(np.array(result.shape.numpy(), np.int64))
            shape = ir.node("Constant", [], {"value": sizes})
            view = ir.node("Reshape", [source, shape.outputs[0]], {"allowzero": 1})
            graph.insert_before(node, [shape, view])
            source = view.outputs[0]
            source.shape, source.type = result.shape, result.type
        result.replace_all_uses_with(source)
    optimizer.remove_unused_nodes(model)


def _is_view(node: ir.Node) -> bool:
    shape = node.outputs[0].shape
    if shape is None or not shape.is_static():
        return False
    if node.op_type == "Transpose" and "perm" in node.attributes:
        order = node.attributes["perm"].as_ints()
        long = [axis for axis, size in zip(order, shape.numpy(), strict=True) if size > 1]
        return long == sorted(long)
    return node.op_type in _VIEWS
