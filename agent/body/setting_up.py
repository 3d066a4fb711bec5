"""From settings to a world."""

import mujoco

from uema.agent.body.carers import Carers
from uema.agent.body.model_file import thaw
from uema.agent.body.rooms import build_room
from uema.agent.body.world import World
from uema.agent.common.random_streams import RandomStreams
from uema.agent.settings import BodySettings, ComponentSettings, SceneSettings

_FOR_ANY_BODY = ("goal", "toys", "without", "tether", "carers")


def new_world(
    body: BodySettings,
    scene: SceneSettings,
    model: bytes | None,
    components: ComponentSettings | None = None,
    seed: int = 0,
) -> World:
    """`model` is a frozen body file, or None for MIMo. Its carers draw from the `seed`."""
    if scene.mirror and body.renderer != "rays":
        raise ValueError("scene.mirror needs body.renderer=rays")
    carers, streams = Carers(scene, components or ComponentSettings()), RandomStreams(seed)
    if model is None:
        room = build_room(scene, body.field_of_view, body.age_months)
        return World(room, body, scene.goal, components, carers, streams)
    _refuse_room_settings(scene)
    try:
        thawed = thaw(model, body.renderer == "opengl", scene)
        return World(thawed, body, scene.goal, components, carers, streams)
    except mujoco.FatalError as error:
        raise ValueError(f"MuJoCo cannot run the body: {' '.join(str(error).split())}") from error


def _refuse_room_settings(scene: SceneSettings) -> None:
    for name, value in scene:
        if name not in _FOR_ANY_BODY and value != getattr(SceneSettings(), name):
            raise ValueError(f"scene.{name} is for `mimo`; a body file is its own scene")
    for name in sorted(set(scene.without) - {toy.name for toy in scene.toys}):
        raise ValueError(
            f"with a body file, scene.without takes away only scene.toys, not {name!r}"
        )
