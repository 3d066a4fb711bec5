"""Gradient steps of the body model on replayed sequences."""

from dataclasses import replace
from functools import partial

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
from uema.agent.body_model.settings import BodyModelSettings
from uema.agent.common.batches import BodySequences, cut, floats
from uema.agent.common.component import Component
from uema.agent.common.devices import to_device_of
from uema.agent.common.lesson import Lesson, Metrics

#: A replayed sequence holds this many windows, a tick apart.
WINDOWS_A_SEQUENCE = 8
_FORECASTS_A_WINDOW, _POSES_A_WINDOW = 3, 16
#: Ticks that are encoded together. Many more would not fit in a CPU's cache.
_AT_ONCE, _AT_ONCE_ON_A_GPU = 96, 4096


def body_sequence_ticks(window: int) -> tuple[int, int]:
    """The lengths of a body sequence's `senses` and of its `trajectory`."""
    return window + WINDOWS_A_SEQUENCE + 1, window + WINDOWS_A_SEQUENCE + FORECAST_TICKS


def encoded(model: BodyModel, senses: dict[str, Tensor]) -> tuple[list[Tensor], Tensor]:
    """Each sense's features, and the tokens, of (sequence, tick, ...) readings."""
    shape, step = senses["pose"].shape[:2], _AT_ONCE if senses["pose"].is_cpu else _AT_ONCE_ON_A_GPU
    flat = {name: sense.reshape(-1, *sense.shape[2:]) for name, sense in senses.items()}
    pieces = [
        model.encoders.features({name: s[at : at + step].float() for name, s in flat.items()})
        for at in range(0, len(flat["pose"]), step)
    ]
    tokens = torch.cat([model.encoders(piece) for piece in pieces]).unflatten(0, shape)
    return [torch.cat(each).unflatten(0, shape) for each in zip(*pieces, strict=True)], tokens


