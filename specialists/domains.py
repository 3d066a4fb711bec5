"""Finds domains: motors that move the same parts of the body, with their joints and their skin.

Every part's movement is regressed on the movements of all motors, from running moments. No name,
and nothing of the model's tree, is used.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn

from uema.agent.common.devices import to_device_of
from uema.agent.common.readings import Array, BodyPlan
from uema.agent.common.running_moments import MEMORY, RunningMoments

#: A motor moves a part if its effect there is this share of its largest, and carries a domain's
#: innermost part at the second. Either way it must explain the third of what is left unexplained.
MOVES, CARRIES, EXPLAINS = 0.55, 0.2, 0.004
#: A joint belongs to the motor whose movement it follows best, if by at least this correlation.
FOLLOWS = 0.4
#: With fewer ticks than this for each motor, chance would link them.
LEAST_TICKS_A_MOTOR = 25
#: Metres of a part's shift that are as much as a radian of its turn.
_LEVER = 0.3


@dataclass(frozen=True)
class Domain:
    """Masks over the whole body's motors, joints and parts."""

    motors: Array
    joints: Array
    parts: Array
    #: Its own, and those that carry it about: all that a specialist needs to know where it is.
    sensed_motors: Array
    sensed_joints: Array
    #: For each motor of the body, the joint that follows it best.
    joint_of: Array

    def name(self, plan: BodyPlan) -> str:
        return plan.parts[int(self.parts.argmax())]

    def skin(self, plan: BodyPlan) -> Array:
        return np.asarray(self.parts[plan.patch_part[plan.skin_patch]])


@dataclass(frozen=True)
class Selection:
    """What a specialist is given of the body's plan and of its readings."""

    whole: BodyPlan
    domain: Domain

    @cached_property
    def rows(self) -> dict[str, Array]:
        """By column: the receptors that it gets."""
        domain = self.domain
        motors, skin = np.flatnonzero(domain.sensed_motors), np.flatnonzero(domain.skin(self.whole))
        rows = dict.fromkeys(("pose", "target", "executed"), motors)
        rows |= {"proprioception": np.flatnonzero(domain.sensed_joints)}
        return (
            rows | {"parts": np.flatnonzero(domain.parts)} | ({"touch": skin} if len(skin) else {})
        )

    @cached_property
    def plan(self) -> BodyPlan:
        """A body of one limb, blind and without balance."""
        whole, rows = self.whole, self.rows
        motors, parts, skin = rows["pose"], rows["parts"], self.domain.skin(whole)
        return replace(
            whole,
            motors=tuple(whole.motors[motor] for motor in motors),
            limbs=("carrier", "own"),
            motor_limb=self.domain.motors[motors].astype(int),
            joint_limb=self.domain.joints[rows["proprioception"]].astype(int),
            skin_limb=np.ones(skin.sum(), int),
            parts=tuple(whole.parts[part] for part in parts),
            part_limb=np.ones(len(parts), int),
            limb_ends=np.array([len(parts) - 1]),
            skin_patch=whole.skin_patch[skin],
            patch_part=np.searchsorted(parts, whole.patch_part),
            rest=whole.rest[motors],
            roam=whole.roam[motors],
            gaze_axes=whole.gaze_axes[motors],
            eye_motors=whole.eye_motors[motors],
            eyes=0,
            eye_parts=whole.eye_parts[:0],
            balance_readings=0,
            added_senses={},
        )

    def of(self, senses: dict[str, Tensor], axis: int = 1) -> dict[str, Tensor]:
        """Its share of the columns, whose receptors lie along `axis`."""
        return {
            name: senses[name].index_select(axis, to_device_of(senses[name], rows))
            for name, rows in self.rows.items()
            if name in senses
        }


