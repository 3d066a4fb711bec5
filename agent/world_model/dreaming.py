"""Sleep's twitches, and the dreams that they seed.

A twitch is a strong command to one limb, of which the gate lets a little through. What the body
then feels is all that is known: Hopfield memory completes it to a whole moment, and T rolls that
on with the motors suppressed.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.efference import Efference
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, BodyPlan
from uema.agent.world_model.imagination import Imagination

TWITCH_EVERY, TWITCH_TICKS = 48, 10
DREAM_TICKS = 20
NEAREST_MEMORIES = 3


@dataclass(frozen=True)
class DreamContent:
    """One dream: what a twitch of `limb` was felt as, and what was imagined from it."""

    limb: str
    #: (slot, feature) as felt, with zeros for all that shut eyes leave unknown.
    seed: Array
    #: (DREAM_TICKS + 1, slot, feature), from the completed seed on.
    slots: Array
    nearest_ticks: list[int]


def twitch(plan: BodyPlan, streams: RandomStreams, tick: int) -> tuple[int, Array]:
    """The limb that twitches in this spell of sleep, and the goal of every motor on this tick."""
    random = streams.stream("twitch", tick // TWITCH_EVERY)
    limbs = np.unique(plan.motor_limb[~plan.gaze_motors])
    limb = int(random.choice(limbs))
    jerk = random.choice([-2.0, 2.0], len(plan.motors)) * plan.roam
    moves = (plan.motor_limb == limb) & ~plan.gaze_motors & (tick % TWITCH_EVERY < TWITCH_TICKS)
    return limb, (plan.sleep_rest + jerk * moves).clip(-1, 1).astype(np.float32)


def dream_is_due(tick: int) -> bool:
    return tick % TWITCH_EVERY == TWITCH_TICKS


def dream(
    imagination: Imagination,
    slots: Tensor,
    observed: Tensor,
    is_self: Tensor,
    mixing: float,
    limb: int,
) -> DreamContent:
    """`limb` is only noted down. The dream knows no more of the twitch than what was felt."""
    memory, efference = imagination.memory, Efference(imagination.plan)
    missing = imagination.layout.changeable(slots) & ~observed
    by_nearness = (
        memory.recall(slots[None], missing).weights[0].argsort(descending=True, stable=True)
    )
    # A moment that was perceived anew may be stored twice.
    nearest = list(dict.fromkeys(memory.ticks[by_nearness].tolist()))[:NEAREST_MEMORIES]
    completed = memory.complete(slots[None], missing, mixing)
    suppressed = torch.zeros(1, DREAM_TICKS, len(imagination.plan.motors))
    copies = efference.along(efference.at_rest(), suppressed)
    carry = imagination.dynamics.initial_carry(completed)
    rollout = imagination.rollout(completed, carry, is_self, copies, mixing)
    return DreamContent(
        imagination.plan.limbs[limb],
        (slots * observed).half().numpy(),
        torch.cat([completed, rollout[0]]).half().numpy(),
        nearest,
    )
