"""Finds in any model what is body, what is toy, which cameras are eyes, and the limbs."""

from collections.abc import Sequence

import mujoco
import numpy as np

from uema.agent.body import actuators, version_1
from uema.agent.body.limbs import Skeleton, ancestry
from uema.agent.body.scenes import Scene, toy_name
from uema.agent.body.transmission import driven_part
from uema.agent.common.readings import Array
from uema.agent.settings import BodySettings

BACKGROUND, BODY, FIRST_TOY = 0, 1, 2
#: A mask holds a byte for each pixel.
MAX_FILE_TOYS = 256 - FIRST_TOY
_BALANCE = {
    "acceleration": mujoco.mjtSensor.mjSENS_ACCELEROMETER,
    "turn": mujoco.mjtSensor.mjSENS_GYRO,
}
_ONE_AXIS = (mujoco.mjtJoint.mjJNT_HINGE.value, mujoco.mjtJoint.mjJNT_SLIDE.value)


class Survey:
    """The anatomy of a model. A part is one of MuJoCo's bodies, and is known by its number."""

    def __init__(self, scene: Scene, body: BodySettings) -> None:
        model = self.model = scene.model
        self.version = scene.version
        used = range(model.nu) if scene.version == 1 else actuators.commanded(model)
        outputs = [(a, axis) for a in used for axis in range(model.actuator_outnum[a])]
        #: For each motor: its actuator, and its place among MuJoCo's force outputs.
        self.actuators = np.array([actuator for actuator, _ in outputs], int)
        self.outputs = np.array([model.actuator_outadr[a] + axis for a, axis in outputs], int)
        self.motors = tuple(
            actuators.label(model, a) + f" {'xyz'[axis]}" * int(model.actuator_outnum[a] > 1)
            for a, axis in outputs
        )
        self.motor_parts = np.array([driven_part(model, a) for a in self.actuators], int)
        roots = set(model.body_rootid[self.motor_parts].tolist()) - {0}
        if not roots:
            raise ValueError("no actuator of the body moves anything")
        self.is_body: Array = np.isin(model.body_rootid, list(roots))
        felt = _ONE_AXIS if scene.version == 1 else (*_ONE_AXIS, mujoco.mjtJoint.mjJNT_BALL.value)
        self.joints: Array = np.flatnonzero(
            self.is_body[model.jnt_bodyid] & np.isin(model.jnt_type, felt)
        )
        skeleton = Skeleton(model, self.motor_parts)
        self.cameras = self._eyes(skeleton, body.eyes)
        self.limbs, self.part_limb = self._limbs(self._limb_roots(skeleton, body))

        moving = set(model.body_rootid[model.jnt_bodyid].tolist())
        moving |= set(np.flatnonzero(model.body_mocapid >= 0).tolist())
        self.toy_parts = sorted(moving - roots)
        self.toys = [toy_name(model.body(part).name) or f"toy {part}" for part in self.toy_parts]
        if scene.version > 1 and len(self.toys) > MAX_FILE_TOYS:
            raise ValueError(f"a body file has at most {MAX_FILE_TOYS} toys, not {len(self.toys)}")
        thing = np.where(self.is_body, BODY, BACKGROUND)
        for number, root in enumerate(self.toy_parts):
            thing[model.body_rootid == root] = min(FIRST_TOY + number, 255)
        #: For each geom: background, body, or the number of its toy. This is Truth.
        self.geom_thing: Array = thing[model.geom_bodyid].astype(np.uint8)

    def part_name(self, part: int) -> str:
        return self.model.body(part).name or f"part {part}"

    def camera_name(self, camera: int) -> str:
        return self.model.camera(camera).name or f"camera {camera}"

    def is_tracking(self, camera: int) -> bool:
        """Whether MuJoCo aims or moves it, so that it is not fixed to its part."""
        return bool(self.model.cam_mode[camera] != mujoco.mjtCamLight.mjCAMLIGHT_FIXED)

    def carriers(self, camera: int) -> list[int]:
        """The parts that an eye turns with, nearest first."""
        if self.version > 1 and self.is_tracking(camera):
            return []
        return ancestry(self.model, self.model.cam_bodyid[camera])

    def is_worn(self, camera: int) -> bool:
        return bool(self.is_body[self.carriers(camera)].any())

    def hands(self) -> list[int]:
        """The end of each limb: a part called a hand or a foot, or else its last part."""
        ends = []
        for limb in range(1, len(self.limbs)):
            parts = np.flatnonzero(self.part_limb == limb).tolist()
            named = [p for p in parts if self.model.body(p).name.endswith(("hand", "foot"))]
            ends.append(named[0] if named else parts[-1])
        return ends

    def balance_sensors(self) -> dict[str, int]:
        """The body's first accelerometer and first gyro, by what they measure."""
        model, found = self.model, {}
        for name, kind in _BALANCE.items():
            sensors = np.flatnonzero(model.sensor_type == kind)
            worn = sensors[self.is_body[model.site_bodyid[model.sensor_objid[sensors]]]]
            if len(worn):
                found[name] = int(worn[0])
        return found

    def balance_readings(self) -> Array:
        """The places of their readings in `sensordata`."""
        firsts = self.model.sensor_adr[list(self.balance_sensors().values())]
        return np.array([first + axis for first in firsts for axis in range(3)], int)

    def _eyes(self, skeleton: Skeleton, names: tuple[str, ...]) -> list[int]:
        cameras = range(self.model.ncam)
        if names:
            return _chosen("body.eyes", names, {self.camera_name(c): c for c in cameras})
        if self.version == 1:
            chosen = version_1.eyes(self.model, self.is_body)
        else:
            worn = [camera for camera in cameras if self.is_worn(camera)]
            outside = [camera for camera in cameras if camera not in worn]
            on_head = [camera for camera in worn if skeleton.is_on_head(camera)]
            chosen = on_head or [c for c in outside if not self.is_tracking(c)] or outside or worn
        return sorted(chosen, key=lambda c: "left" not in self.model.camera(c).name.lower())[:2]

    def _limb_roots(self, skeleton: Skeleton, body: BodySettings) -> list[int]:
        if body.limbs:
            parts = {self.part_name(part): part for part in np.flatnonzero(self.is_body).tolist()}
            return _chosen("body.limbs", body.limbs, parts)
        if self.version == 1 and not body.eyes:
            return version_1.limb_roots(skeleton, self.cameras)
        # A head is no limb, whether or not its cameras are the eyes.
        worn = filter(self.is_worn, range(self.model.ncam))
        return skeleton.limb_roots(skeleton.carriers(filter(skeleton.is_on_head, worn)))

    def _limbs(self, roots: list[int]) -> tuple[tuple[str, ...], Array]:
        names, part_limb = ["trunk"], np.zeros(self.model.nbody, int)
        for part in np.flatnonzero(self.is_body):
            if part in roots:
                part_limb[part], name = len(names), self.model.body(part).name
                is_taken = self.version > 1 and name in names
                names.append(name if name and not is_taken else f"limb {len(names)}")
            else:
                part_limb[part] = part_limb[self.model.body_parentid[part]]
        return tuple(names), part_limb


def _chosen(setting: str, names: Sequence[str], known: dict[str, int]) -> list[int]:
    if list(names) == ["none"] and "none" not in known:
        return []
    for name in names:
        if name not in known:
            choices = ", ".join([*known, "none"])
            raise ValueError(f"{setting}: unknown name {name!r}; choose from {choices}")
    if len(set(names)) < len(names):
        raise ValueError(f"{setting} gives a name twice")
    return [known[name] for name in names]
