"""The geoms of each shape of toy."""

from dataclasses import dataclass
from functools import lru_cache

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from uema.agent.body.anatomy import ORIGIN, Vector, X, Y, Z
from uema.agent.body.materials import Print, add_material, print_of
from uema.agent.body.mimo import SHAPES
from uema.agent.common.readings import Array
from uema.agent.toy_files import copies
from uema.agent.toy_settings import Toy

#: The shapes that are made to be held. With MuJoCo's usual soft contacts, fingers would sink into
#: so light a thing and squeeze it out.
HANDY_SHAPES = ("rod", "block", "rattle", "ring", "skittle")
_FIRM = {"solref": (0.01, 1), "solimp": (0.95, 0.99, 0.001, 0.5, 2)}
_RING_PIECES = 6
#: A mesh collides as its convex hull, of at most this many corners.
_HULL_CORNERS = 64
#: Turns a geom's front, which is +z, down to the infant, and its top toward the infant's head.
_FACING_INFANT = Rotation.from_matrix([(0, -1, 0), (-1, 0, 0), (0, 0, -1)])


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
}


def add_shape(spec: mujoco.MjSpec, body: mujoco.MjsBody, toy: Toy) -> None:
    r, turn = toy.size, Rotation.from_euler("xyz", toy.orientation, degrees=True)
    aspect, pieces = 1.0, _PIECES.get(toy.shape, ())
    if toy.mesh:
        pieces = (_Piece("mesh", ORIGIN),)
    elif toy.shape == "flat":
        width, height = sides_of(toy)
        aspect, turn = width / height, turn * _FACING_INFANT
        # Of two plain colours, each has its own half.
        sides = (-1, 1) if toy.second_colour and not (toy.pattern or toy.image) else (0,)
        half = (width / 2 / r / len(sides), height / 2 / r, 0.02)
        pieces = tuple(_Piece("box", half, (side * half[0], 0, 0)) for side in sides)
    if printed := print_of(toy, aspect):
        parts = [(piece, (1.0, 1.0, 1.0), 0.0) for piece in pieces]
    elif not toy.second_colour:
        parts = [(piece, toy.colour, 0.0) for piece in pieces]
    elif len(pieces) > 1:
        colours = (toy.colour, toy.second_colour)
        parts = [(piece, colours[2 * n // len(pieces)], 0.0) for n, piece in enumerate(pieces)]
    else:
        # Two solids, set a little apart, show one colour on each side.
        parts = [(pieces[0], toy.colour, -0.2 * r), (pieces[0], toy.second_colour, 0.2 * r)]
    frame = body.add_frame(quat=turn.as_quat()[[3, 0, 1, 2]])
    for piece, colour, shift in parts:
        geom = body.add_geom(
            type=SHAPES.get(piece.shape, mujoco.mjtGeom.mjGEOM_MESH),
            size=r * np.array(piece.half_sizes),
            pos=r * np.array(piece.centre) + (shift, shift, 0),
            zaxis=piece.along,
            mass=toy.mass * piece.weight / sum(part[0].weight for part in parts),
            rgba=(*colour, 1),
            friction=(toy.friction, 0.005, 0.0001),
            priority=1,
            # Two things that nothing can move would only strain against each other.
            contype=int(not toy.is_immovable),
            **(_FIRM if toy.mesh or toy.shape in HANDY_SHAPES else {}),
        )
        geom.set_frame(frame)
        if toy.mesh:
            geom.meshname = _add_mesh(spec, body.name, toy.mesh, toy)
        if printed:
            geom.material = _material(spec, toy, piece, printed)


def sides_of(toy: Toy) -> tuple[float, float]:
    """A flat toy's width and height. What is not given follows from its image's proportions."""
    rows, columns = copies.array_of(toy.image).shape[:2] if toy.image else (1, 1)
    scale = 2 * toy.size / max(rows, columns)
    scale = toy.width / columns if toy.width else toy.height / rows if toy.height else scale
    return toy.width or scale * columns, toy.height or scale * rows


def _material(spec: mujoco.MjSpec, toy: Toy, piece: _Piece, printed: Print) -> str:
    if piece.shape in ("capsule", "cylinder"):
        return add_material(spec, printed, as_cube=False, repeat=(1 if toy.image else 2, 1))
    is_mapped = toy.mesh and toy.image and len(_indexed(toy.mesh)) > 1
    return add_material(spec, printed, as_cube=not (is_mapped or toy.shape == "flat"))


def _add_mesh(spec: mujoco.MjSpec, name: str, reference: str, toy: Toy) -> str:
    if spec.mesh(name) is None:
        (vertices, faces), *in_image = _indexed(reference)
        mesh = spec.add_mesh(
            name=name,
            uservert=vertices,
            userface=faces,
            scale=np.full(3, toy.size),
            maxhullvert=_HULL_CORNERS,
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX,
        )
        if toy.image and in_image:
            mesh.usertexcoord, mesh.userfacetexcoord = in_image[0]
    return name


@lru_cache(maxsize=64)
def _indexed(reference: str) -> list[tuple[Array, Array]]:
    """The distinct vertices and each corner's index, flat; and the same for places in an image."""
    corners = copies.array_of(reference)
    parts = [part for part in np.split(corners.reshape(-1, corners.shape[2]), [3], 1) if part.size]
    found = (np.unique(part, axis=0, return_inverse=True) for part in parts)
    return [(rows.ravel(), indices.ravel()) for rows, indices in found]
