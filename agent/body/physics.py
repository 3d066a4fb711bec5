"""MuJoCo's model and data, stepped a tick at a time, with a way back from a blow-up."""

import math
from collections.abc import Callable, Collection

import mujoco
import numpy as np

from uema.agent.body.mujoco_warnings import WarningsTo
from uema.agent.body.scenes import Scene
from uema.agent.common.readings import Array
from uema.agent.common.vocabulary import TICK_SECONDS

_EVERYTHING = mujoco.mjtState.mjSTATE_INTEGRATION.value
_BLOW_UPS = [
    mujoco.mjtWarning.mjWARN_BADQPOS.value,
    mujoco.mjtWarning.mjWARN_BADQVEL.value,
    mujoco.mjtWarning.mjWARN_BADQACC.value,
    mujoco.mjtWarning.mjWARN_BADCTRL.value,
]

Warn = Callable[[str], None]


class Physics:
    """It begins in the scene's pose of birth. A tick is `steps` of MuJoCo's."""

    def __init__(self, scene: Scene) -> None:
        model = self.model = scene.model
        self.steps = math.ceil(TICK_SECONDS / model.opt.timestep - 1e-9)
        model.opt.timestep = TICK_SECONDS / self.steps
        # Sleeping islands hold state that cannot be saved.
        model.opt.enableflags &= ~mujoco.mjtEnableBit.mjENBL_SLEEP.value
        self.data, self._from_file = mujoco.MjData(model), scene.from_file
        if model.nkey and scene.version > 1:
            mujoco.mj_resetDataKeyframe(model, self.data, 0)
        self.data.qpos[:] = scene.birth_pose

    def forward(self, warn: Warn) -> None:
        """Derive all else from the state, and leave that as it is."""
        warm_start = self.data.qacc_warmstart.copy()
        with WarningsTo(warn):
            mujoco.mj_forward(self.model, self.data)
        self.data.qacc_warmstart[:] = warm_start

    def step(self, warn: Warn) -> bool:
        """Whether the tick was sound. If not, the state is of no use."""
        warnings = self.data.warning.number
        warnings.fill(0)
        with WarningsTo(warn):
            mujoco.mj_step(self.model, self.data, self.steps)
        counts = warnings.tolist()
        blew_up = any(counts[kind] for kind in _BLOW_UPS)
        return not blew_up and bool(np.maximum.reduce(np.abs(self.data.qvel)) < 1e4)

    def stay_still(self, before: Array) -> None:
        """In place of a tick that failed: it has passed, and left everything at rest as before."""
        # If MuJoCo ran out of memory in mid-step, only a reset frees its stack.
        mujoco.mj_resetData(self.model, self.data)
        self.restore(before)
        self.data.qvel[:] = self.data.qacc_warmstart[:] = 0
        self.data.time += TICK_SECONDS

    def take_over(self, old: "Physics", left: Collection[str]) -> None:
        """Take another scene's clock, and its joints' states but those of the parts `left`."""
        # A file's joints may lack names, and keep their numbers.
        known = {old.model.joint(joint).name or joint for joint in range(old.model.njnt)}
        for joint in map(self.model.joint, range(self.model.njnt)):
            key = joint.name or joint.id
            if key in known and self.model.body(joint.bodyid[0]).name not in left:
                self.data.joint(key).qpos = old.data.joint(key).qpos
                self.data.joint(key).qvel = old.data.joint(key).qvel
        for name in ("act", "mocap_pos", "mocap_quat") if self._from_file else ():
            getattr(self.data, name)[:] = getattr(old.data, name)
        self.data.time = old.data.time

    def state(self) -> Array:
        state = np.empty(mujoco.mj_stateSize(self.model, _EVERYTHING))
        mujoco.mj_getState(self.model, self.data, state, _EVERYTHING)
        return state

    def restore(self, state: Array) -> None:
        mujoco.mj_setState(self.model, self.data, state, _EVERYTHING)
