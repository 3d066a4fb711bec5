"""Steps as exported graphs. The graphs are cached as a user's are, so only a first run is slow."""

import logging
from contextlib import closing

import numpy as np
import pytest
import torch
from torch import nn

from tests.support.contexts import context
from tests.support.graphs import checked_graphs
from tests.support.lives import Life, assert_same
from tests.support.specialists import EAGER, born_having_babbled
from uema.agent.common import graph_cache
from uema.agent.common.component import Component
from uema.agent.common.graph import Graph

X = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def exports(tmp_path, monkeypatch, caplog):
    """The number of graphs that have been exported, into an empty cache."""
    monkeypatch.setenv("UEMA_CACHE", str(tmp_path))
    monkeypatch.setattr(graph_cache, "_sessions", {})
    caplog.set_level(logging.INFO, "uema.graphs")
    return lambda: sum("preparing" in message for message in caplog.messages)


def is_exported(graph):
    return all(graph._bound.values())


def test_a_graph_follows_weights_that_change_or_are_replaced_and_heeds_hooks(exports):
    layer = nn.Linear(3, 4)
    graph = Graph("layer", lambda given: {"y": layer(given["x"]).tanh()}, layer, enabled=True)

    def agrees():
        return graph({"x": X})["y"] == pytest.approx(
            layer(torch.tensor(X)).tanh().detach(), abs=1e-6
        )

    first = graph({"x": X})["y"]
    assert agrees() and is_exported(graph)
    with torch.no_grad():
        layer.weight.mul_(-2)
    assert agrees() and (graph({"x": X})["y"] != first).all()
    layer.bias = nn.Parameter(torch.ones(4))
    assert agrees()
    with layer.register_forward_hook(lambda *given: 0 * given[-1]):
        assert not graph({"x": X})["y"].any()
    assert agrees() and exports() == 1


def test_the_cache_is_keyed_by_what_a_function_does_and_survives_damage(exports, tmp_path):
    def result(factor, offset=(1, 2, 3)):
        graph_cache._sessions.clear()
        shift = torch.tensor(offset)
        return Graph("scale", lambda x: x * factor + shift, enabled=True)(X)

    assert result(2.0) == pytest.approx(2 * X + (1, 2, 3)) and exports() == 1
    assert result(2.0) == pytest.approx(2 * X + (1, 2, 3)) and exports() == 1
    assert result(3.0) == pytest.approx(3 * X + (1, 2, 3)) and exports() == 2
    assert result(3.0, (0, 0, 0)) == pytest.approx(3 * X) and exports() == 3
    for file in tmp_path.rglob("*.graph"):
        file.write_bytes(file.read_bytes()[:-1])
    assert result(2.0) == pytest.approx(2 * X + (1, 2, 3)) and exports() == 4


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + torch.randn(3),
        lambda x: x if x.sum() > 0 else -x,
        lambda x: torch.from_numpy(np.sort(x.numpy())),
        lambda x: x[x > 0].sum(),
        lambda x: torch.linalg.cholesky(x @ x.T + torch.eye(2)),
    ],
    ids=["draws", "branches", "uses numpy", "has shapes of its data", "has no ONNX form"],
)
def test_what_cannot_be_exported_runs_eagerly(function, exports):
    graph = Graph("odd", function, enabled=True)
    for x in (X, X + 1, X - 1):
        torch.manual_seed(0)
        found = graph(x)
        torch.manual_seed(0)
        assert (found == function(torch.tensor(x)).numpy()).all()
    assert not is_exported(graph)


@pytest.fixture(scope="module")
def grown():
    """With a specialist, and every graph of its mind in use."""
    with born_having_babbled():
        life = Life(EAGER | {"specialists.most": 1, "lesions.coherence": 0.5}).live(370)
    return life.change({"mind.graphs": True})


def test_every_step_of_the_mind_is_exported_and_agrees_with_eager_torch(grown, monkeypatch):
    checked = checked_graphs(monkeypatch)
    grown.branch().live(45)
    assert len(checked) == 10


def test_a_life_on_graphs_is_exact_across_restores_and_cores(grown):
    whole, broken = grown.branch().live(50), grown.branch().live(9).branch().live(8)
    broken = broken.branch(parallel=True)
    with closing(broken.organism):
        assert_same(broken.live(33), whole)


def test_what_a_plug_in_derives_in_python_from_its_weights_is_never_frozen(exports):
    class Tempered(Component):
        def prepare(self):
            self.temperature = float(self.level)

    component = Tempered(context("tempered"))
    component.register_buffer("level", torch.tensor(2.0))
    graph = Graph("tempered", lambda x: x / component.temperature, component, enabled=True)
    for level in (2.0, 4.0):
        component.restore({"weights/level": np.float32(level)})
        assert graph(X) == pytest.approx(X / level)
    assert not exports()