class Couplings(nn.Module):
    """The running covariance of the changes, in one tick, of motors' poses, joints and parts."""

    def __init__(self, plan: BodyPlan) -> None:
        super().__init__()
        self.plan = plan
        self.sizes = [len(plan.motors), len(plan.joint_limb), 9 * len(plan.parts)]
        self.moments = RunningMoments(sum(self.sizes))

    def update(self, fresh: dict[str, Tensor]) -> None:
        settled = fresh["settled"] > 0
        parts = fresh["parts"] / torch.tensor([_LEVER] * 3 + [1.0] * 6)
        readings = [fresh["pose"], fresh["proprioception"][..., 0], parts.flatten(1)]
        if (pairs := settled[1:] & settled[:-1]).sum() > 1:
            self.moments.update(torch.cat(readings, 1).diff(dim=0)[pairs])

    def domains(self, within: Domain | None = None) -> list[Domain]:
        """The limbs of the body, or the outer half of a domain. The gaze stays with the root."""
        if self.moments.count < min(LEAST_TICKS_A_MOTOR * len(self.plan.motors), MEMORY):
            return []
        effect, following = self._effects()
        moves = effect > MOVES
        if within is None:
            free = moves.any(1) & ~self.plan.gaze_motors
            groups = _limbs(moves, free, len(self.plan.motors) / 2)
        else:
            groups = _groups(moves, within.motors & moves.any(1))
            while any(group.sum() > within.motors.sum() / 2 for group in groups):
                groups = _groups(moves, _outer(moves, np.any(groups, 0)))
            groups = [group for group in groups if group.sum() > 1]
        follows = (following == following.max(0)) & (following > FOLLOWS)
        found = []
        for motors in groups:
            parts: Array = np.asarray(moves[motors].any(0))
            innermost = np.where(parts, moves[motors].sum(0), np.inf).argmin()
            sensed = motors | (effect[:, innermost] > CARRIES)
            if within is not None:
                parts, sensed = parts & within.parts, within.sensed_motors
            joints = follows[motors].any(0)
            sensed_joints = follows[sensed].any(0) if within is None else within.sensed_joints
            if (joints := joints & sensed_joints).any() and parts.any():
                joint_of = (following * (1 + 100 * joints)).argmax(1)
                found.append(Domain(motors, joints, parts, sensed, sensed_joints, joint_of))
        return found

    def _effects(self) -> tuple[Array, Array]:
        """(motor, part) effects, as shares of each motor's largest; (motor, joint) correlations."""
        covariance = self.moments.covariance.double().numpy()
        motors, joints, parts = np.split(np.arange(len(covariance)), np.cumsum(self.sizes)[:2])
        inverse = np.linalg.inv(covariance[np.ix_(motors, motors)] + 1e-7 * np.eye(len(motors)))
        shared, variance = covariance[np.ix_(motors, parts)], covariance.diagonal()
        weights = inverse @ shared
        left_over = (variance[parts] - (weights * shared).sum(0)).reshape(-1, 9).sum(1)
        power = np.square(weights).reshape(len(motors), -1, 9).sum(2)
        power *= power / inverse.diagonal()[:, None] > EXPLAINS * (left_over + 1e-5)
        spreads = np.sqrt(np.outer(variance[motors], variance[joints])) + 1e-12
        following = np.abs(covariance[np.ix_(motors, joints)]) / spreads
        return np.sqrt(power / (power.max(1, keepdims=True) + 1e-12)), following


def _groups(moves: Array, motors: Array) -> list[Array]:
    """Motors that move a part in common are one group."""
    labels = connected_components((moves & motors[:, None]) @ (moves & motors[:, None]).T)[1]
    return [motors & (labels == label) for label in np.unique(labels[motors])]


def _outer(moves: Array, motors: Array) -> Array:
    """Without those that move the most parts."""
    reach = moves.sum(1) * motors
    return np.asarray(motors & (reach < reach.max()))


def _limbs(moves: Array, motors: Array, most: float) -> list[Array]:
    """A group too large to be one limb is cut where it forks. One that never forks stays whole."""
    limbs = []
    for group in _groups(moves, motors):
        branches = [group]
        while group.sum() > most and len(branches) == 1:
            branches = _groups(moves, _outer(moves, branches[0]))
        limbs += branches or [group]
    return limbs
