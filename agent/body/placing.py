"""Where the built-in carer puts a toy: at random, within reach, and clear of all else."""

import math

import numpy as np

from uema.agent.body.carer import Care
from uema.agent.body.infant_frame import SHOULDERS
from uema.agent.body.rooms import CRIB_HALF_WIDTH, CRIB_MIDDLE
from uema.agent.common.readings import Array
from uema.agent.toy_settings import Toy

#: Places that are tried, for one with this many metres of room around it.
_TRIES, _CLEARANCE = 32, 0.015
_TILT_DEGREES = 40


def placing(care: Care, number: int, taken: dict[int, Array]) -> tuple[Array, Array]:
    """The first of some random places that is clear, or else the clearest; and a turn."""
    rigging = care.world.rigging
    toy = rigging.rigs[number].toy
    random, follows = (
        care.random(toy.name),
        toy.anchor == "infant" and not care.world.scene.from_file,
    )
    places = _scattered(toy, random, follows)
    if follows:
        places = np.array([care.frame.in_room(place) for place in places])
    if toy.motion == "loose" and not care.world.scene.from_file:
        places[:, 2] = places[:, 2].clip(min=toy.size * (0.4 if toy.scatter else 1))
    if follows and care.world.scene.room == "crib":
        room = CRIB_HALF_WIDTH - toy.size
        places[:, :2] = places[:, :2].clip(CRIB_MIDDLE - room, CRIB_MIDDLE + room)
    skin = care.world.skin.places(care.world.data)
    centres = np.vstack([skin, *taken.values()])
    radii = np.r_[np.zeros(len(skin)), [rigging.rigs[n].toy.size for n in taken]]
    gaps = (np.linalg.norm(places[:, None] - centres, axis=2) - radii).min(1) - toy.size
    turn = np.array([0, 0, np.degrees(care.frame.heading) * follows])
    if toy.scatter and not toy.is_immovable:
        tilt = _TILT_DEGREES * (toy.motion != "loose")
        if toy.motion == "drifting":
            # A long course stays level enough not to come down on the infant.
            tilt = min(tilt, np.degrees(toy.scatter / max(math.hypot(*toy.travel), 1e-9)))
        turn = random.uniform(-1, 1, 3) * (tilt, tilt, 180)
    return places[np.minimum(gaps, _CLEARANCE).argmax()], turn


def _scattered(toy: Toy, random: np.random.Generator, follows: bool) -> Array:
    """(try, 3) places. Beside the infant they are on either side, and no harder to reach."""
    position = np.array(toy.position)
    if not toy.scatter:
        return position[None]
    height = 0.5 * (toy.motion != "loose")
    places: Array = position + toy.scatter * random.uniform(-1, 1, (_TRIES, 3)) * (1, 1, height)
    if follows:
        shoulder = SHOULDERS[int(position[1] < 0)]
        distances = np.linalg.norm(places - shoulder, axis=1, keepdims=True)
        nearer = np.minimum(math.dist(position, shoulder) / distances, 1)
        places += (places - shoulder) * (nearer - 1) * (1, 1, height > 0)
        places[:, 1] *= random.choice([-1, 1], _TRIES)
    return places
