"""How much each slot tells of the limbs' commands: S3Q's measure of what is self."""

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.component import Component, Context
from uema.agent.common.efference import Efference
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.readings import Arrays
from uema.agent.common.slot_layout import BACKDROP_SHARE, DEPTH, GEOMETRY, SIZE
from uema.agent.common.stages import STARTS_AT
from uema.agent.slots.encoder import SlotEncoder
from uema.agent.slots.mutual_information import MutualInformation
from uema.agent.slots.usual_posture import UsualPosture

#: Samples that the critic needs before its estimates count.
LEAST_SAMPLES = 300


class SlotInformation(Component):
    """I(commands; slot | gaze, occluders) in nats, for each slot.

    It is measured on `views`: all that is felt for slot 0, and the geometry of each other slot.
    """

    version = 2
    starts_at = STARTS_AT["self_labels"]

    def __init__(self, context: Context, encoder: SlotEncoder) -> None:
        super().__init__(context)
        self.encoder, self.efference = encoder, Efference(context.plan)
        felt, geometry = len(self.layout.felt), GEOMETRY.stop
        #: Where each slot lies in `views`.
        self.spans = [slice(0, felt)] + [
            slice(felt + n * geometry, felt + (n + 1) * geometry)
            for n in range(self.layout.slots - 1)
        ]
        gaze, limbs = self.efference.split(torch.zeros(self.efference.width))
        self.critic = MutualInformation(len(gaze), len(limbs), self.spans[-1].stop)
        self.posture = UsualPosture(context.plan)

    @property
    def samples(self) -> float:
        return float(self.critic.moments.count)

    def views(self, slots: Tensor) -> Tensor:
        felt, seen = slots[..., self.layout.seen :].sum(-2), slots[..., 1:, GEOMETRY].flatten(-2)
        return torch.cat([felt, seen], -1)

    def nats(self, efference: Tensor, slots: Tensor, shift: int = 0) -> Tensor:
        """(slot,), from (tick, ...) samples, with the commands taken from `shift` ticks away."""
        gaze, limbs = self.efference.split(efference)
        given = (gaze, limbs.roll(shift, 0), self.views(slots))
        return self.critic.estimate(*given, self.spans, self._occluders())

    def felt_explained(self) -> tuple[Tensor, Tensor]:
        """The (slot, felt feature) variance that each slot explains, and all that there is."""
        return self.critic.explained(self.spans, self.spans[0])

    def can_judge(self, lesson: Lesson) -> bool:
        """The critic is linear, so it takes only ticks that were babbled, in the usual posture."""
        is_askew = lesson.stage.runs("goals") and self.posture.is_askew(lesson.fresh)
        return not (is_askew or lesson.pursuing)

    def update(self, lesson: Lesson) -> Metrics:
        if lesson.pairs.any() and self.can_judge(lesson):
            efference, slots = (lesson.fresh[n][lesson.usable] for n in ("efference", "slots"))
            self.posture.update_statistics(lesson.fresh, lesson.usable)
            self.critic.update(*self.efference.split(efference), self.views(slots))
        return {}

    def forget(self, slots: list[int], lesson: Lesson) -> None:
        # Among goals there is too little babbling for the critic to start from nothing.
        self.critic.moments.count.clamp_(max=5 * LEAST_SAMPLES * lesson.pursuing)

    def upgrade(self, state: Arrays, version: int) -> Arrays:
        """Version 1 did not know which way is usually up."""
        return state | {"weights/posture.up": np.zeros(3, np.float32)}

    def _occluders(self) -> list[list[int]]:
        """For each slot: where in `views` the place and size lie of those that can hide it.

        These are usually nearer. A smaller one counts only against a backdrop: in front of a thing
        it may be a hand on its arm or a tool in that hand, and would explain the arm away.
        """
        seen = self.spans[1:]
        usual = torch.stack([self.critic.mean_views[span] for span in seen])
        depth, size = usual[:, DEPTH], usual[:, SIZE]
        is_backdrop = size**2 > BACKDROP_SHARE
        hides = (depth < depth[:, None]) & ((size > size[:, None]) | is_backdrop[:, None])
        hides &= self.encoder.active[1:]
        features = torch.tensor([span.start for span in seen])[:, None] + torch.arange(SIZE + 1)
        return [[], *(features[row].flatten().tolist() for row in hides)]
