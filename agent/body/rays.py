"""The rays of a camera, and what they hit."""

import mujoco
import numpy as np

from uema.agent.common.readings import Array

#: Far more than any error of rounding.
_SLACK = 1e-6
#: Metres from its middle to a corner, above which a box is worth a closer look.
_LARGE = 0.1


class Lens:
    """A ray for each pixel, row by row from the top left, in a frame that looks along -z."""

    def __init__(self, model: mujoco.MjModel, camera: int, pixels: int, fovy_only: bool) -> None:
        steps = (np.arange(pixels) + 0.5) * 2 / pixels - 1
        grid = np.stack(np.meshgrid(steps, -steps), -1).reshape(-1, 2)
        self.camera, projection = camera, model.cam_projection[camera]
        #: Where each ray starts, unless all start at the camera.
        self._starts: Array | None = None
        plane = np.tan(np.radians(model.cam_fovy[camera]) / 2) * grid
        if fovy_only:
            pass
        elif projection == mujoco.mjtProjection.mjPROJ_ORTHOGRAPHIC:
            # Here `fovy` is the view's height in metres.
            self._starts = np.pad(model.cam_fovy[camera] / 2 * grid, ((0, 0), (0, 1)))
            plane = np.zeros_like(grid)
        elif (
            projection == mujoco.mjtProjection.mjPROJ_FISHEYE or model.cam_distortion[camera].any()
        ):
            raise ValueError(
                f"the camera {model.camera(camera).name or camera!r} has a fisheye lens or "
                "distortion, which is not supported; choose another with body.eyes"
            )
        elif model.cam_sensorsize[camera].all():
            focal, principal = model.cam_intrinsic[camera].reshape(2, 2)
            plane = (model.cam_sensorsize[camera] / 2 * grid + principal * (1, -1)) / focal
        rays = np.column_stack([plane, -np.ones(len(plane))])
        self._rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        #: A pixel's width in the middle: in metres where its ray starts, and in radians.
        self.pixel = (
            0.0 if self._starts is None else float(model.cam_fovy[camera]) / pixels,
            float(np.ptp(plane[:, 0])) / max(pixels - 1, 1),
        )
        #: (4, 3) outward normals of the sides of the pyramid that holds all rays, or else zeros.
        (left, low), (right, high) = plane.min(0), plane.max(0)
        sides = np.array([(1, 0, right), (-1, 0, -left), (0, 1, high), (0, -1, -low)])
        self.sides = sides / np.linalg.norm(sides, axis=1, keepdims=True) * (self._starts is None)
        #: The sine of the widest angle between a ray and the line of sight.
        self.spread = float(np.hypot(*self._rays.T[:2]).max())

    def rays(self, data: mujoco.MjData) -> tuple[Array, Array]:
        """In the world: one start or (ray, 3) starts, and (ray, 3) directions."""
        to_world, at = data.cam_xmat[self.camera].reshape(3, 3).T.copy(), data.cam_xpos[self.camera]
        return at if self._starts is None else at + self._starts @ to_world, self._rays @ to_world


class FieldOfView:
    """Tells the geoms that no ray of any lens can hit. MuJoCo would try each ray on them."""

    def __init__(self, model: mujoco.MjModel, lenses: list[Lens]) -> None:
        self._spreads = [lens.spread + _SLACK for lens in lenses]
        self._cameras = np.array([lens.camera for lens in lenses], np.intp)
        self._sides = np.array([lens.sides for lens in lenses]).reshape(-1, 4, 3)
        self._planes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE).tolist()
        # The bounding sphere of a wall holds the eyes, so a large box goes by its corners.
        is_box = (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX) & (model.geom_rbound > _LARGE)
        self._boxes = np.flatnonzero(is_box)
        self._half_sizes = model.geom_size[self._boxes, :, None]
        self._radii = np.where(is_box, 0, model.geom_rbound) + _SLACK

    def outside(self, data: mujoco.MjData) -> Array:
        """(geom,): whether it lies beyond a side of every pyramid."""
        turns = data.cam_xmat.take(self._cameras, 0).reshape(-1, 3, 3)
        sides = self._sides @ turns.mT
        beyond = sides @ (data.geom_xpos - data.cam_xpos.take(self._cameras, 0)[:, None]).mT
        if len(self._boxes):
            along = sides.reshape(-1, 3) @ data.geom_xmat.take(self._boxes, 0).reshape(-1, 3, 3)
            reach = np.abs(along) @ self._half_sizes
            beyond[..., self._boxes] -= reach.T.reshape(len(sides), 4, -1)
        outside: Array = np.minimum.reduce(np.maximum.reduce(beyond, 1)) > self._radii
        # A plane has no bounds, and is seen only against its normal.
        backs = list(zip(turns[..., 2].tolist(), self._spreads, strict=True))
        for plane in self._planes:
            a, b, c = data.geom_xmat[plane, 2::3].tolist()
            outside[plane] = all(a * x + b * y + c * z < -most for (x, y, z), most in backs)
        return outside


#: For each ray: the geom that it hits or -1, its distance, and the normal there.
Hits = tuple[Array, Array, Array]


def no_hits(*shape: int) -> Hits:
    """Room for the hits of that many rays."""
    return np.empty(shape, np.int32), np.empty(shape), np.zeros((*shape, 3))


def cast(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    at: Array,
    rays: Array,
    groups: Array,
    into: Hits | None = None,
) -> Hits:
    """`rays` are (ray, 3) and of unit length."""
    count = len(rays)
    geoms, distance, normals = into or no_hits(count)
    if at.ndim == 1:
        mujoco.mj_multiRay(
            model, data, at, rays.ravel(), groups, True, -1,
            geoms, distance, normals.ravel(), count, mujoco.mjMAXVAL,
        )  # fmt: skip
        return geoms, distance, normals
    for n, (start, ray) in enumerate(zip(at, rays, strict=True)):
        distance[n] = mujoco.mj_ray(
            model, data, start, ray, groups, True, -1, geoms[n : n + 1], normals[n]
        )
    return geoms, distance, normals
