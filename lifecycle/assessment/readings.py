"""Errors on readings, which mean the same at every age and in every branch."""

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.horizon_head import PlanningState
from uema.agent.common.batches import LEAD_IN, as_tensors
from uema.agent.common.slot_layout import SIZE
from uema.agent.world_model.scoring import DYNAMICS_TICKS
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.read_outs import explained
from uema.lifecycle.assessment.subject import Subject
from uema.specialists.mastery import Trial

#: Cells a side of the picture that the forward model is asked for.
_CELLS = 8


def errors_on_readings(subject: Subject) -> Figures:
    errors = {"eye": _eye(subject), "things": _things(subject), "joints": _joints(subject)}
    known = [error for error in errors.values() if error]
    figures = {f"readings.{name}": error for name, error in errors.items()}
    return figures | {"readings.error": float(np.exp(np.log(known).mean())) if known else None}


def _eye(subject: Subject) -> float | None:
    """The share of the next picture's variance that the predicted token does not hold."""
    model, followed, episode = (
        subject.components.body_model.network,
        subject.followed,
        subject.episode,
    )
    if "vision" not in model.senses:
        return None
    foreseen = followed.tokens + model.heads(
        followed.final, followed.trends, episode.motor, episode.executed
    )
    pictures = torch.tensor(episode.senses["eye_left"][1:]).float().movedim(-1, 1)
    coarse = torch.nn.functional.adaptive_avg_pool2d(pictures, _CELLS).numpy()
    return 1 - (explained(foreseen[:-1, model.senses.index("vision")], coarse) or 0.0)


def _things(subject: Subject) -> float | None:
    """Where T has each thing four ticks on, against the middle of its true pixels."""
    if (masks := subject.episode.true_masks) is None:
        return None
    foreseen = subject.rollout(subject.fresh_windows(DYNAMICS_TICKS, 1))[:, -1]
    steps = (torch.arange(masks.shape[-1]) + 0.5) * 2 / masks.shape[-1] - 1
    grid = torch.stack(torch.meshgrid(steps, -steps, indexing="xy"), -1).flatten(0, 1)
    ratios = []
    for thing, slots in subject.matching.slots.items():
        pixels = torch.tensor(masks == thing).flatten(1).float()
        middle = pixels @ grid / pixels.sum(1, keepdim=True)
        before, after = middle[LEAD_IN:-DYNAMICS_TICKS], middle[LEAD_IN + DYNAMICS_TICKS :]
        guess = _middle(foreseen[:, slots]) if slots else after.nanmean(0)
        error, copy = ((each - after).square().sum(1) for each in (guess, before))
        if (seen := copy.isfinite()).any() and copy[seen].sum() > 0:
            ratios.append(float(error[seen].sum() / copy[seen].sum()))
    return float(np.mean(ratios)) if ratios else None


def _middle(slots: Tensor) -> Tensor:
    area = slots[..., SIZE, None].clamp(min=1e-3).square()
    return (area * slots[..., :2]).sum(1) / area.sum(1)


def _joints(subject: Subject) -> float | None:
    """The root mind's far head, eight ticks on."""
    if "proprioception" not in subject.episode.senses:
        return None
    felt = as_tensors(
        {n: subject.episode.senses[n] for n in ("proprioception", "parts", "target", "pose")}
    )
    trial = Trial.of(felt | {"settled": torch.ones(subject.ticks)})
    assert trial, "an episode is unbroken"
    horizon_head, at = subject.components.body_model.network.horizon_head, trial.ticks
    context = horizon_head.context(subject.followed.final[at])
    now = PlanningState(
        context, trial.before, felt["parts"][at], felt["target"][at], felt["pose"][at]
    )
    error, copy, _ = trial.errors(horizon_head, now).sum(1)
    return float(error / copy) if copy else None
