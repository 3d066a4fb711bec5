"""What lesions do to the body: to its receptors, and to one limb."""

import mujoco
import numpy as np

from uema.agent.body.survey import Survey
from uema.agent.common.readings import Array, BodyPlan
from uema.agent.settings import LesionSettings


class Restraint:
    """Holds a limb, or weighs it down. Like every lesion, it follows the settings, and is no part
    of the saved state."""

    def __init__(self, survey: Survey, data: mujoco.MjData, dofs: Array) -> None:
        """`dofs` are those of the joints that the body feels."""
        self._survey, self._data, self._dofs, model = survey, data, dofs, survey.model
        self._damping, self._armature = model.dof_damping.copy(), model.dof_armature.copy()

    def apply(self, plan: BodyPlan, lesions: LesionSettings) -> None:
        model, limb = self._survey.model, impaired_limb(plan, lesions)
        # A hand on the limb is a damper. Cubing spreads the setting over light and firm grips.
        grip = np.zeros(model.nv)
        grip[self._dofs[plan.joint_limb == limb]] = 2e3 * lesions.hold**3
        model.dof_damping[:] = self._damping + grip
        # The contact solver does not see damping, and without this inertia a knock would blow up.
        model.dof_armature[:] = self._armature + 2 * model.opt.timestep * grip
        self._burden = np.zeros_like(self._data.xfrc_applied)
        if limb > 0:
            self._burden[self._survey.hands()[limb - 1], 2] = -9.81 * lesions.weight
        self.load()

    def load(self) -> None:
        self._data.xfrc_applied[:] = self._burden


def impaired_limb(plan: BodyPlan, lesions: LesionSettings) -> int:
    return plan.limbs.index(lesions.limb) if lesions.limb in plan.limbs else -1


def silence(receptors: Array, share: float) -> None:
    """Zero a share of the rows, evenly spread and always the same ones."""
    if share:
        receptors[(np.arange(len(receptors)) * 0.6180339887) % 1 < share] = 0
