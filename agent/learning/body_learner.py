"""What a lesson does to the body model. It owes nothing to what the five layers learn."""

import torch

from uema.agent.body_model.model import BodyModel
from uema.agent.body_model.training import BodyTraining
from uema.agent.common.devices import Device
from uema.agent.common.optimiser import Optimiser
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Arrays
from uema.agent.common.saved_state import load_weights, under, weights_of, within
from uema.agent.learning.exam import Metrics
from uema.agent.learning.lesson import BodySequences, Lesson
from uema.agent.slots.perception import as_tensors

#: How the names of its weights, and of its optimiser's moments, begin in a saved state.
WEIGHTS, MOMENTS = "knowledge/body.", "body adam"


class BodyLearner:
    def __init__(self, model: BodyModel, device: Device) -> None:
        self.model, self.device, model.arithmetic = model, device, device.arithmetic
        self.optimiser = Optimiser([model])

    def state(self) -> Arrays:
        return weights_of(self.model, WEIGHTS) | under(MOMENTS, self.optimiser.state())

    def restore(self, state: Arrays) -> None:
        load_weights(self.model, state, WEIGHTS)
        self.optimiser.restore(within(MOMENTS, state))

    @torch.no_grad()
    def learn(self, lesson: Lesson, sequences: BodySequences | None) -> Metrics:
        terms, settled, encoders = lesson.terms, lesson.fresh["settled"], self.model.encoders
        if settled.any():
            read = [name for encoder in encoders.by_sense.values() for name in encoder.columns]
            encoders.update_statistics(
                as_tensors({name: lesson.fresh[name][settled] for name in read})
            )
        if not sequences:
            return {}
        random = RandomStreams(terms.seed, terms.reseed).stream("body practice", terms.tick)
        with self.device.hosting(self.optimiser):
            loss = BodyTraining(self.model, sequences, terms.wiring).run(
                self.optimiser, terms.token_updates, terms.token_batch, terms.learning_rate, random
            )
        return {"learning.body_loss": (loss, 1)}
