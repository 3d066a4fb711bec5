"""Where in its texture a point of a geom lies, by the rules of MuJoCo's OpenGL renderer.

Points are (3, point), in the geom's frame. u runs across the image and v down it, from 0 to 1.
"""

from collections.abc import Callable
from functools import partial

import mujoco
import numpy as np
from scipy.spatial import KDTree

from uema.agent.common.readings import Array

_GEOM = mujoco.mjtGeom
#: From points and their normals to u, v, and the face of a cube texture or else 0.
Mapping = Callable[[Array, Array], tuple[Array, Array, Array | int]]
#: For each face of a cube, in MuJoCo's order: the axes that its u and v run along, and their signs.
_FACE_AXES = np.array([(2, 1), (2, 1), (0, 2), (0, 2), (0, 1), (0, 1)]).T
_FACE_SIGNS = np.array([(-1, -1), (1, -1), (1, 1), (1, -1), (1, -1), (-1, -1)]).T / 2


def mapping_of(model: mujoco.MjModel, geom: int, is_cube: bool) -> tuple[Mapping, Array] | None:
    """With roughly how far u and v go in a metre. None where MuJoCo shows no texture."""
    kind, material = _GEOM(model.geom_type[geom]), model.geom_matid[geom]
    size, is_uniform = model.geom_size[geom].copy(), model.mat_texuniform[material]
    if kind == _GEOM.mjGEOM_SPHERE:
        size[:] = size[0]
    elif kind in (_GEOM.mjGEOM_CAPSULE, _GEOM.mjGEOM_CYLINDER):
        size = size[[0, 0, 1]]
    is_endless, size = size[:2] <= 0, np.where(size > 0, size, 1)
    is_mesh = kind in (_GEOM.mjGEOM_MESH, _GEOM.mjGEOM_SDF)
    has_own = is_mesh and model.mesh_texcoordadr[model.geom_dataid[geom]] >= 0
    if is_cube:
        if has_own:
            return None
        stretch = size[:, None] if is_uniform else 1
        to_unit = partial(_in_unit_shape, kind, size) if kind in _WRAPS else lambda points: points
        return lambda points, _: on_cube(to_unit(points) * stretch), np.full(2, 0.5 / size.mean())
    repeat = model.mat_texrepeat[material] * (size[:2] if is_uniform else 1)
    if has_own:
        triangles = _Triangles(model, model.geom_dataid[geom], repeat)
        return triangles.coordinates, np.full(2, triangles.density)
    if kind not in _WRAPS:
        # Projected along z. A plane that ends has the image's corner at its own.
        shift = np.full(2, -0.5)
        if kind == _GEOM.mjGEOM_PLANE:
            shift = repeat * ~is_endless / 2 - 0.5 * is_endless.any()
        (a, b), (c, d) = repeat / size[:2] * (0.5, -0.5), shift
        return lambda points, _: (a * points[0] + c, b * points[1] + d, 0), np.abs([a, b])

    def wrapped(points: Array, _: Array) -> tuple[Array, Array, int]:
        u, v = _WRAPS[kind](points / size[:, None], size)
        return repeat[0] * u, repeat[1] * v, 0

    lengths = 2 * np.array([np.pi * size[0], max(size[0], size[2])])
    return wrapped, repeat / (2 * size[:2] if kind == _GEOM.mjGEOM_BOX else lengths)


def on_cube(directions: Array) -> tuple[Array, Array, Array]:
    each, axis = np.arange(directions.shape[1]), np.abs(directions).argmax(0)
    ahead = directions[axis, each]
    face = 2 * axis + (ahead < 0)
    across = directions[_FACE_AXES[:, face], each] * _FACE_SIGNS[:, face]
    u, v = (0.5 + across / (np.abs(ahead) + 1e-12)).clip(0, 1 - 1e-9)
    return u, v, face


def _in_unit_shape(kind: mujoco.mjtGeom, size: Array, points: Array) -> Array:
    """A capsule's cylinder and its two ends are each scaled to a size of 1."""
    unit: Array = points / size[:, None]
    if kind == _GEOM.mjGEOM_CAPSULE:
        beyond = points[2] - points[2].clip(-size[2], size[2])
        unit[2] = unit[2].clip(-1, 1) + beyond / size[0]
    return unit


