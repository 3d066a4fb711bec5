"""Touch: pressure and shear at sites spread over every part of the body that can collide."""

from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from uema.agent.body.survey import Survey
from uema.agent.common.readings import Array

#: About this many sites share the body. Small parts, like hands, get more than their area's share.
SITES = 200
#: Pain begins when one site bears the body's weight, and is at its worst at twice that.
BEARABLE_WEIGHTS = 1.0
#: A growing body's flat hands count as this many times as thick, so that what presses on the palm
#: is not felt on the back. They have too few sites to tell the two apart by distance alone.
_HAND_THICKENING = 4.0
_SIGNS = np.array([[-1.0], [1.0]])
_PRIMITIVES = range(mujoco.mjtGeom.mjGEOM_SPHERE.value, mujoco.mjtGeom.mjGEOM_BOX.value + 1)


@dataclass(frozen=True)
class Touch:
    """What presses on the skin at one moment."""

    #: (site, 3) newtons: pressure, and shear along the site's two tangents.
    forces: Array
    #: For each contact that presses: the thing that touches, and the limb. This is Truth.
    things: Array
    limbs: Array


class Skin:
    """Spreads each contact's force over its geom's sites, by a Gaussian of their distance."""

    def __init__(self, survey: Survey, sharpness: Array, usual_sizes: Array | None = None) -> None:
        """Sites are shared out by the `usual_sizes` of its geoms, or else by their own."""
        model = self.model = survey.model
        self.geom_thing, self.sharpness = survey.geom_thing, sharpness
        collides = (model.geom_contype | model.geom_conaffinity) > 0
        collides[np.r_[model.pair_geom1, model.pair_geom2]] = True
        self.covered = collides & survey.is_body[model.geom_bodyid] & (model.geom_rbound > 0)
        geoms = np.flatnonzero(self.covered)
        sizes = model.geom_rbound[geoms]
        shares = sizes if usual_sizes is None else usual_sizes
        counts = np.maximum(np.rint(SITES * shares / max(shares.sum(), 1e-9)), 2).astype(int)
        #: A patch is the skin of one geom.
        self.patch_geom, self.site_patch = geoms, np.repeat(np.arange(len(geoms)), counts)
        self.site_geom = geoms[self.site_patch]
        self.geom_limb: Array = survey.part_limb[model.geom_bodyid].astype(np.intp)
        self.site_limb: Array = self.geom_limb[self.site_geom]
        self.points = np.vstack(
            [
                np.empty((0, 3)),
                *(_surface(model, int(g), n) for g, n in zip(geoms, counts, strict=True)),
            ]
        )
        self.tangents = _tangents(self.points)
        self.spacing = np.repeat(1.5 * sizes / np.sqrt(counts), counts)
        self.bearable = BEARABLE_WEIGHTS * 9.81 * float(model.body_mass[survey.is_body].sum())
        self._spacing_squared = self.spacing**2
        self._stretch = np.ones_like(self.points)
        if usual_sizes is not None:
            parts = map(survey.part_name, model.geom_bodyid[self.site_geom].tolist())
            self._stretch[[p.endswith(("hand", "fingers")) for p in parts], 1] = _HAND_THICKENING

    @property
    def points_in_part(self) -> Array:
        """(site, 3): how far each lies from its geom's centre, along the axes of its part."""
        return np.asarray(
            Rotation.from_quat(self.model.geom_quat[self.site_geom][:, [1, 2, 3, 0]]).apply(
                self.points
            )
        )

    def places(self, data: mujoco.MjData) -> Array:
        """(site, 3) in the world."""
        turns = data.geom_xmat[self.site_geom].reshape(-1, 3, 3)
        return np.asarray(data.geom_xpos[self.site_geom] + (turns @ self.points[..., None])[..., 0])

    def feel(self, data: mujoco.MjData) -> Touch:
        """It runs on every tick, so it uses `take`, which is quicker than indexing."""
        model, found = self.model, data.contact
        pairs = found.geom.astype(np.intp)
        felt = self.covered.take(pairs)
        if model.nflex:
            felt &= (pairs >= 0).all(1, keepdims=True)
        contacts, sides = felt.nonzero()
        forces, wrenches = np.zeros((len(self.points), 3)), np.zeros((len(contacts), 6))
        if not len(contacts):
            return Touch(forces, contacts, contacts)
        for n, contact in enumerate(contacts.tolist()):
            mujoco.mj_contactForce(model, data, contact, wrenches[n])
        geoms, others = pairs[felt], pairs[:, ::-1][felt]
        to_world = data.geom_xmat.take(geoms, 0).reshape(-1, 3, 3)
        offsets = found.pos.take(contacts, 0) - data.geom_xpos.take(geoms, 0)
        where = np.einsum("cw,cwl->cl", offsets, to_world)
        frames = found.frame.take(contacts, 0).reshape(-1, 3, 3)
        # The force acts on the pair's second geom, and its opposite on the first.
        friction = wrenches[:, 1:3] * _SIGNS.take(sides, 0)
        shear = np.einsum("ct,ctw,cwl->cl", friction, frames[:, 1:], to_world)

        on_geom = geoms[:, None] == self.site_geom
        pressed, sites = on_geom.nonzero()
        away = (where.take(pressed, 0) - self.points.take(sites, 0)) * self._stretch.take(sites, 0)
        gaps = np.add.reduce(away * away, 1) / self._spacing_squared[sites]
        least = np.minimum.reduceat(gaps, pressed.searchsorted(np.arange(len(geoms))))
        shares = np.zeros(on_geom.shape)
        shares[on_geom] = np.exp(least[pressed] - gaps)
        shares /= np.add.reduce(shares, 1, keepdims=True)
        pushes = wrenches[:, 0]
        forces[:, 0] = (pushes * self.sharpness[others]) @ shares
        forces[:, 1:] = np.einsum("sl,stl->st", shares.T @ shear, self.tangents)
        presses = pushes > 0
        return Touch(forces, self.geom_thing[others[presses]], self.geom_limb[geoms[presses]])

    def pain(self, forces: Array, limbs: int) -> Array:
        worst, pressure = np.zeros(limbs), forces[:, 0]
        if not np.count_nonzero(pressure > self.bearable):
            return worst
        np.maximum.at(worst, self.site_limb, pressure)
        return (worst / self.bearable - 1).clip(0, 1)


def _surface(model: mujoco.MjModel, geom: int, count: int) -> Array:
    """Points of a Fibonacci spiral on the geom, or on its bounding ellipsoid if it is a mesh."""
    height = 1 - (2 * np.arange(count) + 1) / count
    angle = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    ring = np.sqrt(1 - height**2)
    centre, half_sizes = model.geom_aabb[geom].reshape(2, 3)
    points = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height]) * half_sizes
    if model.geom_type[geom] in _PRIMITIVES:
        origin, upright = np.zeros(3), np.eye(3).ravel()
        for point in points:
            point *= mujoco.mju_rayGeom(
                origin, upright, model.geom_size[geom], origin, point, model.geom_type[geom]
            )
    return np.asarray(points + centre)


def _tangents(points: Array) -> Array:
    outward = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    east = np.cross((0.01, 0.02, 1.0), outward)
    east /= np.maximum(np.linalg.norm(east, axis=1, keepdims=True), 1e-12)
    return np.stack([east, np.cross(outward, east)], 1)
