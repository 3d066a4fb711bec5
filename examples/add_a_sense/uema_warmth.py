"""A new sense: each hand feels how near it is to a warm spot above the chest."""

import numpy as np

from uema.agent.senses import Sense

SPOT, REACH = np.array([0.1, 0.0, 0.3]), 0.15


def measure(model, data):
    hands = np.array([data.body(name).xpos for name in ("left_hand", "right_hand")])
    return np.exp(-np.linalg.norm(hands - SPOT, axis=1) / REACH)


warmth = Sense(measure)
