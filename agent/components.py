"""Builds a mind's components, and hands each the others that it uses."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import torch
from torch import nn

from uema.agent import plugins
from uema.agent.action.gate import SuppressionGate
from uema.agent.body_model.body_schema import BodySchema
from uema.agent.body_model.component import BodyModelComponent
from uema.agent.coherence.modes import Modes
from uema.agent.coherence.valence import Valence
from uema.agent.common.component import Component, Context
from uema.agent.common.layers import seeded
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import BodyPlan
from uema.agent.goals.drives import Drive
from uema.agent.goals.space import GoalSpace
from uema.agent.settings import AgentSettings
from uema.agent.slots.encoder import SlotEncoder
from uema.agent.slots.felt_tokens import FeltTokens
from uema.agent.slots.information import SlotInformation
from uema.agent.slots.labels import Labels
from uema.agent.slots.perception import Perception
from uema.agent.slots.slow_features import SlowFeatures
from uema.agent.world_model.consolidation import Consolidation
from uema.agent.world_model.dynamics import Dynamics
from uema.agent.world_model.hopfield import HopfieldMemory
from uema.agent.world_model.imagination import Imagination

Built = TypeVar("Built", bound=Component)


def context_of(plan: BodyPlan, settings: AgentSettings) -> Context:
    """The context of a mind's components, with no name yet."""
    name = settings.mind.perception
    encoder: type[SlotEncoder] = plugins.load(plugins.SLOT_ENCODER, name, SlotEncoder)
    own = settings.components.of(name, encoder.Settings)
    layout = encoder.layout_of(plan, settings.mind.slots, own)
    return Context("", settings, plan, layout, torch.tensor(plan.gaze_motors).repeat(3))


def built(context: Context, seam: plugins.Seam, name: str, base: type[Built]) -> Built:
    """The component that is registered under the name. Its first weights depend on no other's."""
    with seeded(RandomStreams(context.settings.seed), f"first weights of {name}"):
        component: Built = plugins.load(seam, name, base)(replace(context, name=name))
    return component.eval()


class Components(nn.Module):
    """All that a mind learns, as one torch module. `components["gru"]` finds any by its name."""

    def __init__(self, plan: BodyPlan, settings: AgentSettings) -> None:
        super().__init__()
        self.context = context = context_of(plan, settings)
        self.plan, self.layout, mind = plan, context.layout, settings.mind

        def named(name: str) -> Context:
            return replace(context, name=name)

        self.encoder = built(context, plugins.SLOT_ENCODER, mind.perception, SlotEncoder)
        self.information = SlotInformation(named("information"), self.encoder)
        self.slow_features = SlowFeatures(named("slow_features"))
        self.labels = Labels(named("labels"), self.information, self.slow_features)
        with seeded(RandomStreams(settings.seed, settings.reseed), "first weights"):
            self.felt = FeltTokens(named("felt"), self.information)
            dynamics = plugins.load(plugins.DYNAMICS, mind.dynamics, Dynamics)
            self.dynamics: Dynamics = dynamics(named(mind.dynamics)).eval()
            self.valence = Valence(named("valence"))
            self.body_model = BodyModelComponent(named("body_model"))
        self.perception = Perception(named("perception"), self.encoder, self.felt, self.labels)
        self.body_schema = BodySchema(named("body_schema"))
        self.memory = HopfieldMemory(named("memory"), self.felt)
        self.consolidation = Consolidation(named("consolidation"), self.memory)
        self.imagination = Imagination(named("imagination"), self.dynamics, self.memory)
        self.modes, self.gate = Modes(named("modes")), SuppressionGate(named("gate"))
        self.goal_spaces = [
            built(context, plugins.GOAL_SPACE, name, GoalSpace)
            for name in plugins.chosen(plugins.GOAL_SPACE, mind)
        ]
        self.drives: list[Drive] = []
        self.configure(settings)

    def configure(self, settings: AgentSettings) -> None:
        """Take up changed settings. A drive that they add is new, and one that they lack is
        gone."""
        self.context, had = replace(self.context, settings=settings), by_name(self.drives)
        self.drives = [
            had[name] if name in had else built(self.context, plugins.DRIVE, name, Drive)
            for name in plugins.chosen(plugins.DRIVE, settings.mind)
        ]
        # So that their weights count among this module's.
        self.motivation = nn.ModuleList([*self.goal_spaces, *self.drives])
        for each in self:
            each.configure(settings)

    @property
    def layers(self) -> list[Component]:
        """All but the body model, in the order in which they learn. What one is taught by comes
        before it, and whatever takes in fresh slots comes before the encoder changes them."""
        return [
            self.body_schema, self.slow_features, self.information, self.felt, self.labels,
            self.memory, self.modes, self.encoder, self.perception, self.consolidation,
            self.dynamics, self.valence, self.imagination, self.gate,
            *self.goal_spaces, *self.drives,
        ]  # fmt: skip

    def __iter__(self) -> Iterator[Component]:
        return iter([*self.layers, self.body_model])

    def __getitem__(self, name: str) -> Component:
        if name not in (known := by_name(self)):
            raise KeyError(f"there is no component {name!r}, only {', '.join(known)}")
        return known[name]


def by_name(components: Iterable[Built]) -> dict[str, Built]:
    return {each.name: each for each in components}
