"""The fresh experience that figures are taken on. Each piece is made when it is first needed."""

from copy import deepcopy
from functools import cached_property
from typing import TypeVar

from uema.agent.body.survey import FIRST_TOY
from uema.agent.body.world import World
from uema.agent.body_model.model import Wiring
from uema.agent.common.random_streams import RandomStreams
from uema.agent.lesions import in_force, shuffled_labels
from uema.agent.mind import Mind
from uema.lifecycle.assessment.episode import BOLD, Episode, Percept, record, watch
from uema.lifecycle.assessment.segmentation import Matching, match
from uema.lifecycle.assessment.tokens import Followed, follow
from uema.lifecycle.organism.organism import Organism

#: Four minutes, which hold about 150 contacts. The `tiny` preset is only for tests.
CLIP_TICKS, TINY_CLIP_TICKS = 4800, 160

Kind = TypeVar("Kind", bound=Mind)


class Subject:
    """No figure depends on which others are taken: each gets its own world and its own mind."""

    def __init__(self, organism: Organism, ticks: int | None = None) -> None:
        """Uses the organism up."""
        config, knowledge = organism.config, organism.scheduler.knowledge
        self.organism, self.config, self.knowledge = organism, config, knowledge
        self.ticks = ticks or (TINY_CLIP_TICKS if config.preset == "tiny" else CLIP_TICKS)
        self.lesions, self.streams = (
            in_force(config.lesions, organism.tick),
            RandomStreams(config.seed),
        )
        self.wiring, self.mixing = Wiring.of(config, self.lesions), 1 - self.lesions.memory
        #: For its plan and its names. It is never moved.
        self.world = self.new_world()
        if self.lesions.labels:
            used = knowledge.attention.active | (knowledge.labels.information > 0)
            random = RandomStreams(config.seed, config.reseed).stream("label lesion", organism.tick)
            knowledge.labels.is_self = shuffled_labels(
                knowledge.labels.is_self, used, self.lesions.labels, random
            )

    def new_world(self) -> World:
        world = self.organism.new_world(self.config)
        world.impair(self.lesions)
        return world

    def new_mind(self, kind: type[Kind]) -> Kind:
        """With all that the life's mind has learned, and nothing of its present moment."""
        like = self.organism.mind
        delegates = deepcopy(like.delegates)
        return kind(self.knowledge, delegates, like.settings, like.switches, like.streams)

    def record(self, world: World, resisted: bool = False) -> Episode:
        given = (world, self.knowledge, self.config.seed, self.ticks, self.lesions)
        return record(*given, resisted, BOLD if resisted else 1.0)

    @cached_property
    def episode(self) -> Episode:
        return self.record(self.new_world())

    @cached_property
    def percept(self) -> Percept:
        return watch(self.knowledge, self.episode)

    @cached_property
    def followed(self) -> Followed:
        return follow(self.knowledge.body, self.episode, self.wiring, self.knowledge.twin)

    @cached_property
    def matching(self) -> Matching:
        if self.episode.true_masks is None:
            return Matching({}, {})
        return match(self.percept.masks, self.episode.true_masks, self.config.mind.slots)

    @property
    def toy_slots(self) -> dict[int, int]:
        return {t: s[0] for t, s in self.matching.slots.items() if t >= FIRST_TOY and s}
