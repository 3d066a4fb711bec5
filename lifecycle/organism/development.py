"""How a life moves from stage to stage."""

import numpy as np

from uema.agent.common.saved_state import under, within
from uema.agent.common.stages import STAGE_TABLE, Stage, StageCriterion
from uema.agent.common.vocabulary import STAGES
from uema.agent.learning.loop import MetricSums
from uema.lifecycle.config.development_settings import StageSettings
from uema.lifecycle.contract import Arrays, Criterion, Event

#: A stage is called stalled after this many ticks, which is several times what any should take.
STALLED_AFTER = 24_000
_KEPT_LESSONS, _BLIND_LESSONS = 48, 5


class Development:
    """The present stage, and the latest lessons' metrics, by which the table of stages ends it."""

    version = 1

    def __init__(self, has_eyes: bool) -> None:
        self.has_eyes = has_eyes
        self.stage, self.since = Stage.SLOTS, 0
        #: For each metric, its (lesson, 2) sums, oldest first.
        self._metrics: Arrays = {}
        #: Each stage's criteria, as judged since the last lesson. They are asked for on every tick.
        self._judged: dict[Stage, list[Criterion]] = {}

    def record(self, metrics: MetricSums) -> None:
        self._judged = {}
        for name, sums in metrics.items():
            earlier = self._metrics.get(name, np.empty((0, 2)))
            self._metrics[name] = np.vstack([earlier, sums])[-_KEPT_LESSONS:]

    def criteria(self, dreams: int | None) -> list[Criterion]:
        """`dreams` are those had so far, or None if the life is not to sleep."""
        spec = STAGE_TABLE[self.stage]
        if self.stage not in self._judged:
            ends = [each for each in spec.ends if not each.needs_eyes or self._sees]
            self._judged[self.stage] = [self._judge(each) for each in ends]
        criteria = self._judged[self.stage].copy()
        if spec.dreams and dreams is not None:
            criteria.append(
                Criterion("dreams", dreams, f"at least {spec.dreams}", dreams >= spec.dreams)
            )
        return criteria

    def _judge(self, criterion: StageCriterion) -> Criterion:
        name, lessons, low, high = (
            criterion.metric,
            criterion.lessons,
            criterion.least,
            criterion.most,
        )
        value = self._figure(name, lessons, 0)
        if criterion.gain and value is not None:
            earlier = self._figure(name, lessons, lessons)
            value = None if earlier is None else earlier - value
        needs = f"at most {high}" if low is None else f"at least {low}"
        if low is not None and high is not None:
            needs = f"{low} to {high}"
        met = (
            value is not None and (low is None or value >= low) and (high is None or value <= high)
        )
        return Criterion(name + "_gain" * criterion.gain, value, needs, met)

    @property
    def _sees(self) -> bool:
        """False for a body without eyes, and while its eyes have shown it no pixel."""
        pixels = self._metrics.get("slots.reconstruction", np.ones((1, 2)))[-_BLIND_LESSONS:, 1]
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

    def _figure(self, metric: str, lessons: int, ago: int) -> float | None:
        sums = self._metrics.get(metric, np.empty((0, 2)))
        if len(sums) < lessons + ago:
            return None
        top, bottom = sums[len(sums) - lessons - ago :][:lessons].sum(0)
        return float(top / bottom) if bottom > 0 else None

    def state(self) -> Arrays:
        metrics = {name: sums.copy() for name, sums in self._metrics.items()}
        return {
            "stage": np.array(int(self.stage)),
            "since": np.array(self.since),
            **under("metrics", metrics),
        }

    def restore(self, state: Arrays) -> None:
        self.stage, self.since = Stage(int(state["stage"])), int(state["since"])
        self._metrics, self._judged = within("metrics", state), {}
