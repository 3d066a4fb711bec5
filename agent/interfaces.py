"""All that a plug-in imports. docs/plugins.md explains it."""

from uema.agent.body.carer import Care, Carer
from uema.agent.body.survey import FIRST_TOY
from uema.agent.body.world import World
from uema.agent.common.batches import ReplaySpec, SlotWindows, as_tensors
from uema.agent.common.columns import Axis, Column, Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.graph import Graph
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.readings import Array, Arrays, BodyPlan, Readings
from uema.agent.common.saved_state import Carry
from uema.agent.common.setting import Settings, setting
from uema.agent.common.slot_layout import SlotLayout
from uema.agent.common.stages import Stage
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.agent.goals.drives import Drive
from uema.agent.goals.goal import Goal, Outcomes
from uema.agent.goals.percept import Percept
from uema.agent.goals.settings import DriveSettings, GoalSpaceSettings
from uema.agent.goals.space import GoalSpace
from uema.agent.probe import Observation, Probe
from uema.agent.senses import Sense
from uema.agent.slots.encoder import SlotEncoder
from uema.agent.slots.pixel_tokens import PixelTokens
from uema.agent.slots.settings import SlotEncoderSettings
from uema.agent.world_model.dynamics import Dynamics, Prediction

__all__ = [
    "FIRST_TOY", "TICK_SECONDS", "Array", "Arrays", "Axis", "BodyPlan", "Care", "Carer", "Carry",
    "Column", "Columns", "Component", "Context", "Drive", "DriveSettings", "Dynamics", "Goal",
    "GoalSpace", "GoalSpaceSettings", "Graph", "Lesson", "Metrics", "Observation", "Outcomes",
    "Percept", "PixelTokens", "Prediction", "Probe", "Readings", "ReplaySpec", "Sense", "Settings",
    "SlotEncoder", "SlotEncoderSettings", "SlotLayout", "SlotWindows", "Stage", "World",
    "as_tensors", "setting",
]  # fmt: skip
