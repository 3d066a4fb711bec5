"""What a lesson does to the body model. It owes nothing to what the five layers learn."""

import torch

from uema.agent.body_model import BodyModel
from uema.agent.chance import Chance
from uema.agent.devices import Device
from uema.agent.learning.body_practice import BodyPractice
from uema.agent.learning.exam import Marks
from uema.agent.learning.lesson import Lesson, Passages
from uema.agent.learning.optimiser import Optimiser
from uema.agent.parts import load_weights, under, weights_of, within
from uema.agent.perception.perceiver import as_tensors
from uema.agent.readings import Arrays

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
    def learn(self, lesson: Lesson, passages: Passages | None) -> Marks:
        terms, settled, encoders = lesson.terms, lesson.fresh["settled"], self.model.encoders
        if settled.any():
            read = [name for encoder in encoders.by_sense.values() for name in encoder.columns]
            encoders.accustom(as_tensors({name: lesson.fresh[name][settled] for name in read}))
        if not passages:
            return {}
        random = Chance(terms.seed, terms.reseed).stream("body practice", terms.tick)
        with self.device.hosting(self.optimiser):
            loss = BodyPractice(self.model, passages, terms.wiring).run(
                self.optimiser, terms.token_updates, terms.token_batch, terms.learning_rate, random
            )
        return {"learning.body_loss": (loss, 1)}
