"""Compares each call of a graph with plain torch."""

import numpy as np

from uema.agent.common.graph import Graph
from uema.agent.common.tracing import leaves_of


def checked_graphs(monkeypatch, only=None):
    """The names of the graphs that have run. Any other than `only` runs eagerly."""
    call, checked = Graph.__call__, set()

    def both(graph, *arguments, **fixed):
        expected = call(Graph("", graph.function, enabled=False), *arguments, **fixed)
        if only and graph.name not in only:
            return expected
        found = call(graph, *arguments, **fixed)
        for a, b in zip(*(leaves_of(each, np.ndarray) for each in (found, expected)), strict=True):
            # A pixel on the edge of two slots may go to either.
            assert np.isclose(a, b, rtol=2e-3, atol=2e-3, equal_nan=True).mean() > 0.99, graph.name
        assert graph._bound and all(graph._bound.values()), f"{graph.name} runs eagerly"
        checked.add(graph.name)
        return found

    monkeypatch.setattr(Graph, "__call__", both)
    return checked
