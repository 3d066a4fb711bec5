"""How well the forward model predicts, and whether its tokens and its memory stay sound."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.acting import at_birth
from uema.agent.body_model.component import BodyModelComponent
from uema.agent.body_model.model import BodyModel, Wiring
from uema.agent.body_model.training import encoded
from uema.agent.common.saved_state import as_arrays
from uema.agent.settings import REPORTED, SEATS
from uema.lifecycle.assessment.episode import Episode, Figures


@dataclass(frozen=True)
class Followed:
    """(tick, ...): what the body model made of an episode."""

    tokens: Tensor
    final: Tensor
    trends: Tensor
    recalled: Tensor
    self_state: Tensor


def tokens_of(model: BodyModel, episode: Episode) -> Tensor:
    """(tick, sense, width), from the encoders alone."""
    return encoded(model, {n: torch.from_numpy(s[None]) for n, s in episode.senses.items()})[1][0]


def follow(
    body: BodyModelComponent, episode: Episode, wiring: Wiring, uses_graphs: bool
) -> Followed:
    """From the episode's first tick to its last, as the waking mind would."""
    step, carry, moments = body.step_graph(uses_graphs), as_arrays(at_birth(body.network)), []
    idle = {"specialist_state": np.zeros((SEATS, len(REPORTED)))}
    for tick in range(len(episode.motor)):
        senses = {name: sense[tick] for name, sense in episode.senses.items()}
        carry, columns, output = step(senses | idle, carry, tick, tick > 0, wiring=wiring)
        moments.append(output | {"tokens": columns["tokens"]})
    return Followed(
        **{name: torch.from_numpy(np.stack([m[name] for m in moments])) for name in moments[0]}
    )


def prediction(model: BodyModel, episode: Episode, followed: Followed) -> Figures:
    change, motor = followed.tokens.diff(dim=0), episode.motor[:-1]
    given = followed.final[:-1], followed.trends[:-1]

    def error(commands: Tensor) -> Tensor:
        errors: Tensor = model.heads(*given, commands, episode.executed[:-1]) - change
        return errors.square().mean((0, 2))

    told, misled = error(motor), error(motor.roll(len(motor) // 2, 0))
    by_sense = {
        "vs_copy": told / change.square().mean((0, 2)),
        "command_gain": misled / told - 1,
        "dimensions": torch.stack([_dimensions(each) for each in followed.tokens.unbind(1)]),
    }
    power = followed.final.square().mean()
    figures: Figures = {
        f"tokens.{name}.{sense}": float(value)
        for name, values in by_sense.items()
        for sense, value in zip(model.senses, values, strict=True)
    }
    return figures | {
        "tokens.memory_size": float((followed.recalled.square().mean() / power).sqrt()),
        "tokens.memory_constant": float((followed.recalled.mean(0).square().mean() / power).sqrt()),
    }


def _dimensions(tokens: Tensor) -> Tensor:
    """The effective rank (Roy and Vetterli 2007): e to the entropy of the singular values."""
    spread = torch.linalg.svdvals(tokens - tokens.mean(0))
    entropy: Tensor = torch.special.entr(spread / spread.sum()).sum()
    return entropy.exp()
