"""From one effect for each life to an interval and a verdict. docs/experiments.md has the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

#: Each wrong verdict can come from one tail only. Half of the 5% is left for skewed effects.
CONFIDENCE = 0.95
#: A verdict needs this many lives, and this share of those that were raised for it.
LEAST_LIVES, LEAST_SHARE = 3, 2 / 3

Verdict = Literal["supported", "falsified", "inconclusive"]


@dataclass(frozen=True)
class Estimate:
    """The mean of the lives that have a value, with its t interval. None without enough of them."""

    effect: float | None
    interval: tuple[float, float] | None
    spread: float | None
    lives: int


def estimate(effects: Sequence[float]) -> Estimate:
    known = np.array([effect for effect in effects if math.isfinite(effect)])
    if len(known) < 2:
        return Estimate(float(known[0]) if len(known) else None, None, None, len(known))
    mean, spread = float(known.mean()), float(known.std(ddof=1))
    margin = _critical(len(known)) * spread / math.sqrt(len(known))
    return Estimate(mean, (mean - margin, mean + margin), spread, len(known))


def verdict(effects: Sequence[float], smallest: float) -> Verdict:
    """On the claim that the effect is positive and not under `smallest`. NaN is a lost life."""
    found = estimate(effects)
    if not found.interval or found.lives < max(LEAST_LIVES, LEAST_SHARE * len(effects)):
        return "inconclusive"
    low, high = found.interval
    return "falsified" if high < smallest else "supported" if low > 0 else "inconclusive"


def power(distance: float, lives: int) -> float:
    """The chance that the interval excludes a value `distance` spreads from the true effect."""
    # SciPy overflows far beyond the point at which the chance is 1.
    shift = min(distance * math.sqrt(lives), 30.0)
    return float(stats.nct.sf(_critical(lives), lives - 1, shift))


def _critical(lives: int) -> float:
    return float(stats.t.ppf((1 + CONFIDENCE) / 2, lives - 1))
