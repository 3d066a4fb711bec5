"""S3Q layer 4: candidate movements are projected through T, scored, and chosen by softmax."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.coherence.valence import Valence
from uema.agent.common.babbling import commands_toward
from uema.agent.common.efference import Efference
from uema.agent.common.graph import Graph
from uema.agent.common.readings import Array, Arrays
from uema.agent.common.saved_state import Carry, carry_from
from uema.agent.common.slot_layout import NEARNESS, PLACE, SIZE
from uema.agent.common.vocabulary import Mode
from uema.agent.goals.planner import Pursuit
from uema.agent.settings import AgentSettings
from uema.agent.slots.encoder import SlotEncoder
from uema.agent.world_model.imagination import Imagination

#: How far a steered candidate takes its most useful motors, in efference units.
_STEERING = 1.5
#: The gap to the body's nearest point counts for this much beside the gap to a limb's centre.
_CLEARANCE_WEIGHT = 6.0


@dataclass
class Situation:
    """What a choice starts from. `focus` is the slot that surprised, if `mode` responds to one."""

    #: (slot, feature) slots, T's carry for a batch of one, and the (slot,) labels.
    slots: Array
    carry: Arrays
    is_self: Array
    efference_state: Array
    #: The goal that intention is after, if there is one.
    pursuit: Pursuit | None = None
    #: As far as it is heeded: less in pursuit of a goal, and under a lesion.
    surprise: float = 0.0
    mode: Mode = Mode.CALM
    focus: int = 0
    #: Lambda, and whether there is time to have memory complete every slot of a rollout.
    mixing: float = 0.0
    at_leisure: bool = False


class ActionEvaluator:
    """q = mean valence along a candidate's rollout. In curiosity, less `interest` times how far the
    surprising thing stays from the limbs and the gaze; in avoidance, plus that."""

    def __init__(
        self,
        imagination: Imagination,
        valence: Valence,
        encoder: SlotEncoder,
        settings: AgentSettings,
    ) -> None:
        self.imagination, self.valence, self.encoder = imagination, valence, encoder
        self.plan, self.efference = encoder.plan, Efference(encoder.plan)
        self.settings, self._batch = settings.components.action, settings.mind.candidates + 2
        self._roll_graph = Graph(
            "T's rollouts", self._roll, imagination.dynamics, enabled=settings.uses_graphs
        )

    def scores(self, now: Situation, goals: Array) -> Array:
        """q for each of (candidate, tick, motor) goals."""
        count, start = len(goals), self._start(now)
        if goals.shape[1] == self.settings.plan_ticks:
            # Nearly every choice is of this length, and padded they all have one graph.
            padded = goals[np.arange(max(self._batch, count)) % count]
            rolled = self._roll_graph(
                commands_toward(self.plan, padded, now.efference_state[0]), start, now.carry
            )
            rollout, copies = (torch.from_numpy(each[:count]) for each in rolled)
        else:
            commands = torch.from_numpy(commands_toward(self.plan, goals, now.efference_state[0]))
            rollout, copies = self._roll(commands, carry_from(start), carry_from(now.carry))
        return self._worth(now, rollout, copies).numpy()

    def steered(self, now: Situation, ticks: int) -> Array:
        """(candidate, tick, motor) goals that follow T's gradient of the score, gently and
        firmly."""
        plan, efference, start = self.plan, self.efference, self._start(now)
        with torch.inference_mode(False), torch.enable_grad():
            push = torch.zeros(len(plan.motors), requires_grad=True)
            commands = (push / efference.scale).expand(1, ticks, -1)
            rolled = self._roll(commands, carry_from(start), carry_from(now.carry))
            (slope,) = torch.autograd.grad(self._worth(now, *rolled).sum(), push)
        # Gaze and limbs each get their own full step, or the quicker gaze would take all of it.
        for group in (efference.is_gaze, ~efference.is_gaze):
            if group.any():
                slope[group] /= slope[group].abs().max() + 1e-9
        steps = torch.tensor([0.4, 1.0])[:, None] * _STEERING * slope / efference.scale
        # T knows only the postures that have been lived, so a response stays near them.
        reach = 2 / efference.scale
        goals = (torch.tensor(now.efference_state[0]) + steps).clamp(
            efference.rest - reach, efference.rest + reach
        )
        return goals.clamp(-1, 1)[:, None].repeat(1, ticks, 1).numpy()

    def _start(self, now: Situation) -> Arrays:
        """Choices are made on where memory says that a hidden object is."""
        slots, layout = now.slots, self.encoder.layout
        hidden = self.encoder.active.numpy() & (slots[:, SIZE] == 0)
        if now.mixing and hidden.any():
            cue = torch.tensor(slots)
            missing = layout.changeable(cue) & torch.from_numpy(hidden[:, None])
            missing[:, layout.seen :] = missing[:, SIZE] = False
            slots = self.imagination.memory.complete(cue[None], missing, now.mixing)[0].numpy()
        return {"slots": slots, "is_self": now.is_self, "efference_state": now.efference_state}

    def _roll(
        self, commands: Tensor, start: dict[str, Tensor], carry: Carry
    ) -> tuple[Tensor, Tensor]:
        """T's (candidate, tick, slot, feature) rollouts of commands, and their efference copies."""
        count, copies = len(commands), self.efference.along(start["efference_state"], commands)
        carry = {name: each.expand(count, *each.shape[1:]) for name, each in carry.items()}
        slots = start["slots"].expand(count, -1, -1)
        return self.imagination.dynamics.rollout(slots, carry, start["is_self"], copies), copies

    def _worth(self, now: Situation, rollout: Tensor, copies: Tensor) -> Tensor:
        rollout = self.imagination.complete(rollout, now.mixing * now.at_leisure)
        # T sees each slot alone, so only memory can tell how near a movement brings body and thing.
        nearness = torch.zeros(now.slots.shape, dtype=torch.bool)
        nearness[self.encoder.active, NEARNESS] = True
        moments = self.imagination.memory.complete(rollout.flatten(0, 1), nearness, now.mixing)
        rollout = moments.view_as(rollout)
        worth: Tensor = self.valence(rollout, copies).mean(1)
        if now.mode not in (Mode.CURIOSITY, Mode.AVOIDANCE):
            return worth
        places = rollout[..., PLACE]
        thing = places[:, :, now.focus]
        limbs = torch.tensor(now.is_self) & self.encoder.active
        limbs[now.focus] = False
        apart = torch.zeros(len(rollout))
        if limbs.any():
            apart = (places[:, :, limbs] - thing[:, :, None]).norm(dim=-1).amin(-1).mean(1)
        apart = apart + _CLEARANCE_WEIGHT * rollout[:, :, now.focus, NEARNESS.start].mean(1)
        if now.mode == Mode.AVOIDANCE:
            return worth + self.settings.interest * apart
        off_centre: Tensor = thing[..., :2].norm(dim=-1).mean(1)
        return worth - self.settings.interest * (apart + off_centre)


def choose(worth: Array, temperature: float, random: np.random.Generator) -> int:
    """A draw from the softmax, by the Gumbel trick."""
    return int(np.argmax(worth / temperature + random.gumbel(size=len(worth))))
