"""S3Q layer 2: which slots are self. A self slot is both controllable and slow."""

import torch
from torch import Tensor

from uema.agent.common.columns import Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.stages import STARTS_AT
from uema.agent.slots import columns
from uema.agent.slots.information import LEAST_SAMPLES, SlotInformation
from uema.agent.slots.settings import LabelSettings
from uema.agent.slots.slow_features import SlowFeatures

#: Lessons over which an estimate is averaged: at least before it counts, and at most.
LEAST_ESTIMATES, _MEMORY = 5, 16


class Labels(Component):
    """is_self[k] = information[k] > threshold * max(information of seen slots), if slot k is
    slow."""

    Settings = LabelSettings
    starts_at = STARTS_AT["self_labels"]
    settings: LabelSettings
    #: (slot,) each: the running mean of its nats, the lessons in that mean, and its label.
    information: Tensor
    estimates: Tensor
    is_self: Tensor

    def __init__(self, context: Context, critic: SlotInformation, slow: SlowFeatures) -> None:
        super().__init__(context)
        self.critic, self.slow, slots = critic, slow, context.layout.slots
        self.register_buffer("information", torch.zeros(slots))
        self.register_buffer("estimates", torch.zeros(slots))
        self.register_buffer("is_self", torch.zeros(slots, dtype=torch.bool))

    @property
    def has_evidence(self) -> bool:
        """The threshold is relative, so it means nothing until every slot has been measured."""
        return bool((self.estimates >= LEAST_ESTIMATES).all())

    def columns(self) -> Columns:
        return columns.LABELS

    def calibrate(self, lesson: Lesson) -> Metrics:
        """Labels go by the information of ticks that the critic has not been fitted on."""
        settled, critic = lesson.fresh["settled"] > 0, self.critic
        is_ready = settled.float().mean() >= 0.8 and critic.samples >= LEAST_SAMPLES
        if not is_ready or not critic.can_judge(lesson):
            return {}
        efference, slots = lesson.fresh["efference"][settled], lesson.fresh["slots"][settled]
        before, was_self = self.information.clone(), self.is_self.clone()
        nats, null = (critic.nats(efference, slots, shift) for shift in (0, len(slots) // 2))
        self.relabel(nats, self.slow.roughness)
        ranked = critic.encoder.active | (torch.arange(len(nats)) == 0)
        now, before = self.information[ranked].clamp(min=0), before[ranked].clamp(min=0)
        # Slots that are nearly level may swap places without unsettling the ranking.
        swapped = (now[:, None] - now > 0.03) & (before[:, None] <= before)
        return {
            "self.information_seen": float(self.information[1:].max()),
            "self.over_null": float((nats - null.clamp(min=0))[ranked][now.argmax()]),
            "self.ranking_stability": float(not swapped.any()),
            "self.unsettled": float(not self.has_evidence or not self.is_self.equal(was_self)),
        }

    def forget(self, slots: list[int], lesson: Lesson) -> None:
        self.information[slots] = self.estimates[slots] = 0
        self.is_self[slots] = False

    def relabel(self, information: Tensor, roughness: Tensor) -> None:
        self.estimates = (self.estimates + 1).clamp(max=_MEMORY)
        self.information = self.information.lerp(information, 1 / self.estimates)
        # Slot 0 feels the joints, so it would top any ranking. The seen slots set the threshold.
        settings = self.settings
        share = settings.threshold + settings.hysteresis * torch.where(self.is_self, -1.0, 1.0)
        threshold = share * self.information[1:].max()
        threshold[0] = 0
        controllable = self.information > threshold.clamp(min=settings.least_information)
        self.is_self = (
            controllable & (roughness < settings.roughest) & (self.is_self | self.has_evidence)
        )
