"""The fresh experience that figures are taken on. Each piece is made when it is first needed."""

from copy import deepcopy
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor

from uema.agent.body.survey import FIRST_TOY
from uema.agent.body.world import World
from uema.agent.body_model.model import Wiring
from uema.agent.common.batches import LEAD_IN
from uema.agent.common.layers import seeded
from uema.agent.common.random_streams import RandomStreams
from uema.agent.lesions import in_force, shuffled_labels
from uema.agent.mind import Mind
from uema.agent.steps import Steps
from uema.agent.world_model.scoring import Windows
from uema.lifecycle.assessment.episode import BOLD, Episode, Watched, record
from uema.lifecycle.assessment.segmentation import Matching, match
from uema.lifecycle.assessment.tokens import Followed, follow
from uema.lifecycle.organism.organism import Organism

#: Four minutes, which hold about 150 contacts. The `tiny` preset is only for tests.
EPISODE_TICKS, TINY_EPISODE_TICKS = 4800, 160

Kind = TypeVar("Kind", bound=Mind)


class Subject:
    """A life under assessment, and the fresh experience that its figures share.

    No figure depends on which others are taken: each gets its own world and its own mind.
    """

    def __init__(self, organism: Organism, ticks: int | None = None) -> None:
        """Uses the organism up."""
        config, components = organism.config, organism.components
        self.organism, self.config, self.components = organism, config, components
        self.ticks = ticks or (TINY_EPISODE_TICKS if config.preset == "tiny" else EPISODE_TICKS)
        self.lesions, self.streams = (
            in_force(config.lesions, organism.tick),
            RandomStreams(config.seed),
        )
        self.wiring, self.mixing = Wiring.of(config, self.lesions), 1 - self.lesions.memory
        #: For its plan and its names. It is never moved.
        self.world = self.new_world()
        if self.lesions.labels:
            used = components.encoder.active | (components.labels.information > 0)
            random = RandomStreams(config.seed, config.reseed).stream("label lesion", organism.tick)
            components.labels.is_self = torch.tensor(
                shuffled_labels(
                    components.labels.is_self.numpy(), used.numpy(), self.lesions.labels, random
                )
            )

    def new_world(self) -> World:
        world = self.organism.fresh_world(self.config)
        world.impair(self.lesions)
        return world

    def new_mind(self, kind: type[Kind], reflex: bool = True) -> Kind:
        """With all that the life's mind has learned, and nothing of its present moment."""
        mind = self.config.mind.model_copy(update={"reflex": reflex and self.config.mind.reflex})
        settings = self.config.model_copy(update={"mind": mind})
        return kind(self.components, deepcopy(self.organism.controller), settings)

    def windows(self, slots: Tensor, efference: Tensor, ahead: int, stride: int) -> Windows:
        """Out of (tick, ...) slots and efference copies."""
        cuts = (sliding(column, ahead, stride) for column in (slots, efference))
        return Windows(next(cuts), next(cuts), self.components.layout)

    def fresh_windows(self, ahead: int, stride: int) -> Windows:
        return self.windows(self.percept.slots, self.episode.efference, ahead, stride)

    def rollout(self, windows: Windows, mixing: float = 0.0) -> Tensor:
        parts = self.components
        return parts.imagination.open_loop(windows, parts.labels.is_self, mixing)

    def watch(self, episode: Episode) -> Watched:
        """Perceive it from its first tick to its last, as the waking mind would."""
        step = Steps(self.components, self.config.uses_graphs).perceive_one
        senses = {name: sense[None] for name, sense in episode.senses.items()}
        with seeded(self.streams, "watching"):
            slots, masks = self.components.perception.watch(senses, step)
        return Watched(slots[0], masks[0].numpy())

    def record(self, world: World, resisted: bool = False) -> Episode:
        given = (world, self.config.seed, self.ticks, self.lesions)
        return record(*given, resisted, BOLD if resisted else 1.0)

    @cached_property
    def episode(self) -> Episode:
        return self.record(self.new_world())

    @cached_property
    def percept(self) -> Watched:
        return self.watch(self.episode)

    @cached_property
    def followed(self) -> Followed:
        return follow(
            self.components.body_model, self.episode, self.wiring, self.config.uses_graphs
        )

    @cached_property
    def matching(self) -> Matching:
        if self.episode.true_masks is None:
            return Matching({}, {})
        return match(self.percept.masks, self.episode.true_masks, self.config.mind.slots)

    @property
    def toy_slots(self) -> dict[int, int]:
        return {t: s[0] for t, s in self.matching.slots.items() if t >= FIRST_TOY and s}


def sliding(column: Tensor, ahead: int, stride: int) -> Tensor:
    """(window, LEAD_IN + 1 + ahead, ...) out of (tick, ...)."""
    return column.unfold(0, LEAD_IN + 1 + ahead, stride).movedim(-1, 1)
