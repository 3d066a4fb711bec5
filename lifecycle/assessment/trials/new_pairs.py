"""Imagination of toys in motions that they never had. The body lies still, or the gaze's effect,
which is the same for all of them, would be most of what there is to predict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.body.survey import FIRST_TOY
from uema.agent.common.batches import LEAD_IN, TRAINED_TICKS, SlotWindows
from uema.agent.common.component import Context
from uema.agent.common.layers import seeded
from uema.agent.common.optimiser import Optimiser
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.slot_layout import POSITION
from uema.agent.settings import MindSettings
from uema.agent.toy_settings import Toy
from uema.agent.world_model.causal_dynamics import CausalDynamics
from uema.agent.world_model.scoring import IMAGINATION_TICKS, Windows
from uema.lifecycle.assessment.episode import Figures, record
from uema.lifecycle.assessment.subject import Subject, sliding

#: Each is a drift's travel in metres, and its period in seconds. Its direction tells which it is.
MOTIONS = (
    ((0, 0.03, 0), 2.7),
    ((0.03, 0, 0), 2.3),
    ((0.02, 0.02, 0), 1.7),
    ((0.02, -0.02, 0), 1.9),
)
_TICKS_AN_UPDATE, _BATCH, _LEARNING_RATE = 6, 32, 3e-3


def composition(subject: Subject) -> Figures:
    """Every toy drifts as the one that the life knows to drift does."""
    toys, slots = _toys(subject)
    known = [toy for toy in toys if toy.motion == "drifting"]
    if not known or len(known) == len(toys):
        return {}
    episode = _watched(subject, toys, [(known[0].travel, known[0].drift_seconds)] * len(toys))
    windows = subject.windows(*episode, IMAGINATION_TICKS, 3)
    rollout = subject.rollout(windows, subject.mixing)
    scores = composed(
        *(
            each[..., slots, : subject.components.layout.seen]
            for each in (windows.slots, rollout, subject.percept.slots)
        )
    )
    is_new = torch.tensor([toy not in known for toy in toys])
    return {
        f"trial:composition.{name}{suffix}": float(values[which].mean())
        for name, values in scores.items()
        for suffix, which in (("", is_new), ("_familiar", ~is_new))
    }


def composed(lived: Tensor, rollout: Tensor, real: Tensor) -> dict[str, Tensor]:
    """By toy, from (window, tick, toy, feature) windows and their rollouts. The probe of identity
    is fitted on `real`, (tick, toy, feature)."""
    toys, inputs = real.shape[1], nn.functional.pad(real, (0, 1), value=1.0)
    inputs, labels = inputs.flatten(0, 1), torch.eye(toys).repeat(len(real), 1)
    ridge = 1e-3 * len(inputs) * torch.eye(inputs.shape[1])
    weights = torch.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ labels)
    named = (rollout @ weights[:-1] + weights[-1]).argmax(-1)
    keeps = (named == torch.arange(toys)).all(1)
    error, copy, velocity = _errors(lived, rollout)
    return {
        "both": (keeps & (error < copy) & (error < velocity)).float().mean(0),
        "identity": keeps.float().mean(0),
        "vs_copy": error.sum(0) / copy.sum(0),
        "vs_velocity": error.sum(0) / velocity.sum(0),
    }


def factoring(subject: Subject) -> Figures:
    """Rooms in which the toys take the motions in turn. New learners see all but one, or all."""
    toys, slots = _toys(subject)
    if len(toys) != len(MOTIONS):
        return {}
    turns = [(subject.config.seed + turn) % len(toys) for turn in range(len(toys))]
    rooms = [MOTIONS[turn:] + MOTIONS[:turn] for turn in turns]
    episodes = [
        _watched(subject, toys, room)[0][:, slots, : subject.components.layout.seen]
        for room in rooms
    ]
    errors = learners_errors(
        episodes, subject.components.context, subject.ticks // _TICKS_AN_UPDATE, subject.streams
    )
    return {f"trial:factoring.{name}": error for name, error in errors.items()}


def learners_errors(
    episodes: list[Tensor], like: Context, updates: int, streams: RandomStreams
) -> Figures:
    """Against copying, on the end of the first (tick, toy, seen feature) sequence. All get as many
    ticks."""
    width = like.settings.mind.width
    # T's slots have a felt part. One that is zero takes no part.
    episodes = [nn.functional.pad(episode, (0, 1)) for episode in episodes]
    (toys, features), known = episodes[0].shape[1:], 2 * len(episodes[0]) // 3
    others = [episode[:known] for episode in episodes[1:]]
    every = [episode[: known * len(others) // len(episodes)] for episode in episodes]
    tested, errors = sliding(episodes[0][known:], IMAGINATION_TICKS, 2), {}
    with seeded(streams, "new learners"):
        size = _size(_learner(like, toys, features, width))
        equal = min(
            range(8, 2 * width),
            key=lambda w: abs(_size(_learner(like, 1, toys * features, w)) - size),
        )
        learners = {
            "by_slot": (_learner(like, toys, features, width), others),
            "unfactored": (_learner(like, 1, toys * features, equal), others),
            "every_pair": (_learner(like, toys, features, width), every),
        }
    for name, (learner, seen) in learners.items():
        windows = torch.cat([sliding(episode, TRAINED_TICKS, 1) for episode in seen])
        rollout = _trained_rollout(learner, windows, tested, updates, streams.stream("new pairs"))
        error, copy, _ = _errors(tested, rollout)
        errors[name] = float(error.sum() / copy.sum())
    return dict(errors)


def _learner(like: Context, slots: int, features: int, width: int) -> CausalDynamics:
    """The built-in T, for slots of that many features and a body that lies still."""
    layout = replace(like.layout, slots=slots, felt=("",) * (features - like.layout.seen))
    settings = like.settings.model_copy(update={"mind": MindSettings(width=width)})
    learner = CausalDynamics(
        Context("causal", settings, like.plan, layout, torch.ones(3, dtype=torch.bool))
    )
    # Only the unfactored one would have this shortcut, for all toys but the first.
    learner.felt_decay.requires_grad_(False)
    return learner


def _size(learner: nn.Module) -> int:
    return sum(weight.numel() for weight in learner.parameters())


def _trained_rollout(
    learner: CausalDynamics,
    trained: Tensor,
    tested: Tensor,
    updates: int,
    random: np.random.Generator,
) -> Tensor:
    slots, optimiser = learner.calibration.shape[1], Optimiser([learner])
    trained, given = (each.reshape(*each.shape[:2], slots, -1) for each in (trained, tested))
    world, still = torch.zeros(slots, dtype=torch.bool), torch.zeros(1, tested.shape[1], 3)
    batches = (
        SlotWindows(trained[random.integers(len(trained), size=_BATCH)], still, world)
        for _ in range(updates)
    )
    optimiser.descend(partial(learner.loss, precision=torch.ones(slots)), batches, _LEARNING_RATE)
    rollout = learner.open_loop(Windows(given, still, learner.layout), world)
    return rollout.reshape(*rollout.shape[:2], *tested.shape[2:])


def _toys(subject: Subject) -> tuple[list[Toy], list[int]]:
    """Those that have a slot, and their slots."""
    if subject.organism.model:
        return [], []
    toys, found = subject.config.scene.all_toys, subject.toy_slots.items()
    pairs = [
        (toys[thing - FIRST_TOY], slot) for thing, slot in found if thing - FIRST_TOY < len(toys)
    ]
    return [toy for toy, _ in pairs], [slot for _, slot in pairs]


def _watched(
    subject: Subject, toys: list[Toy], motions: Sequence[tuple[Sequence[float], float]]
) -> tuple[Tensor, Tensor]:
    """The slots and the efference while the toys drift so."""
    usual = {name: Toy.model_fields[name].default for name in ("swing_seconds", "damping")}
    drifting = tuple(
        toy.model_copy(
            update=usual | {"motion": "drifting", "travel": way, "drift_seconds": period}
        )
        for toy, (way, period) in zip(toys, motions, strict=True)
    )
    scene = subject.config.scene.model_copy(update={"toys": drifting})
    world = subject.organism.fresh_world(subject.config.model_copy(update={"scene": scene}))
    ticks = max(subject.ticks // 6, 4 * IMAGINATION_TICKS)
    episode = record(world, subject.config.seed, ticks, subject.lesions, boldness=0.0)
    return subject.watch(episode).slots, episode.efference


def _errors(lived: Tensor, rollout: Tensor) -> tuple[Tensor, ...]:
    """(window, toy) squared errors of place: the rollout's, copying's and constant velocity's."""
    places = lived[..., POSITION]
    start, ahead = places[:, LEAD_IN, None], torch.arange(1, rollout.shape[1] + 1)[:, None, None]
    velocity = (start - places[:, :1]) / LEAD_IN
    guesses = (rollout[..., POSITION], start, start + ahead * velocity)
    return tuple((guess - places[:, LEAD_IN + 1 :]).square().sum((1, 3)) for guess in guesses)
