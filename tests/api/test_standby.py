"""A life stays in memory between two calls of `live`, and is the same life for it."""

import gc

import pytest

from tests.support import counting
from uema import api


@pytest.fixture
def built(uema, monkeypatch):
    """The organisms that have been built, each with whether it has been closed."""
    for name, value in uema.variables.items():
        monkeypatch.setenv(name, value)
    found, build = {}, counting.Organism.__init__
    monkeypatch.setattr(
        counting.Organism, "__init__", lambda *a: found.update({a[0]: False}) or build(*a)
    )
    monkeypatch.setattr(counting.Organism, "close", lambda self: found.update({self: True}))
    return found


def test_short_calls_restore_once_and_equal_one_long_call(uema, straight, built):
    life = api.start_life("a", {"preset": "tiny"})
    built.clear()
    for tick in (7, 30, 31, 90):
        assert life.live(tick).tick == tick and life.status()["state"] == "stopped"
    assert list(built.values()) == [False]
    del life
    gc.collect()
    assert list(built.values()) == [True]
    assert uema.status("a")["digest"] == straight.live("a", 90)["digest"]
    assert uema.arrays("a") == straight.arrays("a")


def test_a_life_that_went_on_elsewhere_is_restored(uema, straight, built):
    life = api.start_life("a", {"preset": "tiny"}).live(10)
    assert uema.spawn("start", "a", "--until=25").wait() == 0
    assert life.live(40).status()["digest"] == straight.live("a", 40)["digest"]
    assert uema.arrays("a") == straight.arrays("a")


def test_one_life_is_held_at_most_and_none_after_a_failure(built, monkeypatch):
    first, second = (api.start_life(name, {"preset": "tiny"}).live(5) for name in "ab")
    assert list(built.values()).count(False) == 1
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(counting.Organism, "step", lambda self: 1 / 0)
        second.live(9)
    assert all(built.values())
    assert first.live(9).status()["digest"] == second.live(9).status()["digest"]


def test_the_real_organism_is_exact_though_torch_was_changed_between_calls(real):
    import torch

    life = api.start_life("a", {"preset": "tiny"}, real.path).live(13)
    torch.set_num_threads(2)
    life.live(27).live(45)
    assert torch.get_num_threads() == 1
    assert life.status()["digest"] == real.live("b", 45)["digest"]
    with life.agent() as agent, life.agent() as twin:
        steps, whole = [agent.step() for _ in range(3)], twin.step(3)
        assert all(each.identical(whole.isel(tick=[n])) for n, each in enumerate(steps))
