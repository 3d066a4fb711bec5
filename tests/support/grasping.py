"""A controller that is given the truth, and grasps a toy through the commands of any learner."""

from dataclasses import dataclass

import mujoco
import numpy as np

from uema.agent.body.feats import Grasps
from uema.agent.body.palms import PALM_SIDES
from uema.agent.common.readings import TARGET_STEP

_JOINTS = (
    *("shoulder_swing", "shoulder_raise", "shoulder_twist", "elbow"),
    *("wrist_twist", "wrist_flex", "wrist_wave"),
)
_ELBOW = np.array(_JOINTS) == "elbow"
X, Y, Z = np.eye(3)


def toward(world, goal, speed=1.0):
    """The command that moves all targets in a straight line to `goal`."""
    steps = (goal - world.muscles.target.astype(np.float32)) / TARGET_STEP
    return (steps * min(1, speed / max(np.abs(steps).max(), 1e-9))).astype(np.float32)


class Arm:
    """Inverse kinematics of one arm, in its own copy of the simulator's data. In the hand's frame,
    x runs across the palm, `facing` times y out of it, and z toward the fingers."""

    def __init__(self, world, side):
        model = self.model = world.model
        self.world, self.data = world, mujoco.MjData(model)
        joints = [model.joint(f"{side}_{name}").id for name in _JOINTS]
        self.places, self.dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self.low, self.high = model.jnt_range[joints].T * 0.97
        self.motors = [world.plan.motors.index(f"{side}_{name}") for name in _JOINTS]
        self.fingers = model.joint(f"{side}_knuckles")
        self.knuckles = world.plan.motors.index(self.fingers.name)
        self.shoulder, self.hand = (model.body(f"{side}_{part}").id for part in ("arm", "hand"))
        self.facing = PALM_SIDES[f"{side}_hand"]
        _, self.thickness, self.length = model.geom(f"{side}_hand_0").size * (1, 1, 2)

    @property
    def frame(self):
        """Of the hand, in the last solution."""
        return self.data.xmat[self.hand].reshape(3, 3).copy()

    def solve(self, angles, point, place, directions, opening, steps):
        """Angles that put a `point` of the hand at `place`, and turn each (direction of the hand,
        direction in the room, weight), without reaching into anything; and the miss in metres."""
        model, data, limbs = self.model, self.data, self.world.skin.geom_limb
        data.qpos[:] = self.world.data.qpos
        data.qpos[self.fingers.qposadr] = np.interp(opening, (-1, 1), self.fingers.range)
        moves, turns = np.empty((2, 3, model.nv))
        for step in range(steps):
            data.qpos[self.places] = angles
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            frame = self.frame
            now = data.xpos[self.hand] + frame @ point
            mujoco.mj_jac(model, data, moves, turns, now, self.hand)
            rows, misses = [moves[:, self.dofs]], [place - now]
            for own, wanted, weight in directions:
                x, y, z = turned = frame @ own
                rows.append(
                    weight * np.array([[0, z, -y], [-z, 0, x], [y, -x, 0]]) @ turns[:, self.dofs]
                )
                misses.append(weight * (wanted - turned))
            if step >= steps // 3:
                mujoco.mj_collision(model, data)
                found = data.contact
                for n, end in np.argwhere(
                    limbs[found.geom] == self.world.survey.part_limb[self.hand]
                ):
                    part = model.geom_bodyid[found.geom[n, end]]
                    mujoco.mj_jac(model, data, moves, None, found.pos[n], part)
                    rows.append((2 * end - 1) * found.frame[n, None, :3] @ moves[:, self.dofs])
                    misses.append([-found.dist[n]])
            jacobian, miss = np.vstack(rows), np.concatenate(misses)
            stuck = np.where(jacobian.T @ miss < 0, angles <= self.low, angles >= self.high)
            jacobian[:, stuck] = 0
            damped = jacobian.T @ jacobian + 1e-4 * np.eye(len(angles))
            change = np.linalg.solve(damped, jacobian.T @ miss).clip(-0.4, 0.4)
            angles = (angles + change).clip(self.low, self.high)
        return angles, float(np.linalg.norm(miss))

    def targets(self, angles):
        pose = self.world.data.qpos.copy()
        pose[self.places] = angles
        return self.world.muscles.targets_of(pose)[self.motors]


@dataclass
class Plan:
    """Key postures of one arm: those of the approach, and the one that it carries the toy to."""

    arm: Arm
    #: Rows of angles, the ticks that are given to reaching them, and the largest command.
    approach: list
    carried: np.ndarray
    opening: float


def _handle(world, toy, random):
    """The middle, direction and radius of a long piece of the toy."""
    model, data, kinds = world.model, world.data, mujoco.mjtGeom
    is_long = np.isin(model.geom_type, (kinds.mjGEOM_CAPSULE.value, kinds.mjGEOM_BOX.value))
    is_own = (model.geom_bodyid == world.survey.toy_parts[toy]) & (model.geom_contype > 0)
    geom = random.choice(np.flatnonzero(is_own & is_long))
    is_box = model.geom_type[geom] == kinds.mjGEOM_BOX
    axis = data.geom_xmat[geom].reshape(3, 3)[:, 0 if is_box else 2] * random.choice([-1, 1])
    return data.geom_xpos[geom].copy(), axis, model.geom_size[geom, int(is_box)]


