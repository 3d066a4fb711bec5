"""From settings to a world."""

import mujoco

from uema.agent.body.model_file import thaw
from uema.agent.body.scenes import build_room
from uema.agent.body.world import World
from uema.agent.settings import BodySettings, ComponentSettings, SceneSettings


def new_world(
    body: BodySettings,
    scene: SceneSettings,
    model: bytes | None,
    components: ComponentSettings | None = None,
) -> World:
    """`model` is a frozen body file, or None for MIMo."""
    if scene.mirror and body.renderer != "rays":
        raise ValueError("scene.mirror needs body.renderer=rays")
    if model is None:
        return World(build_room(scene, body.field_of_view), body, scene.goal, components)
    for name, value in scene:
        if name != "goal" and value != getattr(SceneSettings(), name):
            raise ValueError(f"scene.{name} is for `mimo`; a body file is its own scene")
    try:
        thawed = thaw(model, with_textures=body.renderer == "opengl")
        return World(thawed, body, scene.goal, components)
    except mujoco.FatalError as error:
        raise ValueError(f"MuJoCo cannot run the body: {' '.join(str(error).split())}") from error
