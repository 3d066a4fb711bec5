import numpy as np
import pytest

from uema.lifecycle.assessment.segmentation import identity_switches, match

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