class BodyTraining:
    """loss = prediction of tokens + guard against collapse + the self state's forecast + the
    horizon head's, on windows of `mind.window` ticks."""

    def __init__(
        self,
        model: BodyModel,
        sequences: BodySequences,
        wiring: Wiring,
        settings: BodyModelSettings,
    ) -> None:
        """Encodes the sequences once. Those tokens are the fixed targets of the whole lesson."""
        self.model, self.wiring, self.settings = model, wiring, settings
        trajectory = self.trajectory = floats(sequences.trajectory)
        self.features, self.tokens = encoded(model, sequences.senses)
        ticks = self.tokens.shape[1]
        touch = floats({name: s for name, s in sequences.senses.items() if name == "touch"})
        self.now = condition_of({n: column[:, :ticks] for n, column in trajectory.items()} | touch)
        self.now = replace(self.now, target=self.now.target.contiguous())
        self.angles = trajectory.get("proprioception", trajectory["pose"][..., None])[
            ..., 0
        ].contiguous()
        self.wear, self.executed = wear_of(trajectory), sequences.senses["executed"].float()
        self.distress = torch.stack([trajectory["pain"].amax(-1), trajectory["strain"]], -1)
        first = sequences.trajectory["tick"][:, :1, None]
        #: (sequence, tick, place): each event's tick, counted from the sequence's first.
        self.event_ticks = sequences.trajectory["event_ticks"] - first
        held = encoded(model, sequences.events)[1].flatten(1, 2)
        self.old_events = held * sequences.has_event[..., None]

    def run(self, component: Component, lesson: Lesson) -> tuple[float, float]:
        """The sum of the losses, and their number."""
        self.model.heads.update_statistics(self.tokens.diff(dim=1))
        self.model.self_state.update_statistics(self.wear[:, FORECAST_TICKS] - self.wear[:, 0])
        # The stream keeps its name, since the name decides the numbers.
        random, mind = lesson.random("body practice"), lesson.settings.mind
        batches = (self._draw(mind.token_batch, random) for _ in range(mind.token_updates))
        return component.fit(
            partial(self._loss, random=random), batches, lesson, self.settings.pace
        )

    def _draw(self, batch: int, random: np.random.Generator) -> Tensor:
        """(window, 2): each window's sequence and first tick."""
        sequences = random.choice(len(self.tokens), batch, replace=batch > len(self.tokens))
        starts = np.column_stack([sequences, 1 + random.integers(WINDOWS_A_SEQUENCE, size=batch)])
        return to_device_of(self.tokens, starts)

    def _loss(self, starts: Tensor, random: np.random.Generator) -> Tensor:
        model, ticks = self.model, self.model.window
        features = [cut(each, starts, ticks).flatten(0, 1) for each in self.features]
        tokens = model.encoders(features)
        window = self._window(tokens.unflatten(0, (-1, ticks)), starts)
        output, motor = model(window, self.wiring), cut(self.trajectory["motor"], starts, ticks)
        change = cut(self.tokens, starts, ticks + 1).diff(dim=1)
        # Zero in value: it lets the error pull each token toward what its successor will be.
        change = change - self.settings.shaping * (window.tokens - window.tokens.detach())
        # A window's first tick has no past to tell how the body is moving. Its error is noise.
        given = (output.final, output.trends, motor, cut(self.executed, starts, ticks))
        loss = model.heads.loss(model.heads(*(each[:, 1:] for each in given)), change[:, 1:])
        # What memory adds to every token alike is no memory.
        constant: Tensor = output.recalled.mean((0, 1))
        loss = loss + constant.square().mean()
        loss = loss + self.settings.guard * model.encoders.guard(tokens, features)
        loss = loss + self._self_loss(output, starts, random)
        if "proprioception" in self.trajectory:
            loss = loss + self._horizon_loss(output, starts, random)
        return loss

    def _window(self, tokens: Tensor, starts: Tensor) -> Window:
        (sequence, first), ticks = starts.T, self.model.window
        when = self.event_ticks[sequence, first + ticks - 1]
        inside = self.tokens[sequence[:, None], when.clamp(min=0), self.model.memory.sense_of]
        return Window(
            tokens,
            Condition(*(cut(each, starts, ticks) for each in vars(self.now).values())),
            torch.where(when[..., None] > 0, inside, self.old_events[sequence]),
            (first[:, None] - when).clamp(min=0).float(),
            self.trajectory["self_state"][sequence, first - 1],
            cut(self.trajectory["specialist_state"], starts, ticks),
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
            cut(self.trajectory["target"], at, FORECAST_TICKS + 1)[:, 1:],
            cut(self.wear, at, FORECAST_TICKS, STRIDE, STRIDE),
            cut(self.distress, at, FORECAST_TICKS, STRIDE, STRIDE),
            self.wiring.grounded,
        )

    def _horizon_loss(
        self, output: BodyModelOutput, starts: Tensor, random: np.random.Generator
    ) -> Tensor:
        trajectory, ticks, horizon_head = (
            self.trajectory,
            self.model.window,
            self.model.horizon_head,
        )

        def later(column: Tensor, ahead: int = 0) -> Tensor:
            return cut(column, starts, ticks, ahead).flatten(0, 1)

        angles, parts, target = self.angles, trajectory["parts"], trajectory["target"]
        context = horizon_head.context(output.final.flatten(0, 1))
        now = PlanningState(context, *map(later, (angles, parts, target, trajectory["pose"])))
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


def train(model: BodyModel, component: Component, lesson: Lesson) -> Metrics:
    """The body model's lesson. The component holds its optimiser and its settings."""
    fresh, settings = lesson.fresh, lesson.settings
    # The acting mind's own errors. On the first tick its encoders had just been replaced.
    errors, changes = (fresh[name][1:].nansum(0) for name in ("token_error", "token_change"))
    metrics = {
        f"tokens.vs_copy.{sense}": (float(error), float(change))
        for sense, error, change in zip(model.senses, errors, changes, strict=True)
    }
    if (settled := fresh["settled"] > 0).any():
        read = [name for each in model.encoders.by_sense.values() for name in each.columns]
        model.encoders.update_statistics({name: fresh[name][settled] for name in read})
    if sequences := lesson.body_sequences:
        model.arithmetic, wiring = (
            lesson.device.arithmetic,
            Wiring.of(settings, settings.lesions),
        )
        with lesson.device.hosting(component.optimiser):
            training = BodyTraining(model, sequences, wiring, component.settings)
            metrics["learning.body_loss"] = training.run(component, lesson)
    return metrics
