"""What a linear read-out finds in one tick's tokens, from trained and from untrained encoders."""

import numpy as np
import torch
from scipy.stats import mannwhitneyu
from torch import Tensor

from uema.agent.body_model.model import BodyModel
from uema.agent.common.readings import Array
from uema.lifecycle.assessment.episode import Episode, Figures
from uema.lifecycle.assessment.tokens import tokens_of

_RIDGES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
#: Ticks of each answer that a yes-or-no label needs, both in fitting and in scoring.
_LEAST_TICKS = 10


def probes(model: BodyModel, newborn: BodyModel, episode: Episode, resisted: Episode) -> Figures:
    """The untrained encoders are given the trained ones' standardisation of their inputs."""
    newborn.encoders.load_state_dict(dict(model.encoders.named_buffers()), strict=False)
    figures: Figures = {}
    for suffix, encoders in (("", model), ("_untrained", newborn)):
        free, held = tokens_of(encoders, episode), tokens_of(encoders, resisted)
        figures |= {
            f"tokens.probe.hand_position{suffix}": explained(free, episode.hands),
            f"tokens.probe.head_tilt{suffix}": explained(free, episode.upward),
            f"tokens.probe.contact{suffix}": told_apart(free, episode.contact),
            f"tokens.probe.resistance{suffix}": told_apart(held, resisted.limb_held),
        }
    return figures


def auc(yes: Array, no: Array) -> float | None:
    if not len(yes) or not len(no):
        return None
    return float(mannwhitneyu(yes, no).statistic / (len(yes) * len(no)))


def explained(tokens: Tensor, truth: Array) -> float | None:
    """R squared, over all coordinates together."""
    if not truth.size:
        return None
    labels = torch.tensor(truth).flatten(1).double()
    found = _read_out(tokens, labels)
    labels = labels[-len(found) :]
    return float(1 - (found - labels).square().sum() / (labels - labels.mean(0)).square().sum())


def told_apart(tokens: Tensor, truth: Array) -> float | None:
    """The mean AUC over the columns of `truth` that have both answers."""
    scores, answers = [], _read_out(tokens, torch.tensor(truth).double(), apart=True).numpy()
    for labels, found in zip(truth.T, answers.T, strict=True):
        fitted, scored = np.split(labels, [len(labels) - len(found)])
        if min(min(part.sum(), (~part).sum()) for part in (fitted, scored)) >= _LEAST_TICKS:
            scores.append(auc(found[scored], found[~scored]) or 0.0)
    return float(np.mean(scores)) if scores else None


def _read_out(tokens: Tensor, labels: Tensor, apart: bool = False) -> Tensor:
    """Ridge regression's answers for the last third, from the rest. The ridge is picked there, for
    all (tick, label) labels together or for each `apart`."""
    inputs, half, known = tokens.flatten(1).double(), len(tokens) // 2, 2 * len(tokens) // 3
    inputs = (inputs - inputs[:known].mean(0)) / (inputs[:known].std(0) + 1e-6)

    def fits(stop: int, asked: slice) -> Tensor:
        """(ridge, tick, label). One decomposition serves every ridge."""
        centred, usual = inputs - inputs[:stop].mean(0), labels[:stop].mean(0)
        sizes, axes = torch.linalg.eigh(centred[:stop].T @ centred[:stop])
        shared = axes.T @ (centred[:stop].T @ (labels[:stop] - usual))
        shrunk = shared / (sizes + stop * torch.tensor(_RIDGES)[:, None].double())[..., None]
        answers: Tensor = centred[asked] @ axes @ shrunk + usual
        return answers

    errors = (fits(half, slice(half, known)) - labels[half:known]).square().sum(1, keepdim=True)
    best = (errors if apart else errors.sum(2, keepdim=True)).argmin(0, keepdim=True)
    return fits(known, slice(known, None)).take_along_dim(best, 0)[0]
