"""What an experiment is: cohorts that follow one another, and how one seed's lives are scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uema.lifecycle.studies.experiments.gates import Gates
from uema.lifecycle.studies.study import Study, StudyFile, study_of

#: A quick run has `tiny` lives of its own, this many times shorter.
QUICKENING = 30

#: Gives one seed's figure, from the cohort's name, the arm's and the figure's. NaN if it has none.
Lookup = Callable[[str, str, str], float]
#: The protocols are written for this scene's toys.
_AT_BIRTH = {"scene.name": "nursery"}


@dataclass(frozen=True)
class Cohort:
    """One group of lives that an experiment needs, for any seeds."""

    name: str
    ticks: int
    figures: tuple[str, ...] = ("stage:*",)
    #: By name. Each has the settings that all share, and its own.
    arms: dict[str, dict[str, Any]] | None = None
    base: str | None = None
    until: Any = None


@dataclass(frozen=True)
class Scale:
    """The size of a run: full, or a quick one of `tiny` lives."""

    quick: bool

    def ticks(self, count: int) -> int:
        return count // QUICKENING if self.quick else count

    def life(self, cohort: str, moment: int | str) -> str:
        """A moment of each seed's life in a cohort, or in one of its arms."""
        return f"{'quick-' * self.quick}{cohort}-{{seed}}@{moment}"

    def study(self, cohort: Cohort, seeds: Sequence[int]) -> Study:
        file = StudyFile(
            name="quick-" * self.quick + cohort.name,
            base=cohort.base,
            settings={} if cohort.base else _AT_BIRTH | ({"preset": "tiny"} if self.quick else {}),
            seeds=tuple(seeds),
            arms=cohort.arms or {},
            ticks=cohort.ticks,
            until=cohort.until,
            figures=cohort.figures,
        )
        return study_of(file, Path(cohort.name))


@dataclass(frozen=True)
class Protocol:
    """An experiment: its claim, the cohorts that test it, and how each seed is scored."""

    claim: str
    #: The primary measure, which the claim makes positive, and its smallest effect of interest.
    measure: str
    smallest: float
    cohorts: Callable[[Scale], tuple[Cohort, ...]]
    #: One seed's effect, and its controls, which are named KIND.CASE.
    score: Callable[[Lookup], tuple[float, dict[str, float]]]
    #: What each kind of control measures. Those of one kind share an axis in the figure.
    kinds: dict[str, str]
    gates: Gates
