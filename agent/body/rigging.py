"""What keeps each toy in its place, or takes it along its course, from tick to tick."""

import math
from dataclasses import dataclass, field

import mujoco
import numpy as np

from uema.agent.body.scenes import Scene
from uema.agent.body.survey import Survey
from uema.agent.body.toy_joints import holder_of, pull_of, stiffness_of
from uema.agent.common.readings import Array, Arrays
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.agent.toy_settings import Toy

#: Metres above the room at which toys that have been put away are kept, each higher than the last.
AWAY_HEIGHT = 100.0
UNTURNED, INVERSE = np.array([1.0, 0, 0, 0]), np.array([1, -1, -1, -1])
#: The way that a tether leaves its limb, at birth: toward the feet, and up.
_TETHER_WAY = np.array([0.88, 0, 0.47])


@dataclass(frozen=True)
class Rig:
    """One toy's joints: three coordinates of place, and then a quaternion if it `tumbles`."""

    toy: Toy
    part: int
    #: Its first place in `qpos` and in `qvel`.
    place: int
    speed: int
    tumbles: bool
    #: Where it is built, and what its coordinates are there.
    origin: Array
    zero: Array
    #: Of a tether that is no tendon: the part that it is tied to, and in the frame of the body's
    #: root that part's place at birth and the way that the tether leaves it.
    knot: tuple[int, Array, Array] | None
    #: Of a body file's own toy: its quaternion at birth, and its number if it is a mocap body,
    #: which has no joints.
    is_own: bool = False
    upright: Array = field(default_factory=UNTURNED.copy)
    mocap: int | None = None

    @property
    def coordinates(self) -> int:
        return 4 + 3 * self.tumbles


