"""S3Q layer 4: candidate movements are projected through T, scored, and chosen by softmax."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from uema.agent.action.settings import ActionSettings
from uema.agent.coherence.valence import Valence
from uema.agent.common.babbling import commands_toward
from uema.agent.common.efference import Efference
from uema.agent.common.readings import Array
from uema.agent.common.saved_state import Carry
from uema.agent.common.slot_layout import NEARNESS, PLACE
from uema.agent.common.vocabulary import Mode
from uema.agent.goals.intention import Pursuit
from uema.agent.slots.encoder import SlotEncoder
from uema.agent.world_model.imagination import Imagination

#: How far a steered candidate takes its most useful motors, in efference units.
_STEERING = 1.5
#: The gap to the body's nearest point counts for this much beside the gap to a limb's centre.
_CLEARANCE_WEIGHT = 6.0


@dataclass(frozen=True)
class Situation:
    """What a choice starts from. `focus` is the slot that surprised, if `mode` responds to one."""

    slots: Tensor
    #: T's carry, for a batch of one.
    carry: Carry
    is_self: Tensor
    efference_state: Tensor
    #: As far as it is heeded: less in pursuit of a goal, and under a lesion.
    surprise: float = 0.0
    mode: Mode = Mode.CALM
    focus: int = 0
    #: Lambda, and whether there is time to have memory complete every slot of a rollout.
    mixing: float = 0.0
    at_leisure: bool = False
    #: The goal that intention is after, if there is one.
    pursuit: Pursuit | None = None


class ActionEvaluator:
    """q = mean valence along a candidate's rollout. In curiosity, less `interest` times how far the
    surprising thing stays from the limbs and the gaze; in avoidance, plus that."""

    def __init__(
        self,
        imagination: Imagination,
        valence: Valence,
        encoder: SlotEncoder,
        settings: ActionSettings,
    ) -> None:
        self.imagination, self.valence, self.encoder = imagination, valence, encoder
        self.plan, self.efference, self.settings = encoder.plan, Efference(encoder.plan), settings

    def scores(self, now: Situation, goals: Array) -> Tensor:
        """q for each of (candidate, tick, motor) goals."""
        commands = commands_toward(self.plan, goals, now.efference_state[0].numpy())
        return self._worth(now, torch.from_numpy(commands))

    def steered(self, now: Situation, ticks: int) -> Array:
        """(candidate, tick, motor) goals that follow T's gradient of the score, gently and
        firmly."""
        plan, efference = self.plan, self.efference
        with torch.inference_mode(False), torch.enable_grad():
            tensors = {name: t.clone() for name, t in vars(now).items() if torch.is_tensor(t)}
            carry = {name: each.clone() for name, each in now.carry.items()}
            now = replace(now, carry=carry, **tensors)  # type: ignore[arg-type]
            push = torch.zeros(len(plan.motors), requires_grad=True)
            commands = (push / efference.scale).expand(1, ticks, -1)
            (slope,) = torch.autograd.grad(self._worth(now, commands).sum(), push)
        # Gaze and limbs each get their own full step, or the quicker gaze would take all of it.
        for group in (efference.is_gaze, ~efference.is_gaze):
            if group.any():
                slope[group] /= slope[group].abs().max() + 1e-9
        steps = torch.tensor([0.4, 1.0])[:, None] * _STEERING * slope / efference.scale
        # T knows only the postures that have been lived, so a response stays near them.
        reach = 2 / efference.scale
        goals = (now.efference_state[0] + steps).clamp(
            efference.rest - reach, efference.rest + reach
        )
        return goals.clamp(-1, 1)[:, None].repeat(1, ticks, 1).numpy()

    def _worth(self, now: Situation, commands: Tensor) -> Tensor:
        count = len(commands)
        copies = self.efference.along(now.efference_state, commands)
        rollout = self.imagination.rollout(
            now.slots.expand(count, -1, -1),
            {name: each.expand(count, *each.shape[1:]) for name, each in now.carry.items()},
            now.is_self,
            copies,
            now.mixing * now.at_leisure,
        )
        # T sees each slot alone, so only memory can tell how near a movement brings body and thing.
        nearness = torch.zeros_like(now.slots, dtype=torch.bool)
        nearness[self.encoder.active, NEARNESS] = True
        moments = self.imagination.memory.complete(rollout.flatten(0, 1), nearness, now.mixing)
        rollout = moments.view_as(rollout)
        worth: Tensor = self.valence(rollout, copies).mean(1)
        if now.mode not in (Mode.CURIOSITY, Mode.AVOIDANCE):
            return worth
        places = rollout[..., PLACE]
        thing = places[:, :, now.focus]
        limbs = now.is_self & self.encoder.active
        limbs[now.focus] = False
        apart = torch.zeros(count)
        if limbs.any():
            apart = (places[:, :, limbs] - thing[:, :, None]).norm(dim=-1).amin(-1).mean(1)
        apart = apart + _CLEARANCE_WEIGHT * rollout[:, :, now.focus, NEARNESS.start].mean(1)
        if now.mode == Mode.AVOIDANCE:
            return worth + self.settings.interest * apart
        off_centre: Tensor = thing[..., :2].norm(dim=-1).mean(1)
        return worth - self.settings.interest * (apart + off_centre)


def choose(worth: Tensor, temperature: float, random: np.random.Generator) -> int:
    """A draw from the softmax, by the Gumbel trick."""
    return int(np.argmax(worth.numpy() / temperature + random.gumbel(size=len(worth))))
