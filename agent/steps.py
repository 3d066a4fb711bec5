"""The tensor work of a tick, as pure functions of weights, carries and inputs, each one a graph."""

from functools import partial

import torch
from torch import Tensor

from uema.agent.coherence.surprise import coherence_index, mean_surprise, slot_surprise
from uema.agent.common.efference import Efference
from uema.agent.common.graph import Graph
from uema.agent.common.saved_state import Carry, as_arrays, carry_from
from uema.agent.components import Components
from uema.agent.slots.perception import Perceived


class Steps:
    """Each attribute is a `Graph`, and so takes and gives arrays. None has a batch axis but the
    carries of perception and of T, which are batches of one."""

    def __init__(self, parts: Components, enabled: bool) -> None:
        self._parts, self._efference = parts, Efference(parts.plan)
        graph, body = partial(Graph, enabled=enabled), parts.body_model
        self.perceive = graph("perception", self._perceive, parts.perception, parts.body_schema)
        self.feel = body.step_graph(enabled)
        self.appraise = graph("appraisal", self._appraise, parts.dynamics, parts.valence)
        self.expect = graph("the expected tokens", self._expect, body.network.heads)
        self.predict = graph("T", self._predict, parts.dynamics)

    def perceive_one(self, senses: dict[str, Tensor], carry: Carry) -> Perceived:
        """`Perception.step` for a batch of one, through the graph that acts."""
        readings = {name: each.numpy()[0] for name, each in senses.items()}
        after, seen = self.perceive(readings, as_arrays(carry), 0.0)
        slots, mask = (torch.from_numpy(seen[name][None]) for name in ("slots", "mask"))
        return Perceived(slots, mask, carry_from(after))

    def _perceive(
        self, senses: dict[str, Tensor], carry: Carry, disowned: Tensor
    ) -> tuple[Carry, dict[str, Tensor]]:
        parts = self._parts
        perceived = parts.perception.step(
            {name: each[None] for name, each in senses.items()}, carry
        )
        slots = perceived.slots[0]
        return perceived.carry, {
            "slots": slots,
            "mask": perceived.mask[0],
            "changeable": parts.layout.changeable(slots),
            "slow_features": parts.slow_features(slots),
            "extent": parts.body_schema.extent(parts.labels.is_self, disowned),
        }

    def _appraise(
        self, now: dict[str, Tensor], carry: Carry
    ) -> tuple[Carry, dict[str, Tensor], Tensor]:
        """T's carry, layer 5's columns, and the mean surprise of each recent tick."""
        parts, slots, distortion = self._parts, now["slots"], now["distortion"]
        compared = now["observed"] & parts.layout.changeable(now["expected"])
        surprises = distortion * slot_surprise(slots, now["expected"], now["variance"], compared)
        recent = torch.cat([now["recent_surprise"][1:], mean_surprise(surprises)[None]])
        columns = {
            "slot_surprise": surprises,
            "surprise": surprises.nan_to_num(0.0).max(),
            "valence": parts.valence(slots, now["efference"]),
            "coherence": coherence_index(recent),
            "precision": parts.valence.precision(now["lesion"]) * distortion,
        }
        return parts.dynamics.observe(slots[None], compared[None], carry), columns, recent

    def _expect(
        self, now: dict[str, Tensor], motor: Tensor, efference_state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The next tokens, the efference copy as it is stored, and the efference state."""
        copy, state = self._efference.advance(efference_state, motor)
        change = self._parts.body_model.network.heads(
            now["final"], now["trends"], motor, now["executed"]
        )
        return now["token"] + change, copy.half().float(), state

    def _predict(
        self, slots: Tensor, copy: Tensor, is_self: Tensor, pursuing: Tensor, carry: Carry
    ) -> tuple[Carry, Tensor, Tensor, Tensor]:
        """T's carry, the next slots, their variance, and its sum for each slot."""
        dynamics = self._parts.dynamics
        guess = dynamics(slots[None], copy[None], is_self, carry)
        variance = dynamics.calibrated(guess, pursuing)[0]
        return (
            guess.carry,
            guess.mean[0],
            variance,
            (variance * dynamics.layout.changeable(slots)).sum(1),
        )
