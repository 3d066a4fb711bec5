"""What the mind is told of its body at birth."""

import mujoco
import numpy as np

from uema.agent.body.eyes import gaze_wiring
from uema.agent.body.muscles import Muscles
from uema.agent.body.posture import Posture
from uema.agent.body.proprioception import Proprioception
from uema.agent.body.skin import Skin
from uema.agent.body.survey import Survey
from uema.agent.common.readings import Array, BodyPlan


def body_plan(
    survey: Survey,
    data: mujoco.MjData,
    muscles: Muscles,
    skin: Skin,
    eye_pixels: int,
    added_senses: dict[str, int],
    sleep_pose: Array | None,
) -> BodyPlan:
    """`data` is in the pose of birth."""
    model, posture = survey.model, Posture(survey)
    gaze_axes, eye_motors = gaze_wiring(survey, data, muscles)
    carriers = model.cam_bodyid[list(filter(survey.is_worn, survey.cameras))]
    asleep = muscles.rest if sleep_pose is None else muscles.targets_of(sleep_pose)
    return BodyPlan(
        motors=survey.motors,
        limbs=survey.limbs,
        motor_limb=survey.part_limb[survey.motor_parts],
        joint_limb=survey.part_limb[Proprioception(survey).parts],
        skin_limb=skin.site_limb,
        parts=tuple(map(survey.part_name, posture.parts.tolist())),
        part_limb=survey.part_limb[posture.parts],
        limb_ends=posture.number_of(survey.hands()),
        skin_patch=skin.site_patch,
        patch_part=posture.number_of(model.geom_bodyid[skin.patch_geom]),
        patch_centre=model.geom_pos[skin.patch_geom].astype(np.float32),
        patch_size=model.geom_rbound[skin.patch_geom].astype(np.float32),
        rest=muscles.rest.astype(np.float32),
        sleep_rest=asleep.astype(np.float32),
        roam=muscles.roam.astype(np.float32),
        gaze_axes=gaze_axes,
        eye_motors=eye_motors,
        eyes=len(survey.cameras),
        eye_parts=posture.number_of(carriers),
        eye_pixels=eye_pixels,
        balance_readings=len(survey.balance_readings()),
        direct_torque=muscles.direct_torque,
        added_senses=added_senses,
    )
