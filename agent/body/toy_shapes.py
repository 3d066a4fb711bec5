"""The geoms of each shape of toy."""

from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from uema.agent.body.anatomy import ORIGIN, Vector, X, Y, Z
from uema.agent.body.mimo import SHAPES
from uema.agent.toy_settings import Toy

#: The shapes that are made to be held. With MuJoCo's usual soft contacts, fingers would sink into
#: so light a thing and squeeze it out.
HANDY_SHAPES = ("rod", "block", "rattle", "ring", "skittle")
_FIRM = {"solref": (0.01, 1), "solimp": (0.95, 0.99, 0.001, 0.5, 2)}
_RING_PIECES = 6


@dataclass(frozen=True)
class _Piece:
    """One geom, in units of the toy's size."""

    shape: str
    half_sizes: Vector
    centre: Vector = ORIGIN
    along: Vector = Z
    #: Its share of the toy's mass, against the other pieces'.
    weight: float = 1


def _ring() -> tuple[_Piece, ...]:
    angles, tube = np.arange(_RING_PIECES) * 2 * np.pi / _RING_PIECES, 0.17
    out, side = (1 - tube) * np.cos(np.pi / _RING_PIECES), (1 - tube) * np.sin(np.pi / _RING_PIECES)
    return tuple(
        _Piece("capsule", (tube, side, 0), (out * cos, out * sin, 0), (-sin, cos, 0))
        for cos, sin in zip(np.cos(angles).tolist(), np.sin(angles).tolist(), strict=True)
    )


_PIECES = {
    "sphere": (_Piece("sphere", (1, 0, 0)),),
    "box": (_Piece("box", (0.78, 0.78, 0.78)),),
    "capsule": (_Piece("capsule", (0.72, 0.55, 0), along=Y),),
    "cylinder": (_Piece("cylinder", (0.9, 0.7, 0)),),
    "rod": (_Piece("capsule", (0.16, 0.84, 0), along=X),),
    "block": (_Piece("box", (1, 0.36, 0.36)),),
    "rattle": (
        _Piece("capsule", (0.15, 0.65, 0), (-0.2, 0, 0), X),
        _Piece("sphere", (0.32, 0, 0), (0.68, 0, 0)),
    ),
    "ring": _ring(),
    # Its ballast rights it. A mitten hand can hardly pick up a thin thing that lies flat.
    "skittle": (
        _Piece("sphere", (0.1, 0, 0), (0, 0, -0.28), weight=16),
        _Piece("sphere", (0.4, 0, 0)),
        _Piece("capsule", (0.15, 0.55, 0), (0, 0, 0.9)),
    ),
    "flat": (_Piece("box", (1, 1, 0.02)),),
}


def add_shape(body: mujoco.MjsBody, toy: Toy) -> None:
    pieces, r = _PIECES[toy.shape], toy.size
    if not toy.second_colour:
        parts = [(piece, toy.colour, 0.0) for piece in pieces]
    elif len(pieces) > 1:
        colours = (toy.colour, toy.second_colour)
        parts = [(piece, colours[2 * n // len(pieces)], 0.0) for n, piece in enumerate(pieces)]
    else:
        # Two solids, set a little apart, show one colour on each side.
        parts = [(pieces[0], toy.colour, -0.2 * r), (pieces[0], toy.second_colour, 0.2 * r)]
    turn = Rotation.from_euler("xyz", toy.orientation, degrees=True)
    frame = body.add_frame(quat=turn.as_quat()[[3, 0, 1, 2]])
    for piece, colour, shift in parts:
        body.add_geom(
            type=SHAPES[piece.shape],
            size=r * np.array(piece.half_sizes),
            pos=r * np.array(piece.centre) + (shift, shift, 0),
            zaxis=piece.along,
            mass=toy.mass * piece.weight / sum(part[0].weight for part in parts),
            rgba=(*colour, 1),
            friction=(toy.friction, 0.005, 0.0001),
            priority=1,
            # Two things that nothing can move would only strain against each other.
            contype=int(not toy.is_immovable),
            **(_FIRM if toy.shape in HANDY_SHAPES else {}),
        ).set_frame(frame)
