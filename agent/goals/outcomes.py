"""Remembered outcomes, from which goals are picked. They are readings, so they never go stale.

There are three kinds. A touch is kept for each pair of a limb's end and a patch of skin: the moment
they were felt to meet, or else the nearest miss. A sight is a moment at which the far end of
something labelled self was in the middle of the view. A place is any moment at all.
"""

from dataclasses import dataclass

import numpy as np

from uema.agent.common.readings import Array, Readings
from uema.agent.common.vocabulary import Kind
from uema.agent.goals.sighting import line_of_sight, no_tallies, tally
from uema.agent.goals.skin_geometry import SkinGeometry

SIGHTS, PLACES = 12, 32
#: Ticks between two remembered places.
_PLACE_TICKS = 97
#: How far each tick of pursuit moves a sight's worth toward what is then seen.
_SIGHT_DOUBT = 0.002
#: What a remembered sight, and a miss in metres, lose in a tick, so that newer ones get their turn.
_SIGHT_FADING, _MISS_FADING = 2e-5, 1e-6
_FORGIVING_TICKS = 20_000
#: Metres by which a miss must shrink to make up for one setback.
PROGRESS = 0.01
NEVER = -(10**9)


@dataclass(frozen=True)
class Remembered:
    """(outcome, ...) arrays, which are changed in place."""

    ticks: Array
    angles: Array
    ends: Array
    #: For a sight: the limb that was felt to be there.
    seen_limb: Array
    #: How near it came to its kind's ideal, which is 0.
    miss: Array
    #: Wellness then and in pursuing it, less what the body was used to.
    ease: Array
    #: When it last came about, and when it was last pursued.
    last_had: Array
    last_tried: Array
    #: Pursuits since it last came about or came clearly nearer.
    setbacks: Array
    #: Not by outcome: the counts from which the line of sight is learned.
    tallies: Array

    @staticmethod
    def nothing_yet(geometry: SkinGeometry) -> "Remembered":
        count, plan = len(kinds_of(geometry)), geometry.plan
        return Remembered(
            np.full(count, NEVER),
            np.zeros((count, len(plan.joint_limb)), np.float32),
            np.zeros((count, len(plan.limb_ends), 3), np.float32),
            np.zeros(count, int),
            np.ones(count, np.float32),
            np.zeros(count, np.float32),
            np.full(count, NEVER),
            np.full(count, NEVER),
            np.zeros(count, np.float32),
            no_tallies(),
        )


def kinds_of(geometry: SkinGeometry) -> Array:
    """The kind of each outcome."""
    return np.repeat([Kind.TOUCH, Kind.SIGHT, Kind.PLACE], [len(geometry.pairs), SIGHTS, PLACES])


def remember(
    memory: Remembered,
    geometry: SkinGeometry,
    readings: Readings,
    sight: tuple[float, float],
    ease: float,
    tick: int,
    pursued: int,
    babbling: bool,
) -> None:
    """Keep this tick for every outcome that it comes nearer to than what is kept.

    `pursued` is an outcome, or -1. Sights are gathered only while `babbling`: among goals, limbs
    often lie across the face, and the head in postures that it cannot find again.
    """
    touches = len(geometry.pairs)
    misses = np.full(len(memory.miss), np.inf)
    misses[:touches] = geometry.misses(readings)
    met = np.flatnonzero(misses == 0)
    (seen, quality), seen_limb = sight, 0
    can_see_limbs = len(geometry.plan.eye_parts) and len(geometry.limb_patches)
    if touches <= pursued < touches + SIGHTS:
        # A sight that was only a glimpse, and cannot be had again, soon counts for less.
        memory.miss[pursued] += _SIGHT_DOUBT * (1 - quality - memory.miss[pursued])
    elif babbling and can_see_limbs and tick % 2:
        places, patches = geometry.limbs_from_eye(readings), geometry.limb_patches
        tally(memory.tallies, places, geometry.plan.patch_size[patches], seen)
        if quality:
            in_line = places @ line_of_sight(memory.tallies) / np.linalg.norm(places, axis=1)
            seen_limb = geometry.patch_limb[patches[in_line.argmax()]]
            misses[touches + memory.miss[touches : touches + SIGHTS].argmax()] = 1 - quality
    if tick % _PLACE_TICKS == 0:
        misses[touches + SIGHTS + tick // _PLACE_TICKS % PLACES] = 0
    memory.miss[:touches] += _MISS_FADING * (memory.miss[:touches] > 0)
    memory.setbacks[:] *= 1 - 1 / _FORGIVING_TICKS
    memory.miss[touches : touches + SIGHTS] += _SIGHT_FADING
    better = np.flatnonzero(misses <= memory.miss)
    gains = np.where(misses[better] == 0, np.inf, memory.miss[better] - misses[better])
    memory.setbacks[better] = (memory.setbacks[better] - gains / PROGRESS).clip(min=0)
    memory.ticks[better], memory.miss[better], memory.ease[better] = tick, misses[better], ease
    memory.angles[better] = readings.senses["proprioception"][:, 0]
    memory.ends[better] = readings.senses["parts"][geometry.plan.limb_ends, :3]
    memory.last_had[met] = tick
    memory.seen_limb[better] = seen_limb
