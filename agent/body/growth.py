"""How MIMo's segments grow from 1 to 24 months.

The model is that of Lopez, Lenz, Fedozzi, Aubret and Triesch, "MIMo Grows!" (arXiv:2509.09805),
who fitted each measure of the AnthroKids survey of 1977 by a ln(months + b) + c. A solid's sizes
follow those measures, its mass follows its volume, and a joint's strength follows the volume of
the solid beside it. Joint ranges, stiffness and damping do not change.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

from uema.agent.body import anatomy
from uema.agent.body.anatomy import Segment, Solid, Vector

#: a, b and c for centimetres, and then the measure of the body in `anatomy.py`.
_CURVES = {
    "hip breadth": (1.434176, 0.104994, 12.989859, 17.1),
    "head girth": (3.422233, 0.431466, 37.311653, 46.8),
    "upper arm girth": (1.112255, 0.1, 11.760056, 14.7),
    "shoulder to elbow": (6.504571, 15.341495, -6.973972, 15.4),
    "forearm girth": (1.042548, 0.1, 11.800470, 14.5),
    "elbow to fingertip": (6.649244, 10.672099, -1.116670, 20.7),
    "hand length": (1.807894, 4.065326, 3.860250, 9.3),
    "hand breadth": (0.557610, 2.759629, 3.011226, 4.6),
    "fist breadth": (0.615560, 1.638288, 3.614353, 5.5),
    "thigh girth": (7.152279, 9.105939, 1.406678, 24.4),
    "rump to knee": (2122.390817, 5009.376435, -18066.617686, 21.3),
    "calf girth": (2.156721, 0.747770, 12.567056, 18.22),
    "ankle girth": (1.410778, 0.784476, 9.469893, 13.2),
    "knee to sole": (18.773451, 36.838282, -52.962768, 21.6),
    "foot length": (6.915337, 21.513614, -13.159730, 11.9),
    "foot breadth": (3.137812, 28.236152, -6.896841, 5.0),
}
#: Whose volume a segment's strength follows, where that is not its own first solid's.
_STRENGTH_OF = {
    "eye": ("head", 0),
    "fingers": ("hand", 0),
    "foot": ("foot", 1),
    "toes": ("foot", 1),
}
_SEGMENTS = {s.name: s for s in (*anatomy.MIDLINE, *anatomy.EYE, *anatomy.ARM, *anatomy.LEG)}


@dataclass(frozen=True)
class _Factors:
    """What a segment's offset, the places within it, and its solids' sizes are multiplied by."""

    offset: Vector
    within: Vector
    solids: tuple[tuple[float, ...], ...]


def grown(segment: Segment, months: float) -> Segment:
    """A segment of `anatomy.py`, at that age."""
    factors = _factors(months)[segment.name]
    name, number = _STRENGTH_OF.get(segment.name, (segment.name, 0))
    strength = _solids(name, months)[number].mass / _SEGMENTS[name].solids[number].mass
    hinges = (
        replace(
            hinge,
            pivot=_scaled(hinge.pivot, factors.within),
            torque=hinge.torque and (strength * hinge.torque[0], strength * hinge.torque[1]),
        )
        for hinge in segment.hinges
    )
    offset = _scaled(segment.offset, factors.offset)
    return replace(
        segment, offset=offset, solids=_solids(segment.name, months), hinges=tuple(hinges)
    )


def trunk_scale(months: float | None) -> float:
    """Over the body of `anatomy.py`, which None stands for. So are the next two."""
    return 1.0 if months is None else _factors(months)["pelvis"].within[0]


def head_scale(months: float | None) -> float:
    return 1.0 if months is None else _factors(months)["head"].within[0]


def arm_scale(months: float | None) -> float:
    """From the shoulder to the knuckles."""
    if months is None:
        return 1.0
    chain = [_SEGMENTS[name] for name in ("forearm", "hand", "fingers")]
    return sum(grown(s, months).offset[2] for s in chain) / sum(s.offset[2] for s in chain)


def _solids(name: str, months: float) -> tuple[Solid, ...]:
    factors, solids = _factors(months)[name], []
    for solid, scales in zip(_SEGMENTS[name].solids, factors.solids, strict=True):
        sizes = tuple(size * scale for size, scale in zip(solid.half_sizes, scales, strict=True))
        new = replace(solid, half_sizes=sizes, centre=_scaled(solid.centre, factors.within))
        solids.append(replace(new, mass=solid.mass * _volume(new) / _volume(solid)))
    return tuple(solids)


@lru_cache(maxsize=4)
def _factors(months: float) -> dict[str, _Factors]:
    now = {name: a * math.log(months + b) + c for name, (a, b, c, _) in _CURVES.items()}
    usual = {name: curve[3] for name, curve in _CURVES.items()}
    of = {name: now[name] / usual[name] for name in _CURVES}

    def shaft(length: str, girth: str, less: str | None = None) -> float:
        """Of a capsule's straight part: the limb's length, less its diameter."""
        this, that = (m[length] - m.get(less or "", 0) - m[girth] / math.pi for m in (now, usual))
        return this / that

    trunk, head = (of["hip breadth"],) * 3, (of["head girth"],) * 3
    arm, arm_length = of["upper arm girth"], shaft("shoulder to elbow", "upper arm girth")
    forearm = of["forearm girth"]
    forearm_length = shaft("elbow to fingertip", "forearm girth", less="hand length")
    # A quarter of the way from elbow to wrist lies in the capsule's round end.
    wrist = 0.76 * forearm_length + 0.24 * forearm
    palm, breadth, hand = of["fist breadth"], of["hand breadth"], of["hand length"]
    thickness = (hand**2 * breadth) ** (1 / 3)
    knuckle = 0.98 * thickness + 0.02
    thigh, thigh_length = of["thigh girth"], shaft("rump to knee", "thigh girth")
    knee = 0.77 * thigh_length + 0.23 * thigh
    shin, calf, ankle = of["knee to sole"], of["calf girth"], of["ankle girth"]
    length, width = of["foot length"], of["foot breadth"]
    foot = (length, width, sole := (length**2 * width) ** (1 / 3))
    return {
        "pelvis": _Factors(trunk, trunk, (trunk[:2],)),
        "belly": _Factors(trunk, trunk, (trunk[:2],)),
        "chest": _Factors(trunk, trunk, (trunk[:2],) * 3),
        "head": _Factors(trunk, head, (head[:1],)),
        "eye": _Factors(head, head, (head[:1],)),
        "arm": _Factors(trunk, (arm, arm, arm_length), ((arm, arm_length),)),
        "forearm": _Factors(
            (arm, arm, arm_length), (forearm, forearm, forearm_length), ((forearm, forearm_length),)
        ),
        "hand": _Factors(
            (forearm, forearm, wrist),
            (palm, forearm, hand),
            ((palm, thickness, hand), (knuckle, 1.01 * palm)),
        ),
        "fingers": _Factors(
            (palm, thickness, hand),
            (breadth, thickness, hand),
            ((breadth, thickness, hand), (knuckle, breadth)),
        ),
        "leg": _Factors(trunk, (thigh, thigh, thigh_length), ((thigh, thigh_length),)),
        "shin": _Factors((thigh, thigh, knee), (calf, calf, shin), ((calf, shin), (ankle, shin))),
        "foot": _Factors((shin,) * 3, foot, ((width, sole), foot, (sole, width))),
        "toes": _Factors(foot, foot, (foot, (sole, width))),
    }


def _scaled(point: Vector, factors: Vector) -> Vector:
    return (point[0] * factors[0], point[1] * factors[1], point[2] * factors[2])


def _volume(solid: Solid) -> float:
    if solid.shape == "box":
        return 8 * math.prod(solid.half_sizes)
    radius, half_length = (*solid.half_sizes, 0)[:2]
    ends = 4 / 3 * radius * (solid.shape != "cylinder")
    return math.pi * radius**2 * (2 * half_length + ends)
