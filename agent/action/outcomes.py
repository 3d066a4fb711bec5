"""Remembered outcomes, from which goals are picked. They are readings, so they never go stale.

There are three kinds. A touch is kept for each pair of a limb's end and a patch of skin: the moment
they were felt to meet, or else the nearest miss. A sight is a moment at which the far end of
something labelled self was in the middle of the view. A place is any moment at all.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor

from uema.agent.action.sighting import line_of_sight, no_tallies, tally
from uema.agent.readings import Array, BodyPlan, Readings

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
#: Two patches that press on each other feel the same force, to within this share.
_SAME_PRESSURE = 0.15
NEVER = -(10**9)


class Kind(IntEnum):
    NONE = 0
    TOUCH = 1
    SIGHT = 2
    PLACE = 3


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


class Geography:
    """Where on the body each outcome lies."""

    def __init__(self, plan: BodyPlan) -> None:
        self.plan = plan
        self._centres = torch.tensor(plan.patch_centre)
        self._parts = torch.tensor(plan.patch_part)
        patch_limb = plan.part_limb[plan.patch_part]
        palms = [np.flatnonzero(plan.patch_part == end)[:1] for end in plan.limb_ends]
        pairs = [
            (palm, patch)
            for palm in np.concatenate([np.empty(0, int), *palms])
            for patch in np.flatnonzero(plan.patch_part != plan.patch_part[palm])
        ]
        #: For each touch: the first patch of the limb's end, and the patch that it meets.
        self.pairs = np.array(pairs, int).reshape(-1, 2)
        self.pair_limbs, self.patch_limb = patch_limb[self.pairs], patch_limb
        self.limb_patches = np.flatnonzero(patch_limb > 0)
        self.kinds = np.repeat([Kind.TOUCH, Kind.SIGHT, Kind.PLACE], [len(pairs), SIGHTS, PLACES])

    def nothing_yet(self) -> Remembered:
        count, plan = len(self.kinds), self.plan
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

    def patch_places(self, parts: Tensor, patches: Array | slice = slice(None)) -> Tensor:
        """(..., patch, 3) from felt or predicted (..., part, 9) poses."""
        place, x, z = parts[..., self._parts[patches], :].split(3, -1)
        along = self._centres[patches]
        y = torch.linalg.cross(z, x)
        places: Tensor = place + along[:, :1] * x + along[:, 1:2] * y + along[:, 2:] * z
        return places

    def from_eyes(self, parts: Tensor, places: Tensor) -> Tensor:
        """(..., eye, place, 3): (..., place, 3) places in the frame of each eye's part."""
        eye, x, z = parts[..., self.plan.eye_parts, :].split(3, -1)
        axes = torch.stack([x, torch.linalg.cross(z, x), z], -1)
        return torch.matmul(places[..., None, :, :] - eye[..., None, :], axes)

    def limbs_from_eye(self, readings: Readings) -> Array:
        """(patch, 3): the limbs' skin, in the leading eye's frame."""
        parts = torch.tensor(readings.senses["parts"]).float()
        return self.from_eyes(parts, self.patch_places(parts, self.limb_patches))[0].numpy()

    def misses(self, readings: Readings) -> Array:
        """Metres between each pair, or 0 if they lie close and feel the same pressure."""
        plan, (palms, patches) = self.plan, self.pairs.T
        if not len(palms):
            return np.empty(0)
        places = self.patch_places(torch.tensor(readings.senses["parts"]).float()).numpy()
        apart = np.linalg.norm(places[palms] - places[patches], axis=1)
        on_patch = np.bincount(
            plan.skin_patch, np.expm1(readings.senses["touch"][:, 0], dtype=float)
        )
        on_palm = np.bincount(plan.patch_part, on_patch)[plan.patch_part[palms]]
        alike = np.abs(on_patch[patches] - on_palm) < _SAME_PRESSURE * on_palm
        met = alike & (apart < plan.patch_size[palms] + plan.patch_size[patches])
        return np.where(met, 0.0, np.maximum(apart - plan.patch_size[patches] / 2, 0) + 0.005)


def remember(
    memory: Remembered,
    geography: Geography,
    readings: Readings,
    sight: tuple[float, float],
    ease: float,
    tick: int,
    pursued: int,
) -> None:
    """Keep this tick for every outcome that it comes nearer to than what is kept."""
    touches = len(geography.pairs)
    misses = np.full(len(memory.miss), np.inf)
    misses[:touches] = geography.misses(readings)
    met = np.flatnonzero(misses == 0)
    (seen, quality), seen_limb = sight, 0
    if touches <= pursued < touches + SIGHTS:
        # A sight that was only a glimpse, and cannot be had again, soon counts for less.
        memory.miss[pursued] += _SIGHT_DOUBT * (1 - quality - memory.miss[pursued])
    elif len(geography.plan.eye_parts) and len(geography.limb_patches) and tick % 2:
        places, patches = geography.limbs_from_eye(readings), geography.limb_patches
        tally(memory.tallies, places, geography.plan.patch_size[patches], seen)
        if quality:
            in_line = places @ line_of_sight(memory.tallies) / np.linalg.norm(places, axis=1)
            seen_limb = geography.patch_limb[patches[in_line.argmax()]]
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
    memory.ends[better] = readings.senses["parts"][geography.plan.limb_ends, :3]
    memory.last_had[met] = tick
    memory.seen_limb[better] = seen_limb
