"""The carer's hands: they carry toys, and lay the infant on its back, over several ticks."""

import math
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from uema.agent.body.rigging import AWAY_HEIGHT, Rigging
from uema.agent.body.scenes import CARERS_HOLD, Scene
from uema.agent.common.readings import Array, Arrays

#: One thing that a carer does, as JSON. `Care` makes them.
Action = dict[str, Any]
LAYING_TICKS = 50
#: Metres above its place from which a toy is brought in, and that the infant is lifted as a share
#: of its root's height at birth.
_BROUGHT_FROM, _LIFT = 0.35, 3.0
#: A move is ticks done, ticks in all, and the pose at its start and at its end.
_DONE, _TICKS, _START, _END = 0, 1, slice(2, 9), slice(9, 16)


class Handling:
    """Carries out actions. A pose is a place and a quaternion."""

    def __init__(self, scene: Scene, data: mujoco.MjData, rigging: Rigging) -> None:
        model = self.model = scene.model
        self.scene, self.data, self.rigging = scene, data, rigging
        self._hold = model.equality(CARERS_HOLD).id if scene.lies_free else None
        self.restore({})

    @property
    def holds_infant(self) -> bool:
        return bool(self.moves[-1, _TICKS])

    def check(self, action: Action) -> None:
        """Raises ValueError if it cannot be done in this scene."""
        if action["do"] == "lay_on_back":
            if self._hold is None:
                raise ValueError("the infant cannot be laid down: it does not lie free")
        elif (name := action["toy"]) not in self.rigging.names:
            choices = ", ".join(self.rigging.names) or "none"
            raise ValueError(f"cannot move the toy {name!r}; choose from {choices}")
        elif self.scene.motions[name] == "held":
            raise ValueError(f"cannot move the toy {name!r}: it is fastened to a limb")

    def begin(self, action: Action) -> None:
        self.handled = True
        if action["do"] == "lay_on_back":
            self._lay_on_back(action["position"], action["heading"])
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
                height = _LIFT * self.scene.birth_pose[self._root + 2]
                place, turn = _between(self.moves[-1], height)
                self.model.eq_data[self._hold, :10] = np.r_[place, 0, 0, 0, turn * (1, -1, -1, -1)]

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

    @property
    def _root(self) -> int:
        """Where the free joint of the part that is held begins in `qpos`."""
        return int(self.model.jnt_qposadr[self.model.body_jntadr[self.model.eq_obj1id[self._hold]]])

    def _lay_on_back(self, position: list[float] | None, heading: float) -> None:
        now, birth = (
            qpos[self._root : self._root + 7] for qpos in (self.data.qpos, self.scene.birth_pose)
        )
        turn = np.empty(4)
        mujoco.mju_mulQuat(turn, _quaternion("z", heading), birth[3:])
        place = now[:2] if position is None else position
        self.moves[-1] = np.r_[0, LAYING_TICKS, now, place, birth[2], turn]

    def _put(self, toy: int, position: Array, turn: Array) -> None:
        self.rigging.set_home(toy, position, turn)
        self.rigging.send_home(toy)

    def _carry(self, index: int, move: Array) -> None:
        rigging, toy = self.rigging, self.rigging.rigs[index].toy
        # What the infant could be struck by goes over it, and a stimulus goes straight.
        arc = 0.7 * min(math.dist(move[_START][:2], move[_END][:2]), 0.5) * (not toy.is_immovable)
        rigging.set_home(index, *_between(move, arc))
        if not toy.is_immovable:
            rigging.steer_home(index)


def _between(move: Array, arc: float) -> tuple[Array, Array]:
    """The pose on this tick of a smooth move that rises by `arc` metres."""
    start, end, gap = move[_START], move[_END], np.empty(3)
    share = (1 - math.cos(math.pi * move[_DONE] / move[_TICKS])) / 2
    place, turn = start[:3] + share * (end[:3] - start[:3]), start[3:].copy()
    place[2] += arc * 2 * math.sqrt(share * (1 - share))
    mujoco.mju_subQuat(gap, end[3:], turn)
    mujoco.mju_quatIntegrate(turn, gap, share)
    return place, turn


def _quaternion(axes: str, degrees: Any) -> Array:
    return np.asarray(Rotation.from_euler(axes, degrees, degrees=True).as_quat()[[3, 0, 1, 2]])