def _propose(world, arms, toy, random):
    """One of the many ways to lay the nearer hand against the toy."""
    place, axis, radius = _handle(world, toy, random)
    arm = min(arms, key=lambda arm: np.linalg.norm(world.data.xpos[arm.shoulder] - place))
    shape, palm = world.scene.toys[toy].shape, arm.facing * Y
    point = palm * (arm.thickness + radius + 0.002) + Z * arm.length * random.uniform(0.55, 0.9)
    # The way out of the wedge between the palm and the closed fingers.
    slant = random.uniform(0.7, 1.2)
    outward, directions = palm * np.cos(slant) - Z * np.sin(slant), [(X, axis, 0.03)]
    if shape == "ring":
        inward = world.data.xpos[world.survey.toy_parts[toy]] - place
        directions.append((outward, inward / np.linalg.norm(inward), 0.02))
    elif shape == "block" and random.random() < 0.5:
        # From above, to rake it against the wrist.
        directions.append((palm, -Z, 0.005))
        point += 0.25 * arm.length * Z
    elif shape == "block":
        # By one end, with the hand on its edge.
        up = random.choice([-1, 1])
        directions = [(X, up * Z, 0.01), (outward, axis, 0.02)]
        point -= up * random.uniform(0.005, 0.015) * X
        place -= axis * (world.scene.toys[toy].size - radius)
    start = (world.data.qpos[arm.places] + random.normal(0, 0.6, 7)).clip(arm.low, arm.high)
    opening = random.uniform(0.3, 0.9)
    at, miss = arm.solve(start, point, place, directions, opening, 21)
    return miss, arm, at, arm.frame, point, place, opening


def plans(world, toy, random, proposals=16, best=4):
    """The `best` of some random ways to grasp the toy as it is now."""
    arms = [Arm(world, side) for side in ("left", "right")]
    proposed = [_propose(world, arms, toy, random) for _ in range(proposals)]
    settings = world.scene.toys[toy]
    for _, arm, at, frame, point, place, opening in sorted(proposed, key=lambda p: p[0])[:best]:
        back, home = -0.035 * arm.facing * frame[:, 1], world.data.xpos[arm.shoulder] - place
        if settings.shape == "block":
            offsets = [0.09 * Z + back / 2, 0.04 * Z + back / 2, 0.09 * Z]
        elif settings.motion == "loose":
            offsets = [0.08 * Z + back, back, 0.09 * Z]
        else:
            offsets = [1.7 * back, back, 0.085 * home / np.linalg.norm(home)]
        kept = [(own, frame @ own, 0.005) for own in (X, Y)]
        far, near, carried = (
            arm.solve(at, point, place + offset, kept, opening, 8)[0] for offset in offsets
        )
        # A bent arm passes under the toys that hang.
        folded = [np.where(_ELBOW, -2.1, pose) for pose in (world.data.qpos[arm.places], far)]
        approach = [
            (folded[0], 6, 1),
            (folded[1], 10, 1),
            (far, 12, 1),
            (near, 10, 0.5),
            (at, 14, 0.25),
        ]
        yield Plan(arm, approach, carried, opening)


def grasping(world, plan):
    """Commands, tick by tick. Feedback makes up for the arm's weight."""
    arm, goal, sag = plan.arm, world.muscles.target.astype(np.float32), np.zeros(7)
    goal[arm.knuckles] = plan.opening
    for angles, ticks, speed in plan.approach:
        wanted = arm.targets(angles)
        for _ in range(ticks):
            goal[arm.motors] = (wanted + sag).clip(-1, 1)
            yield toward(world, goal, speed)
            if np.abs(goal - world.muscles.target)[arm.motors].max() < 0.01:
                short = wanted - world.muscles.achieved_pose(world.data)[arm.motors]
                sag = (sag + 0.2 * short).clip(-0.15, 0.15)
    goal[arm.knuckles] = -1
    for _ in range(18):
        yield toward(world, goal)
    goal[arm.motors] = (arm.targets(plan.carried) + sag).clip(-1, 1)
    for _ in range(26):
        yield toward(world, goal, 0.3)


@dataclass
class Attempt:
    is_grasped: bool
    commands: list
    #: The worst, from any cause.
    pain: float

    @property
    def is_good(self):
        return self.is_grasped and not self.pain


def attempt(world, toy, commands):
    """Give the commands until the toy is grasped."""
    grasps = Grasps(len(world.plan.limbs), len(world.survey.toys))
    tried = Attempt(False, [], 0.0)
    for command in commands:
        assert world.act(command)
        readings, truth = world.sense(eyes_open=False)
        tried.commands.append(command)
        tried.pain = max(tried.pain, float(readings.pain.max()))
        tried.is_grasped = bool(grasps.update(truth)[toy])
        if tried.is_grasped:
            break
    return tried


def rehearse(world, toy, random, rounds=10):
    """Attempts, up to the first good one. After each, the world is put back as it was."""
    state, tries = world.state(), []
    for _ in range(rounds):
        for plan in list(plans(world, toy, random)):
            tries.append(attempt(world, toy, grasping(world, plan)))
            world.restore(state)
            if tries[-1].is_good:
                return tries
    return tries
