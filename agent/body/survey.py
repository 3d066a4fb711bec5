"""Finds in any model what is body, what is toy, which cameras are eyes, and the limbs."""

import mujoco
import numpy as np

from uema.agent.body.scenes import toy_name
from uema.agent.readings import Array

BACKGROUND, BODY, FIRST_TOY = 0, 1, 2
JOINT_DRIVES = (mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value)
_ONE_AXIS = (mujoco.mjtJoint.mjJNT_HINGE.value, mujoco.mjtJoint.mjJNT_SLIDE.value)


class Survey:
    """Names play no part, except that a camera called `left` is the left eye."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self.motor_parts = np.array([_driven_part(model, motor) for motor in range(model.nu)])
        roots = set(model.body_rootid[self.motor_parts].tolist()) - {0}
        if not roots:
            raise ValueError("no actuator of the body moves anything")
        self.is_body: Array = np.isin(model.body_rootid, list(roots))
        self.joints: Array = np.flatnonzero(
            self.is_body[model.jnt_bodyid] & np.isin(model.jnt_type, _ONE_AXIS)
        )
        self.cameras = self._eyes()
        self.limbs, self.part_limb = self._limbs(roots)

        moving = set(model.body_rootid[model.jnt_bodyid].tolist())
        moving |= set(np.flatnonzero(model.body_mocapid >= 0).tolist())
        self.toy_parts = sorted(moving - roots)
        self.toys = [toy_name(model.body(part).name) or f"toy {part}" for part in self.toy_parts]
        thing = np.where(self.is_body, BODY, BACKGROUND)
        for number, root in enumerate(self.toy_parts):
            thing[model.body_rootid == root] = min(FIRST_TOY + number, 255)
        #: For each geom: background, body, or the number of its toy. This is Truth.
        self.geom_thing: Array = thing[model.geom_bodyid].astype(np.uint8)

    def ancestry(self, part: int) -> list[int]:
        """A part, its parent and so on, without the world."""
        parts = []
        while part:
            parts.append(part)
            part = int(self.model.body_parentid[part])
        return parts

    def hands(self) -> list[int]:
        """The end of each limb: a part called a hand or a foot, or else its last part."""
        ends = []
        for limb in range(1, len(self.limbs)):
            parts = np.flatnonzero(self.part_limb == limb).tolist()
            named = [p for p in parts if self.model.body(p).name.endswith(("hand", "foot"))]
            ends.append(named[0] if named else parts[-1])
        return ends

    def _eyes(self) -> list[int]:
        cameras = list(range(self.model.ncam))
        worn = [camera for camera in cameras if self.is_body[self.model.cam_bodyid[camera]]]
        fixed = [c for c in worn if self.model.cam_mode[c] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED]
        chosen = fixed or worn or cameras
        return sorted(chosen, key=lambda c: "left" not in self.model.camera(c).name.lower())[:2]

    def _limbs(self, roots: set[int]) -> tuple[tuple[str, ...], Array]:
        """The trunk runs from the root to the eyes or first fork. Driven branches are limbs."""
        model = self.model
        driven = {part for last in self.motor_parts for part in self.ancestry(int(last))}
        trunk = {p for c in self.cameras for p in self.ancestry(int(model.cam_bodyid[c]))}
        for root in roots - trunk:
            stem = [root]
            while len(below := [p for p in driven if model.body_parentid[p] == stem[-1]]) == 1:
                stem += below
            # A body that never forks is one limb on no trunk.
            trunk |= set(stem) if below else set()
        names = ["trunk"]
        part_limb = np.zeros(model.nbody, int)
        for part in np.flatnonzero(self.is_body):
            parent = model.body_parentid[part]
            if part in driven and part not in trunk and (parent == 0 or parent in trunk):
                part_limb[part] = len(names)
                names.append(model.body(part).name or f"limb {len(names)}")
            else:
                part_limb[part] = part_limb[parent]
        return tuple(names), part_limb


def _driven_part(model: mujoco.MjModel, motor: int) -> int:
    kind, target = model.actuator_trntype[motor], model.actuator_trnid[motor, 0]
    if kind in JOINT_DRIVES:
        return int(model.jnt_bodyid[target])
    if kind == mujoco.mjtTrn.mjTRN_BODY:
        return int(target)
    if kind != mujoco.mjtTrn.mjTRN_TENDON:
        return int(model.site_bodyid[target])
    owners = {
        mujoco.mjtWrap.mjWRAP_JOINT.value: model.jnt_bodyid,
        mujoco.mjtWrap.mjWRAP_SITE.value: model.site_bodyid,
    }
    first = model.tendon_adr[target]
    return max(
        int(owners[model.wrap_type[point]][model.wrap_objid[point]])
        for point in range(first, first + model.tendon_num[target])
        if model.wrap_type[point] in owners
    )
