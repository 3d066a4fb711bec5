"""All that the mind has learned. The acting mind and the learner each hold a copy of their own."""

from enum import IntEnum

import torch
from torch import Tensor, nn

from uema.agent.body_model.body_schema import BodySchema
from uema.agent.body_model.cuda_graph import CudaGraphRunner
from uema.agent.body_model.model import BodyModel
from uema.agent.coherence.modes import Thresholds
from uema.agent.coherence.valence import Valence
from uema.agent.common.efference import Efference
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.common.saved_state import load_weights, weights_of
from uema.agent.settings import MindSettings
from uema.agent.slots.colour_learning import SlotLearning
from uema.agent.slots.colour_mixture import (
    BACKDROP_SHARE,
    DEPTH,
    GEOMETRY,
    HOME,
    SEEN,
    SIZE,
    ColourMixtureEncoder,
)
from uema.agent.slots.felt_tokens import FeltTokens
from uema.agent.slots.labels import Labels
from uema.agent.slots.mutual_information import MutualInformation
from uema.agent.slots.pixel_tokens import mean_of
from uema.agent.slots.slow_features import SlowFeatures
from uema.agent.slots.usual_posture import UsualPosture
from uema.agent.world_model.causal_dynamics import CausalDynamics
from uema.agent.world_model.hopfield import HopfieldMemory
from uema.agent.world_model.imagination import Completion


class Stage(IntEnum):
    SLOTS = 0
    CONTINGENCY = 1
    DYNAMICS = 2
    IMAGINATION = 3
    COHERENCE = 4


class Knowledge(nn.Module):
    #: (slot,): the tick from which each slot has stood for what it does now.
    since: Tensor

    def __init__(self, plan: BodyPlan, settings: MindSettings, streams: RandomStreams) -> None:
        super().__init__()
        self.plan, slots = plan, settings.slots
        self.efference = Efference(plan)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(streams.stream("first weights").integers(2**32)))
            self.body_tokens = FeltTokens(plan, slots)
            features = self.features = SEEN + self.body_tokens.width
            self.dynamics = CausalDynamics(slots, features, self.efference.is_gaze, settings.width)
            self.valence = Valence(slots, features, self.efference.width, settings.width // 4)
            self.body = BodyModel(plan, settings)
        #: Only in an acting mind that has a GPU.
        self.twin: CudaGraphRunner | None = None
        self.schema = BodySchema(plan, slots)
        self.attention = ColourMixtureEncoder(slots)
        self.slot_learning = SlotLearning(slots)
        self.slow_features = SlowFeatures(slots, features)
        self.labels, self.poise = Labels(slots), UsualPosture(plan)
        self.memory = HopfieldMemory(settings.memory_patterns, slots, features)
        self.completion = Completion(slots, features)
        self.thresholds = Thresholds()
        self.register_buffer("since", torch.zeros(slots, dtype=torch.long))

        felt, geometry = self.body_tokens.width, GEOMETRY.stop
        #: Where each slot lies in `views`.
        self.spans = [slice(0, felt)]
        self.spans += [
            slice(felt + i * geometry, felt + (i + 1) * geometry) for i in range(slots - 1)
        ]
        gaze, limbs = self.efference.split(torch.zeros(self.efference.width))
        self.information = MutualInformation(len(gaze), len(limbs), self.spans[-1].stop)

    def views(self, slots: Tensor) -> Tensor:
        """What MI is measured on: all that is felt for slot 0, and for the others what they see."""
        return torch.cat([slots[..., SEEN:].sum(-2), slots[..., 1:, GEOMETRY].flatten(-2)], -1)

    def nats(self, efference: Tensor, slots: Tensor, shift: int = 0) -> Tensor:
        """Each slot's information on the limbs' commands, as taken from `shift` ticks away."""
        gaze, limbs = self.efference.split(efference)
        given = (gaze, limbs.roll(shift, 0), self.views(slots))
        return self.information.estimate(*given, self.spans, self._occluders())

    def _occluders(self) -> list[list[int]]:
        """For each slot: where in `views` the place and size lie of those that can hide it.

        These are usually nearer. A smaller one counts only against a backdrop: in front of a thing
        it may be a hand on its arm or a tool in that hand, and would explain the arm away.
        """
        seen = self.spans[1:]
        usual = torch.stack([self.information.mean_views[span] for span in seen])
        depth, size = usual[:, DEPTH], usual[:, SIZE]
        is_backdrop = size**2 > BACKDROP_SHARE
        hides = (depth < depth[:, None]) & ((size > size[:, None]) | is_backdrop[:, None])
        hides &= self.attention.active[1:]
        features = torch.tensor([span.start for span in seen])[:, None] + torch.arange(SIZE + 1)
        return [[], *(features[row].flatten().tolist() for row in hides)]

    def assemble(self, seen: Tensor, senses: dict[str, Tensor]) -> Tensor:
        """(batch, slot, feature) slots, rounded as they are stored, from their two halves."""
        values = self.body_tokens.values(self.body_tokens.flatten(senses))
        return torch.cat([seen, values[:, None] * self.body_tokens.attention()], -1).half().float()

    def rebound(self, slots: Tensor) -> Tensor:
        """(..., slot, feature) slots of any age, with each felt token in its present holder."""
        felt = slots[..., SEEN:].sum(-2, keepdim=True) * self.body_tokens.attention()
        return torch.cat([slots[..., :SEEN], felt.to(slots.dtype)], -1)

    def rehomed(self, slots: Tensor, ticks: Tensor) -> Tensor:
        """(..., slot, feature) slots of (...) ticks, with the homes that their things have now.

        Left as recorded, a home would tell T the age of an episode, and T would tie what it knows
        of an earlier room to homes that never come again.
        """
        same_thing = (ticks[..., None] >= self.since) & self.attention.active
        home, slots = mean_of(self.attention.home)[:, :2], slots.clone()
        slots[..., HOME] = torch.where(same_thing[..., None], home, slots[..., HOME])
        return slots

    def imagine(
        self, slots: Tensor, causes: Tensor, is_self: Tensor, efference: Tensor, mixing: float
    ) -> Tensor:
        """A rollout of T from batched slots, completed by memory as far as `mixing` lets it."""
        rollout = self.dynamics.roll_on(slots, causes, is_self, efference)
        completed: Tensor = self.completion(self.memory, rollout, mixing)
        return completed

    def layers(self) -> Arrays:
        """All but the body model."""
        arrays = {name: own.numpy().copy() for name, own in self.named_buffers(recurse=False)}
        for name, part in self.named_children():
            arrays |= weights_of(part, f"{name}.") if part is not self.body else {}
        return arrays

    def take_layers(self, arrays: Arrays) -> None:
        for name, own in self.named_buffers(recurse=False):
            own.copy_(torch.tensor(arrays[name]))
        for name, part in self.named_children():
            if part is not self.body:
                load_weights(part, arrays, f"{name}.")
        self.attention.prepare()
        self.memory.index()

    def take(self, arrays: Arrays) -> None:
        self.take_layers(arrays)
        load_weights(self.body, arrays, "body.")
        if self.twin:
            self.twin.take(self.body)
