"""The body model as a component: its tick in the acting mind, and its lesson."""

from functools import partial

import numpy as np

from uema.agent.body_model import acting, columns
from uema.agent.body_model.cuda_graph import CudaGraphRunner
from uema.agent.body_model.model import BodyModel
from uema.agent.body_model.settings import BodyModelSettings
from uema.agent.body_model.training import train
from uema.agent.common.columns import Axis, Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.graph import Graph
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.optimiser import with_named_moments
from uema.agent.common.readings import Arrays
from uema.agent.common.settings import OptimiserSettings


class BodyModelComponent(Component):
    """Holds the `BodyModel`. It owes nothing to what the five layers learn."""

    version = 3
    #: Not the forward model's blocks, which would come to neglect the command's effect on touch.
    decorrelated = ("network.heads", "network.horizon_head.detour", "network.horizon_head.direct")
    paced_by = ("tokens.vs_copy.*",)
    Settings = BodyModelSettings
    settings: BodyModelSettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.network = BodyModel(context.plan, context.settings.mind)
        #: Only in an acting mind that has a GPU.
        self.runner: CudaGraphRunner | None = None

    def upgrade(self, state: Arrays, version: int) -> Arrays:
        """Version 3 added the heads' direct path, which begins as nothing."""
        name, direct = "network.heads.direct", np.zeros(self.network.heads.direct.shape, np.float32)
        if version == 1:
            state = with_named_moments(state, self, added=(name,))
        return state | {f"weights/{name}": direct}

    def prepare(self) -> None:
        if self.runner:
            self.runner.take(self.network)

    def columns(self) -> Columns:
        return columns.BODY_MODEL

    def axes(self) -> dict[str, Axis]:
        events, width = self.network.memory.place_codes.shape
        return {
            "sense": self.network.senses,
            "token_feature": width,
            "event": events,
            "skin_and_motors": ("skin", "motors"),
        }

    def step_graph(self, enabled: bool) -> Graph:
        """Of `acting.step`, from its `senses` on. A GPU has a graph of its own."""
        step = partial(acting.step, self.network, self.runner)
        return Graph("the body model", step, self, enabled=enabled and not self.runner)

    def optimiser_settings(self, lesson: Lesson) -> OptimiserSettings:
        shared = super().optimiser_settings(lesson)
        return shared.model_copy(update={"halving": self.settings.halving})

    def update(self, lesson: Lesson) -> Metrics:
        return train(self.network, self, lesson)
