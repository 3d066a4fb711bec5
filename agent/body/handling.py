"""The carer's hands: they carry toys, and lay the infant on its back, over several ticks."""

import math
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from uema.agent.body.muscles import Muscles
from uema.agent.body.rigging import AWAY_HEIGHT, INVERSE, Rigging, product
from uema.agent.body.scenes import CARERS_HOLD, Scene
from uema.agent.body.survey import Survey
from uema.agent.common.readings import Array, Arrays

#: One thing that a carer does, as JSON. `Care` makes them.
Action = dict[str, Any]
LAYING_TICKS = 70
#: Metres above its place from which a toy is brought in, and that the infant is lifted as a share
#: of its root's height at birth.
_BROUGHT_FROM, _LIFT = 0.35, 6.0
#: A move is ticks done, ticks in all, and the pose at its start and at its end.
_DONE, _TICKS, _START, _END = 0, 1, slice(2, 9), slice(9, 16)


class Handling:
    """Carries out actions. A pose is a place and a quaternion."""

    def __init__(self, scene: Scene, survey: Survey, muscles: Muscles, rigging: Rigging) -> None:
        model = self.model = scene.model
        self.scene, self.data, self.rigging = scene, rigging.data, rigging
        self._survey, self._muscles = survey, muscles
        is_root = survey.is_body[model.jnt_bodyid] & (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
        #: Where each of the body's free joints begins in `qpos`.
        self._roots: list[int] = model.jnt_qposadr[is_root].tolist()
        self._hold = model.equality(CARERS_HOLD).id if scene.lies_free else None
        self.restore({})

    @property
    def holds_infant(self) -> bool:
        return bool(self.moves[-1, _TICKS])

    @property
    def can_lay(self) -> bool:
        return self._hold is not None or (self.scene.from_file and bool(self._roots))

    @property
    def uprightness(self) -> float:
        """Of a body that `can_lay`: the cosine of the tilt of its root since birth."""
        now, birth = self._root_poses()
        _, x, y, _ = product(now[3:], birth[3:] * INVERSE).tolist()
        return float(1 - 2 * (x * x + y * y))

    def check(self, action: Action) -> None:
        """Raises ValueError if it cannot be done in this scene."""
        if action["do"] == "lay_on_back":
            if not self.can_lay:
                raise ValueError("the body cannot be laid down, since its root is not free")
        elif (name := action["toy"]) not in self.rigging.names:
            choices = ", ".join(self.rigging.names) or "none"
            why = ", which is not free to move" * (name in self._survey.toys)
            raise ValueError(f"cannot move the toy {name!r:.80}{why}; choose from {choices}")
        elif self.scene.motions.get(name) == "held":
            raise ValueError(f"cannot move the toy {name!r}: it is fastened to a limb")

    def begin(self, action: Action) -> None:
        self.handled = True
        if action["do"] == "lay_on_back":
            lay = self._reset_body if self.scene.from_file else self._lay_on_back
            lay(action["position"], action["heading"])
            return
        rigging = self.rigging
        toy = rigging.names.index(action["toy"])
        self.moves[toy] = 0
        if action["do"] == "put_away":
            self._put(toy, np.array([0, 0, AWAY_HEIGHT + toy]), rigging.turns[toy])
            return
        position, turn = np.array(action["position"]), rigging.turns[toy].copy()
        if action["turn"] is not None:
            turn = _quaternion("xyz", action["turn"])
        if not action["ticks"]:
            self._put(toy, position, turn)
            return
        if rigging.is_away(toy):
            self._put(toy, position + (0, 0, _BROUGHT_FROM), turn)  # noqa: RUF005
        start = rigging.pose(toy)
        if rigging.rigs[toy].toy.is_immovable:
            start = rigging.home(toy), start[1]
        self.moves[toy] = np.r_[0, action["ticks"], *start, position, turn]

    def prepare_tick(self) -> None:
        """Take every move a tick further."""
        for index in self.moves[:, _TICKS].nonzero()[0].tolist():
            move, self.handled = self.moves[index], True
            move[_DONE] += 1
            if index < len(self.rigging.rigs):
                self._carry(index, move)
            if move[_DONE] >= move[_TICKS]:
                move[:] = 0
        self.hold()

    def hold(self) -> None:
        """Set the weld as the present move has it."""
        if self._hold is not None:
            self.data.eq_active[self._hold] = self.holds_infant
            if self.holds_infant:
                height = _LIFT * self.scene.birth_pose[self._roots[0] + 2]
                place, turn = _between(self.moves[-1], height, gently=True)
                self.model.eq_data[self._hold, :10] = np.r_[place, 0, 0, 0, turn * INVERSE]

    def take_over(self, old: "Handling") -> None:
        """In a changed scene, the moves that are under way go on if their things are the same."""
        self.handled, toys = old.handled, [rig.toy for rig in old.rigging.rigs]
        if self.scene.room == old.scene.room:
            self.moves[-1] = old.moves[-1]
            for n, rig in enumerate(self.rigging.rigs):
                self.moves[n] = old.moves[toys.index(rig.toy)] if rig.toy in toys else 0
        self.hold()

    def state(self) -> Arrays:
        return {"moves": self.moves.copy(), "handled": np.array(self.handled)}

    def restore(self, state: Arrays) -> None:
        #: A row for each toy, and then one for the infant.
        self.moves: Array = state.get("moves", np.zeros((len(self.rigging.rigs) + 1, 16))).copy()
        #: Whether anything was moved on the last tick.
        self.handled = bool(state.get("handled", False))
        self.hold()

    def _root_poses(self) -> tuple[Array, Array]:
        """Now, and at birth."""
        root = slice(self._roots[0], self._roots[0] + 7)
        return self.data.qpos[root], self.scene.birth_pose[root]

    def _lay_on_back(self, position: list[float] | None, heading: float) -> None:
        now, birth = self._root_poses()
        turn = product(_quaternion("z", heading), birth[3:])
        place = now[:2] if position is None else position
        self.moves[-1] = np.r_[0, LAYING_TICKS, now, place, birth[2], turn]

    def _reset_body(self, position: list[float] | None, heading: float) -> None:
        """At once, since no one way of lifting would suit every body that a file can hold."""
        model, data, is_body = self.model, self.data, self._survey.is_body
        lengths = np.diff(model.jnt_qposadr, append=model.nq)
        own = np.repeat(is_body[model.jnt_bodyid], lengths)
        data.qpos[own], data.qvel[is_body[model.dof_bodyid]] = self.scene.birth_pose[own], 0
        self._muscles.target = self._muscles.rest.copy()
        middle, turn = self._root_poses()[1][:3], _quaternion("z", heading)
        place = middle if position is None else np.r_[position, middle[2]]
        rotation = Rotation.from_euler("z", heading, degrees=True)
        held = [(r.place, r.origin) for r in self.rigging.rigs if r.toy.motion == "held"]
        for first, origin in [*((root, np.zeros(3)) for root in self._roots), *held]:
            birth = self.scene.birth_pose[first : first + 7]
            at = place + rotation.apply(origin + birth[:3] - middle)
            data.qpos[first : first + 7] = np.r_[at - origin, product(turn, birth[3:])]

    def _put(self, toy: int, position: Array, turn: Array) -> None:
        self.rigging.set_home(toy, position, turn)
        self.rigging.send_home(toy)

    def _carry(self, index: int, move: Array) -> None:
        rigging, toy = self.rigging, self.rigging.rigs[index].toy
        # What the infant could be struck by goes over it, and a stimulus goes straight.
        arc = 0.7 * min(math.dist(move[_START][:2], move[_END][:2]), 0.5) * (not toy.is_immovable)
        rigging.set_home(index, *_between(move, arc))
        if toy.is_immovable:
            rigging.send_home(index)
        else:
            rigging.steer_home(index)


def _between(move: Array, arc: float, gently: bool = False) -> tuple[Array, Array]:
    """The pose on this tick of a smooth move that rises by `arc` metres. One that is made `gently`
    lands at no speed, and turns while it is high, so that no arm is caught underneath."""
    start, end, gap = move[_START], move[_END], np.empty(3)
    share = (1 - math.cos(math.pi * move[_DONE] / move[_TICKS])) / 2
    place, turn = start[:3] + share * (end[:3] - start[:3]), start[3:].copy()
    height = 2 * math.sqrt(share * (1 - share))
    place[2] += arc * height ** (1 + gently)
    mujoco.mju_subQuat(gap, end[3:], turn)
    mujoco.mju_quatIntegrate(turn, gap, (1 - math.cos(math.pi * share)) / 2 if gently else share)
    return place, turn


def _quaternion(axes: str, degrees: Any) -> Array:
    return np.asarray(Rotation.from_euler(axes, degrees, degrees=True).as_quat()[[3, 0, 1, 2]])
