from contextlib import closing

import numpy as np
import pytest

from tests.support.lives import Life
from uema.lifecycle.assessment.assess import shared_out
from uema.lifecycle.assessment.groups import GROUPS
from uema.lifecycle.assessment.segmentation import identity_switches, match
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.assessment.worker import Worker

# Background, two of body, and two toys, on ten ticks.
TRUTH = np.tile([0, 1, 1, 2, 3], (10, 1))


def test_several_slots_may_make_the_body_but_a_toy_gets_one():
    assert match(np.tile([0, 1, 2, 3, 4], (10, 1)), TRUTH, 5).iou == {1: 1, 2: 1, 3: 1}
    shared = match(np.tile([0, 1, 1, 3, 3], (10, 1)), TRUTH, 5).iou
    assert sorted([shared[2], shared[3]]) == [0, 0.5]


def test_one_matching_serves_the_whole_clip():
    masks = np.array([[0, 1, 1, 2, 3]] * 5 + [[0, 1, 1, 3, 2]] * 5)
    assert match(masks, TRUTH, 4).iou[2] == pytest.approx(1 / 3)
    assert identity_switches(masks, TRUTH, 4) == 2


def test_groups_are_shared_out_evenly_and_those_that_read_the_past_stay():
    every = range(len(GROUPS))
    own, other = shared_out(list(every), 2)
    assert sorted(own + other) == list(every) and not any(GROUPS[n].reads_past for n in other)
    loads = [sum(GROUPS[n].seconds for n in share) for share in (own, other)]
    assert max(loads) < 1.2 * min(loads)


def test_a_worker_gives_the_figures_that_this_process_does():
    organism = Life().live(100).organism
    groups = [n for n, group in enumerate(GROUPS) if group.beginnings[0] in ("slots.", "dynamics.")]
    with closing(Worker(organism, groups)) as worker:
        subject = Subject(organism)
        assert worker.result() == {n: GROUPS[n].figures(subject) for n in groups}
