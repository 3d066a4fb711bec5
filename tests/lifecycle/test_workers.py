"""Lessons on several cores: where they go, what crosses over, and that the life stays the same."""

from contextlib import closing
from itertools import cycle

import numpy as np
import pytest

from tests.support.lives import Life, assert_same
from tests.support.specialists import EAGER, born_having_babbled
from uema.lifecycle import resources
from uema.lifecycle.training import child_process, learner_pool
from uema.lifecycle.training.learner_pool import placed
from uema.lifecycle.training.trainer import LearnerGroup

LAYERS, SPECIALISTS, BODY = LearnerGroup
#: Through five lessons and a sleep.
TICKS = 150


@pytest.fixture(scope="module")
def grown():
    with born_having_babbled():
        life = Life(EAGER | {"specialists.patience": 2}).live(353)
    assert life.organism.controller.roster
    return life.change({"sleep.awake_ticks": 130, "sleep.asleep_ticks": 40})


@pytest.fixture(scope="module")
def alone(grown):
    return grown.branch({"daemon.workers": 1}, parallel=True).live(TICKS)


def assert_same_life(life, other):
    assert_same(life, other)
    for ours, theirs in zip(life.moments, other.moments, strict=True):
        assert ours.events == theirs.events
        np.testing.assert_equal(ours.metrics, theirs.metrics)


def test_a_life_is_the_same_on_eight_workers_as_on_one(grown, alone):
    life = grown.branch({"daemon.workers": 8}, parallel=True)
    with closing(life.organism):
        assert_same_life(life.live(TICKS), alone)
        assert all(each._known for each in life.organism.scheduler._pool.processes)
    assert alone.organism.scheduler._pool is None and alone["asleep"][-TICKS:].any()


def test_a_life_is_the_same_on_two_workers_while_its_learners_move_between_them(
    grown, alone, monkeypatch
):
    places = cycle([
        [[BODY, LAYERS, SPECIALISTS], []], [[BODY], [LAYERS, SPECIALISTS]],
        [[BODY, SPECIALISTS], [LAYERS]], [[BODY, LAYERS], [SPECIALISTS]],
    ])  # fmt: skip
    monkeypatch.setattr(learner_pool, "placed", lambda *_: next(places))
    life = grown.branch({"daemon.workers": 2}, parallel=True)
    with closing(life.organism):
        assert_same_life(life.live(TICKS), alone)


def test_learners_that_keep_their_state_come_to_the_same_as_those_restored_for_each_lesson(
    grown, alone
):
    life = grown
    for _ in range(5):
        life = life.branch().live(TICKS // 5)
    assert_same_life(life, alone)


def test_a_learner_is_sent_its_state_once_and_sends_back_only_what_changed(grown, monkeypatch):
    sent, link = [], child_process.Link
    send = link.send
    monkeypatch.setattr(link, "send", lambda self, each: send(self, sent.append(each) or each))
    monkeypatch.setattr(learner_pool, "placed", lambda *_: [list(LearnerGroup), []])
    life = grown.branch({"daemon.workers": 2, "mind.updates": 0}, parallel=True)
    with closing(life.organism):
        before = life.live(33).organism.scheduler._learned
        after = life.live(32).organism.scheduler._learned
    first, *later = (message[1] for message in sent)
    assert all(array is not None for array in first.values())
    assert later and all(array is None for state in later for array in state.values())
    assert after["causal/adam/mean/source"] is before["causal/adam/mean/source"]
    assert after["causal/weights/source"] is before["causal/weights/source"]
    moved = "body_model/weights/network.forward_model.sense_codes"
    assert (after[moved] != before[moved]).any()


def test_the_acting_core_takes_lessons_only_when_it_has_time():
    seconds = {LAYERS: 3, SPECIALISTS: 1, BODY: 5}
    assert placed(seconds, acting=9, processes=1) == [[BODY, LAYERS, SPECIALISTS], []]
    assert placed(seconds, acting=3, processes=1) == [[BODY, SPECIALISTS], [LAYERS]]
    assert placed(seconds, acting=3, processes=3) == [[BODY], [LAYERS], [SPECIALISTS], []]


@pytest.mark.parametrize(
    ("cores", "memory", "workers"), [(8, 64e9, 8), (1, 64e9, 1), (8, 2.1e9, 3), (8, 1e9, 1)]
)
def test_workers_fit_the_cores_and_the_memory(monkeypatch, cores, memory, workers):
    monkeypatch.setattr(resources, "usable_cores", lambda: cores)
    monkeypatch.setattr(resources, "_usable_memory", lambda: memory)
    assert resources.default_workers() == workers
