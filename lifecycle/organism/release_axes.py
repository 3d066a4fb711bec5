"""The axes of a life of release 0.1.0, which stored no names for them."""

from functools import lru_cache

from uema.agent.body.axes import world_axes
from uema.agent.body.setting_up import new_world
from uema.agent.common.columns import Axis
from uema.agent.common.slot_layout import SlotLayout
from uema.agent.settings import REPORTED, BodySettings, SceneSettings


@lru_cache(maxsize=8)
def release_axes(body: BodySettings, model: bytes | None) -> dict[str, Axis]:
    """All but `sense`. Neither OpenGL nor the package of an added sense is needed."""
    plain = body.model_copy(update={"renderer": "rays", "senses": ()})
    world = new_world(plain, SceneSettings(), model)
    return world_axes(world, built_in=model is None) | {
        "feature": SlotLayout.of_colour(world.plan).features,
        "specialist_figure": REPORTED,
        "skin_and_motors": ("skin", "motors"),
    }
