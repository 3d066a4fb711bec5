"""What components are built from, for tests of one alone."""

from functools import cache

import torch

from uema.agent.body.setting_up import new_world
from uema.agent.common.component import Context
from uema.agent.common.slot_layout import COLOUR_CODE, COMMON_FEATURES, SlotLayout
from uema.agent.scene_settings import SceneSettings
from uema.agent.settings import AgentSettings, BodySettings


@cache
def mimo():
    return new_world(BodySettings(eye_pixels=8), SceneSettings(), None).plan


def context(name, slots=3, felt=2, **settings):
    """Slots have the colour encoder's 16 seen features. Of two motors, the first moves the view."""
    layout = SlotLayout(slots, COLOUR_CODE, ("felt",) * felt, code_is_constant=True)
    is_gaze = torch.tensor([True, False]).repeat(3)
    return Context(name, AgentSettings.model_validate(settings), mimo(), layout, is_gaze)


SEEN, HOME = (
    len(COMMON_FEATURES) + len(COLOUR_CODE),
    slice(len(COMMON_FEATURES), len(COMMON_FEATURES) + 2),
)
