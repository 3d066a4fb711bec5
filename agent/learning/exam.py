"""Scores what is known on the fresh ticks, before anything is trained on them. It needs no Truth.

A mark is a pair of sums, so that the ratio over many lessons weighs every tick alike.
"""

import torch
from torch import Tensor

from uema.agent.coherence.valence import HORIZON, outcomes
from uema.agent.knowledge import Knowledge, Stage
from uema.agent.learning.lesson import cut, pursues_goals, window_starts
from uema.agent.slots.colour_mixture import PLACE, SIZE
from uema.agent.slots.perception import perceive
from uema.agent.slots.pixel_tokens import mean_of
from uema.agent.world_model.causal_dynamics import LEAD_IN
from uema.agent.world_model.scoring import DYNAMICS_TICKS, IMAGINATION_TICKS, Windows

Metrics = dict[str, tuple[float, float]]

#: A slot that moves farther than this in one tick, a quarter of the view, has changed its object.
JUMP = 0.5
#: Samples that the MI critic needs before its estimates count.
LEAST_SAMPLES = 300
_SHUT_TICKS = 4
_WORST_COLOUR_ERROR = 1.0


def examine(knowledge: Knowledge, fresh: dict[str, Tensor], stage: Stage) -> Metrics:
    """Mark the fresh ticks, and so tune the labels, T's calibration and trust in memory."""
    marks = _slots(knowledge, fresh) | _tokens(knowledge, fresh)
    if stage >= Stage.CONTINGENCY and shows_the_self(knowledge, fresh, stage):
        marks |= _contingency(knowledge, fresh)
    if stage >= Stage.DYNAMICS:
        marks |= _dynamics(knowledge, fresh) | _gate(fresh) | _valence(fresh)
    if stage >= Stage.IMAGINATION:
        marks |= _imagination(knowledge, fresh)
    return marks


def shows_the_self(knowledge: Knowledge, fresh: dict[str, Tensor], stage: Stage) -> bool:
    """Whether the MI critic can judge by these ticks: they were babbled, in the usual posture."""
    is_askew = stage >= Stage.COHERENCE and knowledge.poise.is_askew(fresh["pose"])
    return not (is_askew or pursues_goals(fresh))


def token_marks(knowledge: Knowledge, fresh: dict[str, Tensor]) -> Metrics:
    """The acting mind's own errors. On the first tick its encoders had just been replaced."""
    errors, changes = (fresh[name][1:].nansum(0) for name in ("token_error", "token_change"))
    return {
        f"tokens.vs_copy.{sense}": (float(error), float(change))
        for sense, error, change in zip(knowledge.body.senses, errors, changes, strict=True)
    }


def _windows(fresh: dict[str, Tensor], ticks: int, stride: int, *columns: str) -> list[Tensor]:
    starts = window_starts(fresh["settled"][None], ticks)[::stride]
    return [cut(fresh[column][None], starts, ticks) for column in columns]


def _slots(knowledge: Knowledge, fresh: dict[str, Tensor]) -> Metrics:
    (pairs,) = _windows(fresh, 2, 1, "slots")
    if not len(pairs) or not knowledge.plan.eyes:
        return {}
    visible = (pairs[..., SIZE] > 0.05).all(1)
    steady = (pairs[:, 1, :, PLACE] - pairs[:, 0, :, PLACE]).norm(dim=-1) < JUMP
    frames = {name: column[fresh["settled"] > 0][::8] for name, column in fresh.items()}
    tracks = knowledge.attention.at_home(len(frames["settled"]))
    for _ in range(2):
        _, glance, tokens = perceive(knowledge, frames, tracks)
        tracks = glance.tracks
    # Each pixel is drawn in the nearest colour of the slot that won it.
    palette = knowledge.attention
    colours = torch.where(palette.palette_share[..., None] > 0.01, mean_of(palette.palette), 1e3)
    error = (colours[glance.mask] - glance.colour[:, :, None]).square().sum(-1).amin(-1)
    error = error.clamp(max=_WORST_COLOUR_ERROR) * tokens.seeing
    return {
        "slots.reconstruction": (float(error.sum()), float(tokens.seeing.sum())),
        "slots.unexplained": (float(glance.unexplained.sum()), float(tokens.seeing.sum())),
        "slots.identity": (float((steady & visible).sum()), float(visible.sum())),
    }


