"""The body model as a component: its tick in the acting mind, and its lesson."""

from dataclasses import dataclass

import torch
from torch import Tensor

from uema.agent.body_model import columns
from uema.agent.body_model.acting import Recent, take_in
from uema.agent.body_model.cuda_graph import CudaGraphRunner
from uema.agent.body_model.model import BodyModel, BodyModelOutput, Wiring
from uema.agent.body_model.settings import BodyModelSettings
from uema.agent.body_model.training import train
from uema.agent.common.columns import Axis, Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.optimiser import with_named_moments
from uema.agent.common.readings import Arrays


@dataclass(frozen=True)
class BodyStep:
    """One tick of the body model: its output, the (1, width) context of a plan, and its columns."""

    output: BodyModelOutput
    context: Tensor
    view: dict[str, Tensor]


class BodyModelComponent(Component):
    """Holds the `BodyModel`. It owes nothing to what the five layers learn."""

    version = 2
    Settings = BodyModelSettings
    settings: BodyModelSettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.network = BodyModel(context.plan, context.settings.mind)
        #: Only in an acting mind that has a GPU.
        self.runner: CudaGraphRunner | None = None

    def upgrade(self, state: Arrays, version: int) -> Arrays:
        return with_named_moments(state, self)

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

    def step(
        self, before: Recent, senses: dict[str, Tensor], tick: int, settled: bool, wiring: Wiring
    ) -> tuple[Recent, BodyStep]:
        """`senses` is a batch of one tick, with the specialists' state."""
        model = self.network
        recent, output = take_in(model, before, senses, tick, settled, wiring, self.runner)
        context = model.horizon_head.context(output.final[:, 0])
        token, sites = recent.tokens[-1], model.self_state.sites
        wear = model.self_state.learned_present(output.self_state[0, 0])
        view = {
            "tokens": token,
            "body_context": context[0],
            "event_ticks": recent.events.ticks,
            "self_state": recent.retained,
            "learned_present": 1 - torch.stack([wear[:sites].mean(), wear[sites:].mean()]),
        }
        if settled:
            view["token_error"] = (token - before.expected).square().mean(1)
            view["token_change"] = (token - before.tokens[-1]).square().mean(1)
        return recent, BodyStep(output, context, view)

    def update(self, lesson: Lesson) -> Metrics:
        return train(self.network, self, lesson)
