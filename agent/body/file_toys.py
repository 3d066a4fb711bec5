"""Adds the toys that settings give to a user's model."""

from dataclasses import replace

import mujoco
import numpy as np

from uema.agent.body.model_archive import compiled
from uema.agent.body.mujoco_warnings import WarningsTo
from uema.agent.body.scenes import Scene, toy_name
from uema.agent.body.toy_joints import add_toy, fasten, pose_toys
from uema.agent.scene_settings import SceneSettings


def with_toys(scene: Scene, spec: mujoco.MjSpec, settings: SceneSettings) -> Scene:
    """`scene` was compiled from `spec`. The file's own parts and joints keep their numbers."""
    toys, own = settings.added_toys, scene.model
    taken = {toy_name(part.name) for part in spec.worldbody.bodies}
    for name in sorted(taken & {toy.name for toy in toys}):
        raise ValueError(f"the body file has a part {name!r}; give the toy another name")
    if spec.compiler.settotalmass > 0:
        raise ValueError("toys cannot be added to a body file that has settotalmass")
    # In a model of their own, the toys get none of the file's defaults.
    apart = mujoco.MjSpec()
    apart.option = spec.option
    for toy in toys:
        add_toy(apart, toy, np.array(toy.position), tumbles=True, corded=False)
    # A contact can be excluded only between parts that have names.
    is_static = (own.body_weldid == 0) & (own.body_mocapid[own.body_rootid] < 0)
    statics = [spec.bodies[part] for part in np.flatnonzero(is_static)]
    for number, part in enumerate(statics):
        part.name = part.name or f"static part {number}"
    # It warns that without a prefix the model may be saved wrongly. This one is never saved.
    with WarningsTo(lambda message: None):
        spec.attach(apart, prefix="", frame=spec.worldbody.add_frame())
    for toy in toys:
        fasten(spec, toy, corded=False, statics=[part.name for part in statics])
    model = compiled(spec)[0]
    pose = np.r_[scene.birth_pose, model.qpos0[own.nq :]]
    pose_toys(model, pose, toys)
    return replace(scene, model=model, birth_pose=pose, toys=toys, tether=settings.tether)