def _tokens(knowledge: Knowledge, fresh: dict[str, Tensor]) -> Metrics:
    """The share of the other senses' variance that their encoders lose."""
    readings = knowledge.body_tokens.flatten(fresh)[fresh["settled"] > 0]
    centred = readings - readings.mean(0)
    total, kept = centred.square().sum(), (centred @ knowledge.body_tokens.weight).square().sum()
    return {"slots.felt_reconstruction": (float(total - kept), float(total))}


def _contingency(knowledge: Knowledge, fresh: dict[str, Tensor]) -> Metrics:
    settled, labels = fresh["settled"] > 0, knowledge.labels
    if settled.float().mean() < 0.8 or knowledge.information.moments.count < LEAST_SAMPLES:
        return {}
    efference, slots = fresh["efference"][settled], fresh["slots"][settled]
    before, was_self = labels.information.clone(), labels.is_self.clone()
    nats, null = (knowledge.nats(efference, slots, shift) for shift in (0, len(slots) // 2))
    labels.update(nats, knowledge.slow_features.roughness)
    unsettled = not labels.has_evidence or not torch.equal(labels.is_self, was_self)
    ranked = knowledge.attention.active | (torch.arange(len(nats)) == 0)
    now, before = labels.information[ranked].clamp(min=0), before[ranked].clamp(min=0)
    # Slots that are nearly level may swap places without unsettling the ranking.
    swapped = (now[:, None] - now > 0.03) & (before[:, None] <= before)
    return {
        "self.information_seen": (float(labels.information[1:].max()), 1),
        "self.over_null": (float((nats - null.clamp(min=0))[ranked][now.argmax()]), 1),
        "self.ranking_stability": (float(not swapped.any()), 1),
        "self.unsettled": (float(unsettled), 1),
    }


def _dynamics(knowledge: Knowledge, fresh: dict[str, Tensor]) -> Metrics:
    windows = Windows(*_windows(fresh, LEAD_IN + 1 + DYNAMICS_TICKS, 1, "slots", "efference"))
    if len(windows.slots) < 10:
        return {}
    error = windows.errors(windows.rollout(knowledge, 0.0))[:, -1].sum()
    pursuing = pursues_goals(fresh)
    inside, counted = windows.coverage(knowledge, pursuing)
    shortfall = (0.9 * counted - inside) / (counted + 50)
    calibration = knowledge.dynamics.calibration[int(pursuing)]
    calibration.mul_(shortfall.clamp(-0.1, 0.1).exp()).clamp_(0.3, 3)
    return {
        "dynamics.vs_copy": (float(error), float(windows.copy_errors()[:, -1].sum())),
        "dynamics.coverage": (float(inside.sum()), float(counted.sum())),
    }


def _gate(fresh: dict[str, Tensor]) -> Metrics:
    """How fast the body really moves after the gate has been shut, and after it has been open."""
    gates, poses = _windows(fresh, _SHUT_TICKS + 1, 1, "gate", "pose")
    speed = (poses[:, -1] - poses[:, -2]).abs().mean(1)
    shut, open_ = (gates[:, :-1] > 0.9).all(1), (gates[:, :-1] < 0.1).all(1)
    if not open_.any():
        return {}
    return {"gate.stillness": (float(speed[shut].sum()), float(shut.sum() * speed[open_].mean()))}


def _valence(fresh: dict[str, Tensor]) -> Metrics:
    valence, rewards = _windows(fresh, HORIZON + 1, 1, "valence", "reward")
    felt = valence[:, 0].isfinite()
    if felt.sum() < 10:
        return {}
    outcome = outcomes(rewards[felt])[:, 0]
    return {"valence.error": (float((outcome - valence[felt, 0]).square().sum()), len(outcome))}


def _imagination(knowledge: Knowledge, fresh: dict[str, Tensor]) -> Metrics:
    windows = Windows(*_windows(fresh, LEAD_IN + 1 + IMAGINATION_TICKS, 8, "slots", "efference"))
    if not len(windows.slots) or not len(knowledge.memory):
        return {}
    mixing = float(fresh["lambda"].nanmean().nan_to_num(1.0))
    bare, completion = windows.rollout(knowledge, 0.0), knowledge.completion
    suggestion = completion.suggestion(knowledge.memory, bare)
    error = windows.errors(bare + mixing * completion.trust() * suggestion).sum()
    completion.update(suggestion, windows.slots[:, LEAD_IN + 1 :] - bare)
    usual = windows.errors(knowledge.memory.mean.view_as(windows.start[0]))
    baseline = windows.copy_errors().sum((0, 2, 3)).minimum(usual.sum((0, 2, 3))).sum()
    return {"imagination.vs_baseline": (float(error), float(baseline))}
