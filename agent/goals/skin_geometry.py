"""Where the skin and the limbs are felt to be: against each other, and as seen from the eyes."""

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.babbling import Values
from uema.agent.common.readings import Array, BodyPlan, Readings

#: Two patches that press on each other feel the same force, to within this share.
_SAME_PRESSURE = 0.15
#: For a cross product that works on arrays and on tensors.
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def points_on(parts: Values, along: Values) -> Values:
    """Where (..., point, 3) points lie that are fixed in the frames of (..., point, 9) poses."""
    place, x, z = parts[..., :3], parts[..., 3:6], parts[..., 6:]
    y = z[..., _NEXT] * x[..., _LAST] - z[..., _LAST] * x[..., _NEXT]
    places: Values = place + along[..., :1] * x + along[..., 1:2] * y + along[..., 2:] * z
    return places


class SkinGeometry:
    """Places of skin patches, in metres, from the felt (part, 9) poses: position, x axis, z
    axis."""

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

    def patch_places(self, parts: Tensor, patches: Array | slice = slice(None)) -> Tensor:
        """(..., patch, 3) from felt or predicted (..., part, 9) poses."""
        return points_on(parts[..., self._parts[patches], :], self._centres[patches])

    def from_eyes(self, parts: Tensor, places: Tensor) -> Tensor:
        """(..., eye, place, 3): (..., place, 3) places in the frame of each eye's part."""
        eye, x, z = parts[..., self.plan.eye_parts, :].split(3, -1)
        axes = torch.stack([x, torch.linalg.cross(z, x), z], -1)
        return torch.matmul(places[..., None, :, :] - eye[..., None, :], axes)

    def _felt_places(self, readings: Readings) -> Array:
        parts = readings.senses["parts"].astype(np.float32)
        return points_on(parts[self.plan.patch_part], self.plan.patch_centre)

    def limbs_from_eye(self, readings: Readings) -> Array:
        """(patch, 3): the limbs' skin, in the leading eye's frame."""
        parts = torch.tensor(readings.senses["parts"]).float()
        return self.from_eyes(parts, self.patch_places(parts, self.limb_patches))[0].numpy()

    def misses(self, readings: Readings) -> Array:
        """Metres between each pair, or 0 if they lie close and feel the same pressure."""
        plan, (palms, patches) = self.plan, self.pairs.T
        if not len(palms):
            return np.empty(0)
        places = self._felt_places(readings)
        apart = np.linalg.norm(places[palms] - places[patches], axis=1)
        pressure = np.expm1(readings.senses["touch"][:, 0], dtype=float)
        on_patch = np.bincount(plan.skin_patch, pressure)
        on_palm = np.bincount(plan.patch_part, on_patch)[plan.patch_part[palms]]
        alike = np.abs(on_patch[patches] - on_palm) < _SAME_PRESSURE * on_palm
        met = alike & (apart < plan.patch_size[palms] + plan.patch_size[patches])
        return np.where(met, 0.0, np.maximum(apart - plan.patch_size[patches] / 2, 0) + 0.005)
