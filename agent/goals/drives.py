"""The seam of motivation, and the built-in drives."""

from typing import ClassVar

import numpy as np
from pydantic import BaseModel

from uema.agent.common.columns import Column, Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.readings import Array
from uema.agent.common.saved_state import Carry
from uema.agent.goals.goal import Outcomes
from uema.agent.goals.percept import Percept
from uema.agent.goals.settings import DriveSettings, NoveltySettings, WellnessSettings
from uema.agent.goals.space import GoalSpace
from uema.agent.settings import AgentSettings

#: An outcome this much less well is picked e times less often.
EASE = 0.05


class Drive(Component):
    """reward = sum over drives of weight * reward. Valence learns to foresee it, and layer 4
    prefers movements of high valence. Likewise, the drives' appeals add up to the log odds of a
    goal."""

    Settings: ClassVar[type[BaseModel]] = DriveSettings

    def reward(self, percept: Percept, carry: Carry) -> float:
        """On every tick, from -1 to 1. What it puts into `carry` is there on the next."""
        return 0.0

    def appeal(self, percept: Percept, space: GoalSpace, memory: Outcomes) -> Array | float:
        """(outcome,) log odds, when a goal of that space is about to be picked."""
        return 0.0

    def columns(self) -> Columns:
        """Its reward is recorded under this name. It is given any other column's value as the
        entry of that name in its carry."""
        return {f"{self.name}_reward": Column(f"The reward of the drive {self.name}, unweighted.")}


class _Innate(Drive):
    def columns(self) -> Columns:
        """The reward can be worked out from other columns."""
        return {}


class WellnessDrive(_Innate):
    """reward = wellness - the best of late. appeal = that, as remembered with an outcome / EASE."""

    Settings = WellnessSettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.configure(context.settings)

    def configure(self, settings: AgentSettings) -> None:
        super().configure(settings)
        self._picks_goals = settings.mind.goals == "wellness"

    def reward(self, percept: Percept, carry: Carry) -> float:
        return percept.ease

    def appeal(self, percept: Percept, space: GoalSpace, memory: Outcomes) -> Array:
        return np.asarray(self._picks_goals * memory.ease / EASE)


class NoveltyDrive(_Innate):
    """appeal = 4 log(had) + 3 log(tried), where each rises from 0 to 1 after the outcome was last
    had or tried. It gives no reward."""

    Settings = NoveltySettings
    settings: NoveltySettings

    def appeal(self, percept: Percept, space: GoalSpace, memory: Outcomes) -> Array | float:
        if not space.satiates:
            return 0.0
        had = ((percept.tick + 1 - memory.last_had) / self.settings.sated_ticks).clip(max=1)
        tried = ((percept.tick + 1 - memory.last_tried) / self.settings.tried_ticks).clip(max=1)
        return np.asarray(4 * np.log(had) + 3 * np.log(tried))


class SceneDrive(_Innate):
    """reward = what the scene hands out for its goal."""

    def reward(self, percept: Percept, carry: Carry) -> float:
        return percept.readings.treat