class Rigging:
    """Each toy has a home, which is its origin and a `shift`, and a `turn`, which is a quaternion.
    A hanging toy is drawn toward its home, and a fixed one is kept there."""

    def __init__(self, scene: Scene, data: mujoco.MjData, survey: Survey) -> None:
        """`data` is in the pose of birth. A body file's free and mocap toys come last."""
        self.data, self._room, roots = data, scene.room, scene.model.body_rootid
        # A body that is fastened to the room pulls its tether in the room's frame.
        self._roots = roots * (scene.model.body_dofnum[roots] == 6)
        self.rigs = [self._rig(scene, toy) for toy in scene.toys]
        self._stiffness = np.array([stiffness_of(toy) for toy in scene.toys]).reshape(-1, 1)
        self._slides = np.array([rig.speed + np.arange(3) for rig in self.rigs], int).reshape(-1, 3)
        self._paths = [np.array(toy.path).T for toy in scene.toys]
        if scene.from_file:
            own = list(zip(survey.toys, survey.toy_parts, strict=True))
            rigs = (self._own_rig(scene.model, *toy) for toy in own[: len(own) - len(scene.toys)])
            self.rigs += filter(None, rigs)
        self.names = [rig.toy.name for rig in self.rigs]
        self._numbers = np.array([survey.toy_parts.index(rig.part) for rig in self.rigs], int)
        self.restore({})

    def home(self, toy: int) -> Array:
        return np.asarray(self.rigs[toy].origin + self.shifts[toy])

    def is_away(self, toy: int) -> bool:
        return bool(self.shifts[toy, 2] > AWAY_HEIGHT / 2)

    def away(self) -> Array:
        """The toys that have been put away, by their numbers in the survey."""
        return self._numbers[self.shifts[:, 2] > AWAY_HEIGHT / 2]

    def set_home(self, toy: int, position: Array, turn: Array) -> None:
        self.shifts[toy], self.turns[toy] = position - self.rigs[toy].origin, turn

    def pose(self, toy: int) -> tuple[Array, Array]:
        """Where it is now, and its quaternion."""
        rig, qpos = self.rigs[toy], self.data.qpos
        if rig.mocap is not None:
            return self.data.mocap_pos[rig.mocap].copy(), self.turns[toy].copy()
        turn = self.turns[toy].copy()
        if rig.tumbles:
            turn = product(qpos[rig.place + 3 : rig.place + 7], rig.upright * INVERSE)
        return rig.origin + qpos[rig.place : rig.place + 3] - rig.zero, turn

    def send_home(self, toy: int, beyond: Array | float = 0.0) -> None:
        """At once, and at rest."""
        rig, data = self.rigs[toy], self.data
        turn = product(self.turns[toy], rig.upright)
        if rig.mocap is not None:
            data.mocap_pos[rig.mocap], data.mocap_quat[rig.mocap] = self.home(toy), turn
            return
        data.qpos[rig.place : rig.place + 3] = rig.zero + self.shifts[toy] + beyond
        data.qvel[rig.speed : rig.speed + 4 + 2 * rig.tumbles] = 0
        if rig.tumbles:
            data.qpos[rig.place + 3 : rig.place + 7] = turn

    def steer_home(self, toy: int) -> None:
        """Give it the speed that gets it there in a tick, unless something is in the way."""
        rig, (place, turn), speeds = self.rigs[toy], self.pose(toy), np.zeros(6)
        speeds[:3] = (self.home(toy) - place).clip(-0.08, 0.08)
        turns = (product(each, rig.upright) for each in (self.turns[toy], turn))
        mujoco.mju_subQuat(speeds[3:], *turns)
        count = 3 + 3 * rig.tumbles
        self.data.qvel[rig.speed : rig.speed + count] = speeds[:count] / TICK_SECONDS

    def prepare_tick(self) -> None:
        data, forces = self.data, self._stiffness * self.shifts[: len(self._stiffness)]
        for n, rig in enumerate(self.rigs):
            toy = rig.toy
            if toy.motion == "drifting":
                force = _drift(self._stiffness[n] * toy.travel, toy.drift_seconds, data.time)
                forces[n] += self._turned(n, force)
            elif rig.knot:
                part, at_birth, way = rig.knot
                drawn = (at_birth - self._from_root(part, data.xpos[part])) @ way
                forces[n] += self._turned(n, self._stiffness[n] * drawn * pull_of(toy))
            elif toy.is_immovable and not rig.is_own:
                here, next_ = (self._turned(n, at) for at in _on_path(self._paths[n], data.time))
                self.send_home(n, here)
                data.qvel[self._slides[n]] = (next_ - here) / TICK_SECONDS
            elif toy.motion == "loose" and self.is_away(n):
                self.send_home(n)
        data.qfrc_applied[self._slides] = forces

    def state(self) -> Arrays:
        return {"shifts": self.shifts.copy(), "turns": self.turns.copy()}

    def restore(self, state: Arrays) -> None:
        count = len(self.rigs)
        self.shifts: Array = state.get("shifts", np.zeros((count, 3))).copy()
        self.turns: Array = state.get("turns", np.tile(UNTURNED, (count, 1))).copy()

    def take_over(self, old: "Rigging") -> list[str]:
        """Keep the homes of the toys that are the same. Returns the names of the others that have
        been moved from where they were built."""
        moved = []
        for n, rig in enumerate(old.rigs):
            same = [own for own, each in enumerate(self.rigs) if each.toy == rig.toy]
            if same and self._room == old._room:
                self.shifts[same], self.turns[same] = old.shifts[n], old.turns[n]
            elif old.shifts[n].any():
                moved.append(rig.toy.name)
        return moved

    def _turned(self, toy: int, vector: Array) -> Array:
        turned = np.empty(3)
        mujoco.mju_rotVecQuat(turned, vector, self.turns[toy])
        return turned

    def _from_root(self, part: int, place: Array) -> Array:
        root = self._roots[part]
        return np.asarray((place - self.data.xpos[root]) @ self.data.xmat[root].reshape(3, 3))

    def _rig(self, scene: Scene, toy: Toy) -> Rig:
        model, knot = scene.model, None
        body = model.body(f"toy:{toy.name}")
        tendon = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TENDON, f"{body.name}:tether")
        if toy.motion == "tethered" and scene.tether and tendon < 0:
            part = model.body(
                holder_of(toy, [model.body(n).name for n in range(1, model.nbody)])
            ).id
            at_birth = self._from_root(part, self.data.xpos[part])
            way = self._from_root(part, self.data.xpos[part] + _TETHER_WAY) - at_birth
            knot = (part, at_birth, way)
        place = int(model.jnt_qposadr[body.jntadr[0]])
        joints = (place, int(body.dofadr[0]), bool(body.dofnum[0] == 6))
        return Rig(toy, body.id, *joints, body.pos.copy(), model.qpos0[place : place + 3], knot)

    def _own_rig(self, model: mujoco.MjModel, name: str, part: int) -> Rig | None:
        """None for a toy whose joints keep it from being moved freely."""
        joint, mocap = int(model.body_jntadr[part]), int(model.body_mocapid[part])
        is_free = joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE
        if not is_free and mocap < 0:
            return None
        origin, upright = self.data.xpos[part].copy(), self.data.xquat[part].copy()
        # The limits of a setting do not hold for a file.
        toy = Toy.model_construct(
            name=name,
            position=tuple(origin.tolist()),
            colour=(0, 0, 0),
            anchor="room",
            size=float(model.geom_rbound[model.geom_bodyid == part].max(initial=0)),
            motion="loose" if is_free else "fixed",
        )
        if not is_free:
            return Rig(toy, part, 0, 0, False, origin, origin, None, True, upright, mocap)
        place, speed = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])
        return Rig(toy, part, place, speed, True, origin, origin, None, True, upright)


def product(first: Array, second: Array) -> Array:
    """Of two quaternions."""
    both = np.empty(4)
    mujoco.mju_mulQuat(both, first, second)
    return both


def _drift(force: Array, seconds: float, time: float) -> Array:
    """To and fro, and a little sideways at an unrelated rhythm."""
    phase = 2 * np.pi * time / seconds
    x, y, z = force.tolist()
    on, aside = math.sin(phase), 0.25 * math.sin(phase * 0.618)
    return np.array([on * x + aside * y, on * y - aside * x, on * z])


def _on_path(path: Array, time: float) -> Array:
    """(2, 3): how far from its home it is at the start of the tick, and at its end."""
    if not path.size:
        return np.zeros((2, 3))
    seconds, *axes = path
    # The clock's rounding must not put the start of a round at the end of the last.
    now = round(time, 6) % seconds[-1]
    return np.array([np.interp([now, now + TICK_SECONDS], seconds, axis) for axis in axes]).T
