"""The five stages, and the figures on fresh experience that end each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uema.agent.common.saved_state import under, within
from uema.agent.common.vocabulary import STAGES
from uema.agent.knowledge import Stage
from uema.agent.learning.exam import Metrics
from uema.lifecycle.config.development_settings import StageSettings
from uema.lifecycle.contract import Arrays, Criterion, Event

#: A stage is called stalled after this many ticks, which is several times what any should take.
STALLED_AFTER = 24_000
_KEPT_LESSONS, _BLIND_LESSONS = 48, 5


@dataclass(frozen=True)
class StageCriterion:
    """A mark over the latest `lessons`, or with `gain` how far it fell from as many before."""

    mark: str
    lessons: int
    least: float | None = None
    most: float | None = None
    gain: bool = False
    needs_eyes: bool = False

    def judge(self, figure: Callable[[str, int, int], float | None]) -> Criterion:
        value = figure(self.mark, self.lessons, 0)
        if self.gain and value is not None:
            earlier = figure(self.mark, self.lessons, self.lessons)
            value = None if earlier is None else earlier - value
        low, high = self.least, self.most
        needs = f"at most {high}" if low is None else f"at least {low}"
        if low is not None and high is not None:
            needs = f"{low} to {high}"
        met = (
            value is not None and (low is None or value >= low) and (high is None or value <= high)
        )
        return Criterion(self.mark + "_gain" * self.gain, value, needs, met)


BARS = {
    Stage.SLOTS: (
        StageCriterion("slots.reconstruction", 5, most=0.005, gain=True, needs_eyes=True),
        StageCriterion("slots.felt_reconstruction", 5, most=0.02, gain=True),
        StageCriterion("slots.identity", 5, least=0.97, needs_eyes=True),
        StageCriterion("slots.renewed", 8, most=0, needs_eyes=True),
    ),
    Stage.CONTINGENCY: (
        StageCriterion("self.ranking_stability", 15, least=0.8),
        StageCriterion("self.over_null", 15, least=0.15),
        StageCriterion("self.unsettled", 8, most=0),
    ),
    Stage.DYNAMICS: (
        StageCriterion("dynamics.vs_copy", 20, most=0.8),
        StageCriterion("dynamics.vs_copy", 20, most=0.04, gain=True),
        StageCriterion("dynamics.coverage", 10, least=0.87, most=0.93),
        StageCriterion("gate.stillness", 20, most=0.7),
    ),
    Stage.IMAGINATION: (StageCriterion("imagination.vs_baseline", 20, most=0.9),),
    Stage.COHERENCE: (),
}


class Development:
    version = 1

    def __init__(self, has_eyes: bool) -> None:
        self.has_eyes = has_eyes
        self.stage, self.since = Stage.SLOTS, 0
        #: For each mark, its (lesson, 2) sums, oldest first.
        self._marks: Arrays = {}

    def record(self, marks: Metrics) -> None:
        for name, sums in marks.items():
            earlier = self._marks.get(name, np.empty((0, 2)))
            self._marks[name] = np.vstack([earlier, sums])[-_KEPT_LESSONS:]

    def criteria(self) -> list[Criterion]:
        bars = [bar for bar in BARS[self.stage] if not bar.needs_eyes or self._sees]
        return [bar.judge(self._figure) for bar in bars]

    @property
    def _sees(self) -> bool:
        """False for a body without eyes, and while its eyes have shown it no pixel."""
        pixels = self._marks.get("slots.reconstruction", np.ones((1, 2)))[-_BLIND_LESSONS:, 1]
        return self.has_eyes and bool(pixels.any())

    def advance(self, tick: int, criteria: list[Criterion], settings: StageSettings) -> list[Event]:
        """Begin the next stage at `tick`, if it has been earned or is to be forced."""
        force_every = settings.force_every
        earned = settings.earned and all(criterion.met for criterion in criteria)
        forced = not earned and force_every is not None and tick - self.since >= force_every
        if self.stage == Stage.COHERENCE or not (earned or forced):
            return []
        self.stage, self.since = Stage(self.stage + 1), tick
        evidence = {c.name: None if c.value is None else round(c.value, 4) for c in criteria}
        details = {"stage": STAGES[self.stage], "evidence": evidence, "forced": forced}
        return [Event(tick, "stage", details)]

    def _figure(self, mark: str, lessons: int, ago: int) -> float | None:
        sums = self._marks.get(mark, np.empty((0, 2)))
        if len(sums) < lessons + ago:
            return None
        top, bottom = sums[len(sums) - lessons - ago :][:lessons].sum(0)
        return float(top / bottom) if bottom > 0 else None

    def state(self) -> Arrays:
        marks = {name: sums.copy() for name, sums in self._marks.items()}
        return {
            "stage": np.array(int(self.stage)),
            "since": np.array(self.since),
            **under("marks", marks),
        }

    def restore(self, state: Arrays) -> None:
        self.stage, self.since = Stage(int(state["stage"])), int(state["since"])
        self._marks = within("marks", state)
