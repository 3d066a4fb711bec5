"""Fresh experience for scoring: the body babbles, awake, in a new copy of its scene."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uema.agent.body.lamp import answer_begins
from uema.agent.body.observer import Observer
from uema.agent.body.world import World
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.efference import Efference
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays
from uema.agent.settings import LesionSettings

Figures = dict[str, float | None]

#: Seconds on the scene's clock at which an episode begins: no life has seen its drift and its
#: light.
_START_SECONDS = -7777.0
_SETTLING_TICKS = 10
#: Ticks between two saved moments, and for which one limb is held.
_MOMENT_TICKS, _HOLD_TICKS = 80, 30
#: The size of the movements that meet with resistance, where babbling's is 1.
BOLD = 2.0


@dataclass(frozen=True)
class Episode:
    """Every array has the tick as its first axis."""

    senses: Arrays
    efference: Tensor
    pain: Array
    true_masks: Array | None
    touching: Array
    poses: Array
    motor: Tensor
    #: (toy, 3): each one's bearing to the right and up, and its log distance, from the first eye.
    toy_sights: Array
    #: Where the hands are, which way is up for the head, which parts touch, and which limb is held.
    hands: Array
    upward: Array
    contact: Array
    limb_held: Array
    #: Whether the light, if it gives signals, begins its answer.
    answers: Array
    #: The world's state on some of the ticks.
    moments: dict[int, Arrays]

    @property
    def executed(self) -> Tensor:
        """The command before each tick's `motor`, as it was felt."""
        return torch.tensor(self.senses["executed"]).float()


@dataclass(frozen=True)
class Watched:
    """The (tick, slot, feature) slots of an episode, and each (tick, pixel)'s slot."""

    slots: Tensor
    masks: Array


def record(
    world: World,
    seed: int,
    ticks: int,
    lesions: LesionSettings,
    resisted: bool = False,
    boldness: float = 1.0,
) -> Episode:
    """The same seed gives the same movements at every age and in every branch.

    If `resisted`, one limb after another is held fast. `boldness` scales the movements.
    """
    plan, data, streams = world.plan, world.data, RandomStreams(seed)
    babbling, observer = Babbling(plan, streams, "assessment"), Observer(world.survey)
    data.time = _START_SECONDS
    world.impair(lesions)
    efference = Efference(plan)
    state, held, moments = efference.at_rest(), 0, {}
    rows: list[dict[str, Any]] = []
    for tick in range(-_SETTLING_TICKS, ticks):
        if resisted and tick % _HOLD_TICKS == 0:
            held = int(streams.stream("held limb", tick).integers(len(plan.limbs)))
            hold = {"limb": plan.limbs[held], "hold": 1.0} if held else {}
            world.impair(lesions.model_copy(update=hold))
        if tick > 0 and tick % _MOMENT_TICKS == 0:
            moments[tick] = world.state()
        readings, truth = world.sense()
        goal = babbling.goals(_SETTLING_TICKS + tick, 1)
        if boldness != 1:
            goal = (plan.rest + boldness * (goal - plan.rest)).clip(-1, 1)
        motor = commands_toward(plan, goal, readings.target)[0]
        state[0] = torch.tensor(readings.target)
        copy, state = efference.advance(state, torch.from_numpy(motor))
        rows.append({
            **readings.by_column(), "efference": copy.numpy(), "pain": readings.pain.max(),
            "true_masks": truth.mask, "touching": truth.touching, "poses": truth.pose,
            "motor": motor, "toy_sights": observer.toy_sights(data),
            "hands": data.xpos[observer.hands], "upward": observer.upward(data),
            "contact": observer.contact(data), "answers": answer_begins(data.time),
            "limb_held": np.arange(1, len(plan.limbs)) == held,
        })  # fmt: skip
        world.act(motor)
    columns: dict[str, Any] = {
        name: None if first is None else np.stack([row[name] for row in rows[_SETTLING_TICKS:]])
        for name, first in rows[0].items()
    }
    senses = {name: columns.pop(name) for name in readings.by_column()}
    columns |= {name: torch.tensor(columns[name]) for name in ("efference", "motor")}
    return Episode(senses=senses, moments=moments, **columns)
