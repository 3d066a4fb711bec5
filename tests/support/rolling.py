"""Rolls the infant over, through the commands of any learner."""

import numpy as np

from uema.agent.body.feats import Rolls
from uema.agent.common.readings import TARGET_STEP

#: Targets of three key postures, to prone and to supine. The cross-entropy method found them, in
#: bodies of 3, 6 and 12 months. The other motors are as in sleep.
# fmt: off
KEYS = {
    "waist_lean":            (( 0.0, -0.2, -0.2), ( 0.5, -0.4, -0.7)),
    "waist_twist":           (( 0.7,  0.9,  0.0), ( 0.1,  0.4, -0.5)),
    "waist_bend":            ((-0.2, -0.6, -1.0), ( 0.8,  0.4,  0.9)),
    "neck_turn":             (( 0.5,  0.2,  0.6), ( 0.3,  0.4, -0.5)),
    "neck_nod":              ((-0.2, -0.7, -1.0), ( 1.0,  0.5, -0.4)),
    "left_shoulder_swing":   ((-0.7, -0.3, -0.2), (-0.5, -0.1,  0.5)),
    "left_shoulder_raise":   (( 0.2,  0.7, -0.4), ( 0.0, -0.4, -0.2)),
    "left_shoulder_twist":   (( 0.0,  0.5,  0.4), ( 0.3,  0.1,  0.5)),
    "left_elbow":            ((-0.3,  0.7, -0.2), (-0.5,  0.4, -0.1)),
    "right_shoulder_swing":  (( 0.0,  0.3,  0.4), ( 0.5,  0.6,  0.8)),
    "right_shoulder_raise":  ((-0.3,  0.1,  1.0), (-0.6,  0.3,  0.5)),
    "right_shoulder_twist":  (( 0.0, -0.5,  0.7), ( 0.9, -0.7, -0.5)),
    "right_elbow":           ((-0.5,  0.7,  0.2), (-0.4,  0.1,  0.5)),
    "left_hip_flex":         (( 0.8,  0.9, -0.1), ( 0.9, -0.4,  0.2)),
    "left_hip_spread":       (( 0.6,  0.0,  0.7), ( 0.0,  0.5,  0.4)),
    "left_knee":             ((-0.5, -0.3, -0.2), ( 0.2,  0.4,  0.4)),
    "right_hip_flex":        (( 0.7,  0.4,  0.9), (-0.1, -0.4,  0.3)),
    "right_hip_spread":      ((-0.1,  0.7, -0.4), ( 0.3,  0.5,  0.2)),
    "right_knee":            ((-0.8, -0.9,  0.8), (-0.7, -0.7,  0.2)),
}
# fmt: on
_KEY_TICKS, _FLAT_TICKS = 14, 24


def rolling(world, to):
    """Commands without end: the three postures, then lying flat, and the same again."""
    flat, keys = world.plan.sleep_rest, np.tile(world.plan.sleep_rest, (3, 1))
    for motor, both in KEYS.items():
        keys[:, world.plan.motors.index(motor)] = both[to == "supine"]
    while True:
        for goal in [*np.repeat(keys, _KEY_TICKS, 0), *[flat] * _FLAT_TICKS]:
            yield ((goal - world.muscles.target) / TARGET_STEP).clip(-1, 1).astype(np.float32)


def attempt(world, to, commands, ticks=160):
    """The ticks that it takes them to roll to that side, or None; and the worst pain. A prickly toy
    hurts however the infant moves, so ticks on which one is touched are left out of that."""
    rolls, pain = Rolls(), 0.0
    rolls.update(world.truth())
    prickly = [toy.prickly for toy in world.scene.toys]
    for tick, command in zip(range(1, ticks + 1), commands, strict=False):
        assert world.act(command)
        readings, truth = world.sense(eyes_open=False)
        pain = max(pain, float(readings.pain.max()) * (not truth.touching[prickly].any()))
        if rolls.update(truth) == to:
            return tick, pain
    return None, pain
