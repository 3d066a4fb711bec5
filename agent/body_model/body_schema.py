"""UEMA's body schema: what belongs to the body is what moves as it is told to.

A felt part's membership is the correlation between the size of its movement and the size that
running statistics expect from the sizes of the commands.
"""

import torch
from torch import Tensor

from uema.agent.body_model import columns
from uema.agent.body_model.seen_membership import SeenMembership
from uema.agent.body_model.settings import SchemaSettings
from uema.agent.common.columns import Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.running_moments import RunningMoments, regression

#: Ticks of statistics before which every part counts as the body's.
LEAST_TICKS = 500
#: Metres of a part's shift that are as much as a radian of its turn.
_LEVER = 0.1


class BodySchema(Component):
    """Membership of the body, from 0 to 1, for what is felt and for what is seen."""

    Settings = SchemaSettings
    settings: SchemaSettings
    #: The membership of each part, and of each slot.
    parts: Tensor
    objects: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        plan, slots = context.plan, context.layout.slots
        self._motors = len(plan.motors)
        self.sizes = RunningMoments(self._motors + len(plan.parts))
        self.seen = SeenMembership(plan, slots)
        self.register_buffer("parts", torch.ones(len(plan.parts)))
        self.register_buffer("objects", torch.zeros(slots))

    def columns(self) -> Columns:
        return columns.SCHEMA

    def update(self, lesson: Lesson) -> Metrics:
        if lesson.settings.body_schema_updates == "on":
            fresh = lesson.fresh
            unbroken = (fresh["settled"][1:] * fresh["settled"][:-1]) > 0
            self.learn(fresh["efference"], fresh["parts"], fresh["slots"], unbroken)
        return {}

    def learn(self, efference: Tensor, parts: Tensor, slots: Tensor, pairs: Tensor) -> None:
        """Take in ticks in a row. `pairs` says which of them lead unbroken to the next."""
        if pairs.sum() < 2:
            return
        speeds = _speeds(efference)
        self.objects = self.seen.update(speeds, parts, slots, pairs)
        self.sizes.update(_sizes(speeds, parts)[pairs])
        if self.sizes.count >= LEAST_TICKS:
            self.parts = self._agreement(self.sizes.covariance)

    def tried(
        self, efference: Tensor, parts: Tensor, slots: Tensor, delay: int = 0
    ) -> tuple[Tensor, Tensor]:
        """Of parts and of slots: how well what was learned holds on these ticks, with the causes
        `delay` ticks late."""
        speeds = _speeds(efference)
        felt = self._agreement(_sizes(speeds.roll(delay, 0), parts).T.cov())
        return felt, self.seen.tried(speeds, parts, slots, delay)

    def extent(self, is_self: Tensor, disowned: Tensor | float = 0.0) -> Tensor:
        """The share of the limbs' parts that answer. An object that does may make up for one.

        The trunk is left out: it is shaken by the limbs more than it is moved by its own motors.
        """
        on_limb, settings = self.seen.on_limb, self.settings
        members = torch.cat([self.parts * on_limb * (1 - disowned), self.objects * ~is_self])
        counted = ((members - settings.doubtful) / (settings.sure - settings.doubtful)).clamp(0, 1)
        return (counted.sum() / on_limb.sum()).clamp(max=1)

    def _agreement(self, found: Tensor) -> Tensor:
        learned, told, felt = self.sizes.covariance, slice(self._motors), slice(self._motors, None)
        weights = regression(learned[told, told], learned[told, felt])
        shared = (weights * found[told, felt]).sum(0)
        expected = (weights * (found[told, told] @ weights)).sum(0)
        parts = shared * (expected * found.diagonal()[felt]).clamp(min=1e-14).rsqrt()
        # The first part is what the others' poses are felt against.
        parts[0] = 1.0
        return parts.clamp(0, 1)


def _speeds(efference: Tensor) -> Tensor:
    """How far each motor was told to move on each tick but the last."""
    return efference.chunk(3, 1)[0].diff(dim=0)


def _sizes(speeds: Tensor, parts: Tensor) -> Tensor:
    """(tick - 1, motor + part), as square roots, so that no jolt outweighs the rest."""
    felt = (parts.diff(dim=0) / torch.tensor([_LEVER] * 3 + [1.0] * 6)).norm(dim=-1)
    return torch.cat([speeds.abs(), felt], 1).sqrt()
