"""What dreams are like, in a sleep of many twitches that no life has slept."""

from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.babbling import commands_toward
from uema.agent.common.readings import Array
from uema.agent.common.slot_layout import GEOMETRY
from uema.agent.common.stages import Stage
from uema.agent.mind import Circumstances, Mind
from uema.agent.slots.decoding import decode
from uema.agent.world_model.dreaming import DREAM_TICKS, TWITCH_EVERY, dream_is_due, twitch
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.subject import Subject

_FIRST_TICK = TWITCH_EVERY * 10**12
_TICKS_A_DREAM, _PIXELS, _RIDGE, _SHUFFLES = 40, 32, 0.3, 50
_NAMES = (
    *("change", "waking_distance", "seed_waking_distance", "variety", "variety_gate_shut"),
    *("limb_read", "limb_read_shuffled", "limb_read_without_memory"),
)


@dataclass(frozen=True)
class _Night:
    """(dream, ...) each."""

    limbs: Array
    seeds: Tensor
    dreams: Tensor
    without_memory: Tensor


def dreams(subject: Subject) -> Figures:
    dreams_yet = subject.organism.development.stage.runs("dreams") and len(
        subject.components.memory
    )
    if not dreams_yet or not subject.world.plan.eyes:
        return {f"dreams.{name}": None for name in _NAMES}
    count, waking = subject.ticks // _TICKS_A_DREAM, subject.percept.slots
    night = _sleep(subject, subject.config.mind.sleep_gate * (1 - subject.lesions.gate), count)
    shut = _sleep(subject, 1.0, max(count // 4, 2))
    seen, seen_awake = night.dreams[..., GEOMETRY], waking[..., GEOMETRY]
    random = subject.streams.stream("shuffled seeds")
    shuffles = [random.permutation(night.limbs) for _ in range(_SHUFFLES)]
    read, *by_chance = _read_out(night.dreams, [night.limbs, *shuffles])
    figures: tuple[SupportsFloat, ...] = (
        _size(seen[:, -1] - seen[:, 0])
        / _size(seen_awake[DREAM_TICKS:] - seen_awake[:-DREAM_TICKS]),
        _nearest(night.dreams.flatten(0, 1), waking),
        _nearest(night.seeds, waking),
        *(_size(_spread(each.dreams)) / _size(_spread(waking)) for each in (night, shut)),
        read,
        np.mean(by_chance),
        _read_out(night.without_memory, [night.limbs])[0],
    )
    return {f"dreams.{name}": float(value) for name, value in zip(_NAMES, figures, strict=True)}


def _sleep(subject: Subject, gate: float, count: int) -> _Night:
    """Between dreams the body only twitches, so the mind is not run."""
    world, mind, found = subject.new_world(), subject.new_mind(Mind), []
    forgetful = subject.lesions.model_copy(update={"memory": 1.0})
    for tick in range(_FIRST_TICK, _FIRST_TICK + count * TWITCH_EVERY):
        limb, goal = twitch(world.plan, mind.streams, tick)
        if dream_is_due(tick):
            readings = world.sense(eyes_open=False)[0]
            bare, whole = (
                mind.think(readings, Circumstances(tick, Stage.IMAGINATION, True, lesions)).dream
                for lesions in (forgetful, subject.lesions)
            )
            assert bare and whole
            found.append((limb, whole.seed, whole.slots, bare.slots))
        world.act(
            (1 - gate) * commands_toward(world.plan, goal[None], world.muscles.target)[0], True
        )
    limbs, *arrays = map(np.array, zip(*found, strict=True))
    return _Night(limbs, *(torch.tensor(each).float() for each in arrays))


def _size(differences: Tensor) -> Tensor:
    return differences.square().mean().sqrt()


def _spread(slots: Tensor) -> Tensor:
    return (slots - slots.mean(0))[..., GEOMETRY]


def _nearest(moments: Tensor, waking: Tensor) -> Tensor:
    return torch.cdist(moments.flatten(1), waking.flatten(1)).amin(1).mean()


def _read_out(dreamt: Tensor, labellings: list[Array]) -> list[float]:
    """How often ridge regression on the dreams' pictures names the limb of one left out."""
    pixels = torch.stack([decode(dream[::2], _PIXELS) for dream in dreamt]).flatten(1)
    pixels = (pixels - pixels.mean(0)).double()
    among = pixels @ pixels.T
    inverse = torch.linalg.inv(
        among / (among.diagonal().mean() + 1e-9) + _RIDGE * torch.eye(len(among))
    )
    shares = []
    for limbs in map(torch.tensor, labellings):
        labels = torch.nn.functional.one_hot(limbs).double()
        labels -= labels.mean(0)
        left_out = labels - inverse @ labels / inverse.diagonal()[:, None]
        shares.append(float((left_out.argmax(1) == limbs).double().mean()))
    return shares
