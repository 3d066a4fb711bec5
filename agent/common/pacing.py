"""Spends a learner's updates where its error on fresh ticks is changing."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

import numpy as np

from uema.agent.common.readings import Arrays
from uema.agent.common.saved_state import under, within
from uema.agent.common.settings import PacingSettings

Item = TypeVar("Item")

#: Lessons that the latest, the recent and the usual error are running means over.
_SPANS = np.array([3, 10, 40])
#: No error counts as less than this, so that it has a logarithm.
_LEAST_ERROR = 1e-12


class Pacing:
    """The share of its updates that a learner makes. All of it is counted in lessons.

    Errors are averaged as logarithms. progress = usual - recent, in the mean over the errors, and
    the share moves toward max(progress / full_progress, least). It is 1 as soon as any error's
    latest - usual exceeds log(risen) and `deviations` standard deviations of that error.
    """

    def __init__(self) -> None:
        #: The share, and the lessons for which it stays at 1.
        self._share, self._held = 1.0, 0
        #: By name: the lessons seen, the variance, and the three means.
        self._errors: Arrays = {}

    def observe(self, errors: Mapping[str, tuple[float, float]], settings: PacingSettings) -> None:
        """Take in one lesson's errors, each as a sum and what it is to be divided by."""
        progress, has_risen = [], False
        for name, (total, count) in errors.items():
            if not (count > 0 and math.isfinite(total / count)):
                continue
            error = math.log(max(total / count, _LEAST_ERROR))
            lessons, variance, *means = self._errors.get(name, (0, 0, error, error, error))
            rates = 1 / np.minimum(_SPANS, lessons + 1)
            latest, recent, usual = means + rates * (error - np.array(means))
            noise = settings.deviations * math.sqrt(variance)
            has_risen |= latest - usual > max(math.log(settings.risen), noise)
            variance += rates[-1] * ((error - recent) ** 2 - variance)
            self._errors[name] = np.array([lessons + 1, variance, latest, recent, usual])
            progress.append(usual - recent)
        if not progress:
            return
        wanted = np.clip(np.mean(progress) / settings.full_progress, settings.least, 1)
        if has_risen or self._held:
            self._share, self._held = 1.0, max(self._held - 1, 0)
        else:
            self._share += float(wanted - self._share) / _SPANS[1]

    def wake(self, settings: PacingSettings) -> None:
        """There is something new to learn, however little it adds to the errors."""
        self._share, self._held = 1.0, settings.patience

    def share(self, settings: PacingSettings) -> float:
        return max(float(self._share), settings.least)

    def thinned(self, batches: Iterable[Item], settings: PacingSettings) -> Iterator[Item]:
        """That share of them, evenly spread. The first is always among them."""
        share, taken = self.share(settings), 0
        for number, batch in enumerate(batches):
            if taken <= max(share * (number + 1) - 0.5, 0):
                taken += 1
                yield batch

    def state(self) -> Arrays:
        """Empty until it has seen an error."""
        if not self._errors:
            return {}
        own = {"share": np.array(self._share), "held": np.array(self._held)}
        return own | under("errors", {name: each.copy() for name, each in self._errors.items()})

    def restore(self, state: Arrays) -> None:
        self._share, self._held = float(state.get("share", 1)), int(state.get("held", 0))
        self._errors = {name: each.copy() for name, each in within("errors", state).items()}
