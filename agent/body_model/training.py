"""Gradient steps of the body model on replayed passages."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.horizon_head import HORIZON, KNOTS, PlanningState
from uema.agent.body_model.model import BodyModel, BodyModelOutput, Window, Wiring
from uema.agent.body_model.self_state import (
    FORECAST_TICKS,
    STRIDE,
    Condition,
    condition_of,
    wear_of,
)
from uema.agent.common.devices import to_device_of
from uema.agent.common.optimiser import Optimiser
from uema.agent.learning.lesson import WINDOWS_A_SEQUENCE, BodySequences, cut, floats

#: The weight of the guard against collapse beside that of prediction.
GUARD = 2.0
#: How much of the error reaches the token that a prediction starts from.
SHAPING = 0.6
_FORECASTS_A_WINDOW, _POSES_A_WINDOW = 3, 16
#: Ticks that are encoded together. Many more would not fit in a CPU's cache.
_AT_ONCE, _AT_ONCE_ON_A_GPU = 96, 4096


def encoded(model: BodyModel, senses: dict[str, Tensor]) -> tuple[list[Tensor], Tensor]:
    """Each sense's features, and the tokens, of (passage, tick, ...) readings."""
    shape, step = senses["pose"].shape[:2], _AT_ONCE if senses["pose"].is_cpu else _AT_ONCE_ON_A_GPU
    flat = {name: sense.reshape(-1, *sense.shape[2:]) for name, sense in senses.items()}
    pieces = [
        model.encoders.features({name: s[at : at + step].float() for name, s in flat.items()})
        for at in range(0, len(flat["pose"]), step)
    ]
    tokens = torch.cat([model.encoders(piece) for piece in pieces]).unflatten(0, shape)
    return [torch.cat(each).unflatten(0, shape) for each in zip(*pieces, strict=True)], tokens


class BodyTraining:
    def __init__(self, model: BodyModel, sequences: BodySequences, wiring: Wiring) -> None:
        """Encodes the passages once. Those tokens are the fixed targets of the whole lesson."""
        self.model, self.wiring = model, wiring
        course = self.course = floats(sequences.course)
        self.features, self.tokens = encoded(model, sequences.senses)
        ticks = self.tokens.shape[1]
        touch = floats({name: s for name, s in sequences.senses.items() if name == "touch"})
        self.now = condition_of({n: column[:, :ticks] for n, column in course.items()} | touch)
        self.now = replace(self.now, target=self.now.target.contiguous())
        self.angles = course.get("proprioception", course["pose"][..., None])[..., 0].contiguous()
        self.wear = wear_of(course)
        self.distress = torch.stack([course["pain"].amax(-1), course["strain"]], -1)
        first = sequences.course["tick"][:, :1, None]
        #: (passage, tick, place): each event's tick, counted from the passage's first.
        self.event_ticks = sequences.course["event_ticks"] - first
        held = encoded(model, sequences.events)[1].flatten(1, 2)
        self.old_events = held * sequences.has_event[..., None]

    def run(
        self,
        optimiser: Optimiser,
        updates: int,
        batch: int,
        learning_rate: float,
        random: np.random.Generator,
    ) -> float:
        """The mean loss."""
        self.model.heads.update_statistics(self.tokens.diff(dim=1))
        self.model.self_state.update_statistics(self.wear[:, FORECAST_TICKS] - self.wear[:, 0])
        losses = []
        for _ in range(updates):
            sequences = random.choice(len(self.tokens), batch, replace=batch > len(self.tokens))
            starts = np.column_stack(
                [sequences, 1 + random.integers(WINDOWS_A_SEQUENCE, size=batch)]
            )
            with torch.enable_grad():
                loss = self._loss(to_device_of(self.tokens, starts), random)
            optimiser.step(loss, learning_rate)
            losses.append(loss.detach())
        return float(sum(torch.stack(losses).tolist())) / updates

    def _loss(self, starts: Tensor, random: np.random.Generator) -> Tensor:
        model, ticks = self.model, self.model.window
        features = [cut(each, starts, ticks).flatten(0, 1) for each in self.features]
        tokens = model.encoders(features)
        window = self._window(tokens.unflatten(0, (-1, ticks)), starts)
        output, motor = model(window, self.wiring), cut(self.course["motor"], starts, ticks)
        change = cut(self.tokens, starts, ticks + 1).diff(dim=1)
        # Zero in value: it lets the error pull each token toward what its successor will be.
        change = change - SHAPING * (window.tokens - window.tokens.detach())
        loss = model.heads.loss(output.final, output.trends, motor, change)
        # What memory adds to every token alike is no memory.
        constant: Tensor = output.recalled.mean((0, 1))
        loss = loss + constant.square().mean()
        loss = loss + GUARD * model.encoders.guard(tokens, features)
        loss = loss + self._self_loss(output, starts, random)
        if "proprioception" in self.course:
            loss = loss + self._outlook_loss(output, starts, random)
        return loss

    def _window(self, tokens: Tensor, starts: Tensor) -> Window:
        (passage, first), ticks = starts.T, self.model.window
        when = self.event_ticks[passage, first + ticks - 1]
        inside = self.tokens[passage[:, None], when.clamp(min=0), self.model.memory.sense_of]
        return Window(
            tokens,
            Condition(*(cut(each, starts, ticks) for each in vars(self.now).values())),
            torch.where(when[..., None] > 0, inside, self.old_events[passage]),
            (first[:, None] - when).clamp(min=0).float(),
            self.course["self_state"][passage, first - 1],
            cut(self.course["specialist_state"], starts, ticks),
        )

    def _self_loss(
        self, output: BodyModelOutput, starts: Tensor, random: np.random.Generator
    ) -> Tensor:
        window = torch.arange(len(starts), device=starts.device).repeat(_FORECASTS_A_WINDOW)
        tick = to_device_of(starts, random.integers(1, self.model.window, size=len(window)))
        at = torch.stack([starts[window, 0], starts[window, 1] + tick], 1)
        return self.model.self_state.loss(
            output.self_state[window, tick],
            Condition(*(each[at[:, 0], at[:, 1]] for each in vars(self.now).values())),
            cut(self.course["target"], at, FORECAST_TICKS + 1)[:, 1:],
            cut(self.wear, at, FORECAST_TICKS + 1)[:, STRIDE::STRIDE],
            cut(self.distress, at, FORECAST_TICKS + 1)[:, STRIDE::STRIDE],
            self.wiring.grounded,
        )

    def _outlook_loss(
        self, output: BodyModelOutput, starts: Tensor, random: np.random.Generator
    ) -> Tensor:
        course, ticks, horizon_head = self.course, self.model.window, self.model.horizon_head

        def later(column: Tensor, ahead: int = 0) -> Tensor:
            return cut(column, starts, ticks, ahead).flatten(0, 1)

        angles, parts, target = self.angles, course["parts"], course["target"]
        context = horizon_head.context(output.final.flatten(0, 1))
        now = PlanningState(context, *map(later, (angles, parts, target, course["pose"])))
        targets = torch.stack([later(target, knot) for knot in KNOTS], 1)
        angles_then = later(angles, HORIZON)
        angles, parts = angles.flatten(0, 1), parts.flatten(0, 1)
        some = to_device_of(
            starts, random.integers(len(angles), size=_POSES_A_WINDOW * len(starts))
        )
        return 2 * (
            horizon_head.loss(now, targets, angles_then)
            + horizon_head.map_loss(angles[some], parts[some])
        )