def _around(unit: Array) -> Array:
    return np.asarray(np.arctan2(unit[1], unit[0]) / (2 * np.pi) % 1)


def _sphere(unit: Array, size: Array) -> tuple[Array, Array]:
    return _around(unit), np.arccos(unit[2].clip(-1, 1)) / np.pi


def _box(unit: Array, size: Array) -> tuple[Array, Array]:
    axis, (x, y, z) = np.abs(unit).argmax(0), unit / 2
    return 0.5 + np.where(axis == 0, y, x), 0.5 - np.where(axis == 2, y, z)


def _cylinder(unit: Array, size: Array) -> tuple[Array, Array]:
    on_end, (x, y, z) = np.abs(unit[2]) > 1 - 1e-6, unit / 2
    return np.where(on_end, 0.5 + x, _around(unit)), 0.5 + np.where(on_end, y, -z)


def _capsule(unit: Array, size: Array) -> tuple[Array, Array]:
    z = unit[2]
    beyond = (z - z.clip(-1, 1)) * (size[2] / size[0])
    on_end = np.arccos(beyond.clip(-1, 1)) / (np.pi / 2) - (z < 0)
    return _around(unit), np.where(beyond, on_end, 0.5 - z / 2)


_WRAPS = {
    _GEOM.mjGEOM_SPHERE: _sphere,
    _GEOM.mjGEOM_ELLIPSOID: _sphere,
    _GEOM.mjGEOM_BOX: _box,
    _GEOM.mjGEOM_CYLINDER: _cylinder,
    _GEOM.mjGEOM_CAPSULE: _capsule,
}


class _Triangles:
    """A mesh with texture coordinates of its own. A ray tells no triangle, so each is searched for:
    among those whose middles are nearest and that face the same way, and then among more."""

    def __init__(self, model: mujoco.MjModel, mesh: int, repeat: Array) -> None:
        faces = slice(first := model.mesh_faceadr[mesh], first + model.mesh_facenum[mesh])
        corners = model.mesh_vert[model.mesh_vertadr[mesh] + model.mesh_face[faces]].astype(float)
        places = model.mesh_texcoord[model.mesh_texcoordadr[mesh] + model.mesh_facetexcoord[faces]]
        edges = corners[:, 1:] - corners[:, :1]
        normals = np.cross(edges[:, 0], edges[:, 1])
        areas = np.linalg.norm(normals, axis=1)
        kept = areas > 1e-12 * areas.max()
        self._size = float(np.ptp(corners))
        self._first, self._places = corners[kept, 0], places[kept] * repeat
        normals = self._size * normals[kept] / areas[kept, None]
        #: From a point, less the first corner, to the weights of the others and its height above.
        self._to_weights = np.linalg.inv(np.hstack([edges[kept], normals[:, None]]))
        self._tree = KDTree(np.hstack([corners[kept].mean(1), normals]))
        covered = np.abs(np.linalg.det(self._places[:, 1:] - self._places[:, :1])).sum()
        self.density = float(np.sqrt(covered / areas.sum()))

    def coordinates(self, points: Array, normals: Array) -> tuple[Array, Array, int]:
        keys = np.vstack([points, self._size * normals]).T
        found, left = np.empty((len(keys), 2)), np.arange(len(keys))
        for tried in (2, 16, 256):
            near = self._tree.query(keys[left], np.arange(min(tried, self._tree.n)) + 1)[1]
            away = keys[left, None, None, :3] - self._first[near][:, :, None]
            b, c, height = np.moveaxis((away @ self._to_weights[near])[:, :, 0], -1, 0)
            misses = np.maximum(-np.minimum(b, c), b + c - 1).clip(min=0) + np.abs(height)
            best = np.arange(len(left)), misses.argmin(1)
            weights = np.stack([1 - b[best] - c[best], b[best], c[best]], 1)
            found[left] = (weights[:, None] @ self._places[near[best]])[:, 0]
            if not len(left := left[misses[best] > 1e-4]):
                break
        return found[:, 0], found[:, 1], 0
