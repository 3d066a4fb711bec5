"""The five stages: what starts in each, and the figures on fresh experience that end it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

Mechanism = Literal[
    "perception", "self_labels", "prediction", "choice", "imagination", "dreams",
    "modes", "precision", "goals", "specialists",
]  # fmt: skip


class Stage(IntEnum):
    """A stage of development. What has started goes on for life."""

    SLOTS = 0
    CONTINGENCY = 1
    DYNAMICS = 2
    IMAGINATION = 3
    COHERENCE = 4

    def runs(self, mechanism: Mechanism) -> bool:
        return self >= STARTS_AT[mechanism]


@dataclass(frozen=True)
class StageCriterion:
    """Bounds on a metric over the latest `lessons`, or with `gain` on how far it has fallen from
    as many lessons before."""

    metric: str
    lessons: int
    least: float | None = None
    most: float | None = None
    gain: bool = False
    needs_eyes: bool = False


@dataclass(frozen=True)
class StageSpec:
    """One row of the table of stages."""

    starts: tuple[Mechanism, ...]
    ends: tuple[StageCriterion, ...] = ()
    #: Dreams that must have been had, unless the life never sleeps.
    dreams: int = 0


STAGE_TABLE = {
    Stage.SLOTS: StageSpec(
        starts=("perception",),
        ends=(
            StageCriterion("slots.reconstruction", 5, most=0.005, gain=True, needs_eyes=True),
            StageCriterion("slots.felt_reconstruction", 5, most=0.02, gain=True),
            StageCriterion("slots.identity", 5, least=0.97, needs_eyes=True),
            StageCriterion("slots.renewed", 8, most=0, needs_eyes=True),
        ),
    ),
    Stage.CONTINGENCY: StageSpec(
        starts=("self_labels",),
        ends=(
            StageCriterion("self.ranking_stability", 15, least=0.8),
            StageCriterion("self.over_null", 15, least=0.15),
            StageCriterion("self.unsettled", 8, most=0),
        ),
    ),
    Stage.DYNAMICS: StageSpec(
        starts=("prediction", "choice"),
        ends=(
            StageCriterion("dynamics.vs_copy", 20, most=0.8),
            StageCriterion("dynamics.vs_copy", 20, most=0.04, gain=True),
            StageCriterion("dynamics.coverage", 10, least=0.87, most=0.93),
            StageCriterion("gate.stillness", 20, most=0.7),
        ),
    ),
    Stage.IMAGINATION: StageSpec(
        starts=("imagination", "dreams"),
        ends=(StageCriterion("imagination.vs_baseline", 20, most=0.9),),
        dreams=1,
    ),
    Stage.COHERENCE: StageSpec(starts=("modes", "precision", "goals", "specialists")),
}
STARTS_AT = {mechanism: stage for stage, spec in STAGE_TABLE.items() for mechanism in spec.starts}
