"""Fresh experience for scoring: the body babbles, awake, in a new copy of its scene."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.action.babbling import Babbling, commands_toward
from uema.agent.body.world import World
from uema.agent.chance import Chance
from uema.agent.knowledge import Knowledge
from uema.agent.perception.perceiver import as_tensors, perceive
from uema.agent.readings import Array, Arrays
from uema.agent.settings import LesionSettings

#: Seconds on the scene's clock at which a clip begins: no life has seen its drift and its light.
_START_SECONDS = -7777.0
_SETTLING_TICKS = 10


@dataclass(frozen=True)
class Clip:
    """Every array has the tick as its first axis."""

    senses: Arrays
    efference: Tensor
    pain: Array
    true_masks: Array | None
    touching: Array
    poses: Array


@dataclass(frozen=True)
class Percept:
    slots: Tensor
    masks: Array


def record(
    world: World, knowledge: Knowledge, seed: int, ticks: int, lesions: LesionSettings
) -> Clip:
    """The same seed gives the same movements at every age and in every branch."""
    babbling = Babbling(world.plan, Chance(seed), "assessment")
    world.data.time = _START_SECONDS
    world.impair(lesions)
    state, moments, copies = knowledge.efference.at_rest(), [], []
    for tick in range(_SETTLING_TICKS + ticks):
        readings, truth = world.sense()
        motor = commands_toward(world.plan, babbling.goals(tick, 1), readings.target)[0]
        state[0] = torch.tensor(readings.target)
        copy, state = knowledge.efference.advance(state, torch.from_numpy(motor))
        world.act(motor)
        if tick >= _SETTLING_TICKS:
            moments.append((readings, truth))
            copies.append(copy)
    senses = [{**readings.senses, "target": readings.target} for readings, _ in moments]
    masks = [truth.mask for _, truth in moments if truth.mask is not None]
    return Clip(
        {name: np.stack([tick[name] for tick in senses]) for name in senses[0]},
        torch.stack(copies),
        np.array([readings.pain.max() for readings, _ in moments]),
        np.stack(masks) if masks else None,
        np.stack([truth.touching for _, truth in moments]),
        np.stack([truth.pose for _, truth in moments]),
    )


def watch(knowledge: Knowledge, clip: Clip) -> Percept:
    """Perceive the clip from its first tick to its last, as the waking mind would."""
    tracks, slots, masks = knowledge.attention.at_home(1), [], []
    for tick in range(len(clip.efference)):
        senses = as_tensors({name: sense[tick : tick + 1] for name, sense in clip.senses.items()})
        perceived, glance, _ = perceive(knowledge, senses, tracks)
        tracks = glance.tracks
        slots.append(perceived)
        masks.append(glance.mask.byte())
    return Percept(torch.cat(slots), torch.cat(masks).numpy())
