"""Mastery: error that has levelled off, well below that of guessing, in a domain that is in use."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.horizon_head import HORIZON, KNOTS, HorizonHead, PlanningState
from uema.agent.common.batches import window_starts
from uema.agent.common.readings import Array
from uema.specialists.settings import SpecialistSettings

#: A domain is in use when its joints move this much in HORIZON ticks: the root mean square, in
#: half ranges. Babbling moves them about four times as much.
IN_USE = 0.04
#: The share of lessons that must have used it, and how far its error may still change, as a
#: share of the most that is mastery.
USED_SHARE, LEVELLED = 0.8, 0.1
#: Lessons that a record holds: twice the longest patience.
_KEPT = 100
#: The share of the margin that a rise needs if it lasts for that long.
_LASTING = 0.2


@dataclass(frozen=True)
class Trial:
    """Moments of fresh experience, and where the joints were HORIZON ticks later."""

    ticks: Tensor
    targets: Tensor
    before: Tensor
    after: Tensor

    @staticmethod
    def of(fresh: dict[str, Tensor]) -> "Trial | None":
        """None if there is too little waking experience to judge by."""
        ticks = window_starts(fresh["settled"][None], HORIZON + 1)[:, 1]
        if len(ticks) < len(fresh["settled"]) // 4:
            return None
        targets = torch.stack([fresh["target"][ticks + knot] for knot in KNOTS], 1)
        angles = fresh["proprioception"][..., 0]
        return Trial(ticks, targets, angles[ticks], angles[ticks + HORIZON])

    def errors(self, horizon_head: HorizonHead, now: PlanningState) -> Array:
        """(3, joint) squared errors: the model's, of "nothing changes", and of the joint's mean.

        Noise is best guessed by its mean, which has half the error of "nothing changes".
        """
        guesses = (horizon_head.angles(now, self.targets), self.before, self.after.mean(0))
        return torch.stack([(guess - self.after).square().mean(0) for guess in guesses]).numpy()


def empty_record(joints: int) -> Array:
    """(lesson, 3, joint) errors, oldest first. NaN until filled."""
    return np.full((_KEPT, 3, joints), np.nan, np.float32)


def with_errors(record: Array, errors: Array) -> Array:
    return np.concatenate([record[1:], errors[None]])


def in_use(errors: Array) -> Array:
    return np.asarray(errors[..., 1, :].mean(-1) > IN_USE**2)


def relative_error(errors: Array) -> float:
    """Of (lesson, 3, joint) errors: the error over that of the better guess, in the median lesson.

    A limb that is jammed for a moment has many times its usual error, and would decide a mean.
    """
    sums = errors[in_use(errors)].sum(2)
    return float(np.median(sums[:, 0] / (sums[:, 1:].min(1) + 1e-9)))


def evidence_of_mastery(record: Array, patience: int, most: float) -> dict[str, float] | None:
    """The figures that show it, from the record of a domain's joints. None if they do not."""
    errors = record[-2 * patience :]
    if np.isnan(errors).any() or (used := float(in_use(errors).mean())) < USED_SHARE:
        return None
    earlier, error = (relative_error(half) for half in np.split(errors, 2))
    if error > most or abs(earlier - error) > LEVELLED * most:
        return None
    figures = {"error": error, "earlier_error": earlier, "share_of_lessons_in_use": used}
    return {name: round(value, 4) for name, value in figures.items()} | {"lessons": len(errors)}


def evidence_of_loss(
    record: Array, mastered_error: float, confidence: float, settings: SpecialistSettings
) -> dict[str, float] | None:
    """The figures that show that a master's error has risen, or its parent has overtaken it.

    A posture can multiply a small error for minutes. So a rise counts only if it is large, or has
    lasted through a whole record.
    """
    risen, error = settings.risen * mastered_error, relative_error(record[-settings.patience :])
    has_risen = error > risen + settings.margin
    is_overtaken = error > settings.margin and confidence < 1 / (1 + settings.overtaken)
    is_full = not np.isnan(record).any()
    has_lasted = is_full and min(error, relative_error(record)) > risen + _LASTING * settings.margin
    if not (has_risen or is_overtaken or has_lasted):
        return None
    return {"error": error, "mastered_error": mastered_error}
