"""Tells trunk from limb, and a head from an arm that carries a camera, by the body's shape."""

import re
from collections import defaultdict
from collections.abc import Iterable

import mujoco
import numpy as np

from uema.agent.common.readings import Array

#: A fork is a hand, and no part of the trunk, if its branches are shorter than this share of
#: the chain that leads to it.
FINGER_SHARE = 0.5
#: A head is shorter than this share of the longest limb.
HEAD_SHARE = 0.8
_HEAD_WORDS = re.compile(r"(?<![a-z])(head|eye|neck|face|skull)")
_LIMB_WORDS = re.compile(r"arm(?![a-z])|wrist|hand|grip|finger|palm|elbow|foot|(?<![a-z])leg")


def ancestry(model: mujoco.MjModel, part: int) -> list[int]:
    """A part, its parent and so on, without the world."""
    parts = []
    while part:
        parts.append(int(part))
        part = model.body_parentid[part]
    return parts


class Skeleton:
    """The parts that are driven, or that carry one that is, in the pose that the file gives."""

    def __init__(self, model: mujoco.MjModel, motor_parts: Array) -> None:
        self.model, self.motor_parts = model, set(motor_parts.tolist())
        #: The driven children of each part. Those of part 0, the world, are the roots.
        self.branches: dict[int, list[int]] = defaultdict(list)
        for part in sorted({part for last in self.motor_parts for part in ancestry(model, last)}):
            self.branches[int(model.body_parentid[part])].append(part)
        self._data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, self._data)

    def carriers(self, cameras: Iterable[int]) -> set[int]:
        return {part for c in cameras for part in ancestry(self.model, self.model.cam_bodyid[c])}

    def stem(self, part: int) -> list[int]:
        """The chain from a part to its first fork, or to its end."""
        chain = [part]
        while len(below := self.branches[chain[-1]]) == 1:
            chain += below
        return chain

    def limb_roots(self, trunk: set[int], on: int = 0) -> list[int]:
        """The first part of each limb below `on`. The parts in `trunk` are known to be none."""
        roots = []
        for part in self.branches[on]:
            if part in trunk:
                roots += self.limb_roots(trunk, part)
            elif self._is_trunk(stem := self.stem(part)):
                roots += self.limb_roots(trunk, stem[-1])
            else:
                roots.append(part)
        return roots

    def is_on_head(self, camera: int) -> bool:
        """Whether a camera on the body is on its trunk or head, and not on an arm or leg."""
        model, carriers = self.model, sorted(self.carriers([camera]))
        limbs = self.limb_roots(set())
        limb = next((part for part in carriers if part in limbs), None)
        if limb is None or not self.motor_parts & {part for part in carriers if part >= limb}:
            return True
        # From the camera inward, the first name that says anything decides.
        parts = [model.body(part).name for part in reversed(carriers) if part >= limb]
        for name in (model.camera(camera).name, *parts):
            words = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
            if _LIMB_WORDS.search(words):
                return False
            if _HEAD_WORDS.search(words):
                return True
        others = np.array([self._reach(other) for other in limbs if other != limb])
        has_twin = np.isclose(others, self._reach(limb), rtol=0.02).any()
        return not has_twin and self._reach(limb) < HEAD_SHARE * others.max(initial=0)

    def _is_trunk(self, stem: list[int]) -> bool:
        if not (branches := self.branches[stem[-1]]):
            return False
        joints = [self._joint(part) for part in stem if self.model.body_jntnum[part]]
        fork = np.mean([self._joint(part) for part in branches], axis=0)
        length = np.linalg.norm(np.diff([*joints, fork], axis=0), axis=1).sum()
        return bool(sorted(map(self._reach, branches))[-2] >= FINGER_SHARE * length)

    def _joint(self, part: int) -> Array:
        """Where a part is joined to its parent."""
        joint = self.model.body_jntadr[part] + self.model.body_jntnum[part] - 1
        return np.asarray(self._data.xanchor[joint] if joint >= 0 else self._data.xpos[part])

    def _reach(self, root: int) -> float:
        """Metres from where a part is joined to the far end of all that it carries."""
        model, carried = self.model, np.arange(self.model.nbody) == root
        for part in range(root + 1, model.nbody):
            carried[part] = carried[model.body_parentid[part]]
        geoms = carried[model.geom_bodyid]
        away = np.linalg.norm(self._data.geom_xpos[geoms] - self._joint(root), axis=1)
        return float((away + model.geom_rbound[geoms]).max(initial=0))
