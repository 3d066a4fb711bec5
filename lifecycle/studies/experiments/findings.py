"""Running an experiment's cohorts, and what they come to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from uema.lifecycle.lives import loader
from uema.lifecycle.studies import verdicts
from uema.lifecycle.studies.cohort_member import Result
from uema.lifecycle.studies.experiments.gates import Gates
from uema.lifecycle.studies.experiments.protocol import Protocol, Scale
from uema.lifecycle.studies.study import Contrast, Study
from uema.storage.records import Json, plain

RunStudy = Callable[[Study], dict[str, Result]]


@dataclass(frozen=True)
class Control:
    """The effects of one control condition, in the units of `measure`."""

    measure: str
    case: str
    #: By seed.
    effects: dict[int, float]

    @property
    def estimate(self) -> verdicts.Estimate:
        return verdicts.estimate(list(self.effects.values()))

    def summary(self) -> Json:
        return {
            "measure": self.measure,
            "effect": self.estimate.effect,
            "interval": self.estimate.interval,
            "effects": list(self.effects.values()),
        }


@dataclass(frozen=True)
class Findings:
    """An experiment's effects and controls, from which its verdict follows."""

    name: str
    claim: str
    measure: str
    smallest: float
    #: By seed. NaN where its lives did not give the figure.
    effects: dict[int, float]
    controls: dict[str, Control]
    #: By name, with its seed.
    lives: dict[str, tuple[int, Result]]
    quick: bool = False
    gates: Gates = field(default_factory=Gates)

    def summary(self) -> Json:
        effects = list(self.effects.values())
        found = verdicts.estimate(effects)
        distance = self.smallest / (found.spread or 1e-9)
        gates = self.gates.outcomes({name: each.estimate for name, each in self.controls.items()})
        reason = " ".join(str(gate["reason"]) for gate in gates if not gate["held"])
        by_rule = "inconclusive" if self.quick else verdicts.verdict(effects, self.smallest)
        summary: Json = plain({
            "experiment": self.name,
            "verdict": "invalid" if reason else by_rule,
            "reason": reason or None,
            "gates": gates,
            "effect": found.effect,
            "interval": found.interval,
            "seeds": list(self.effects),
            "controls": {name: control.summary() for name, control in self.controls.items()},
            "claim": self.claim,
            "measure": self.measure,
            "smallest": self.smallest,
            "effects": effects,
            "power": verdicts.power(distance, found.lives) if found.interval else None,
            "without_effect": [seed for seed, e in self.effects.items() if not math.isfinite(e)],
            "not_done": {n: r.outcome for n, (_, r) in self.lives.items() if r.outcome != "done"},
            "quick": self.quick,
            "lived_under": sorted({v for _, r in self.lives.values() for v in r.versions}),
            "environment": loader.environment(),
        })  # fmt: skip
        return summary

    def rows(self) -> Sequence[Sequence[object]]:
        """Each seed's effect and controls, and then each life's own figures."""
        scored = {"effect": self.effects}
        scored |= {f"control:{name}": control.effects for name, control in self.controls.items()}
        return [
            (self.name, seed, "", "", name, plain(value))
            for name, values in scored.items()
            for seed, value in values.items()
        ] + [
            (self.name, seed, life, result.outcome, name, result.figures.get(name))
            for life, (seed, result) in self.lives.items()
            for name in result.figures or [""]
        ]


def run_experiment(
    name: str, protocol: Protocol, seeds: Sequence[int], quick: bool, run: RunStudy
) -> Findings:
    """A seed with a life that stalls or fails goes no further, and no other takes its place."""
    scale, going = Scale(quick), list(seeds)
    lives: dict[str, tuple[int, Result]] = {}
    figures: dict[tuple[int, str, str, str], float | None] = {}
    for cohort in protocol.cohorts(scale):
        study = scale.study(cohort, going)
        results = run(study) if going else {}
        for member in study.members:
            result, seed = results[member.name], member.seed
            lives[member.name] = seed, result
            figures |= {(seed, cohort.name, member.arm, n): v for n, v in result.figures.items()}
            going = [each for each in going if each != seed or result.outcome == "done"]

    def figure(seed: int, cohort: str, arm: str, name: str) -> float:
        value = figures.get((seed, cohort, arm, name))
        return math.nan if value is None or seed not in going else value

    scores = {seed: protocol.score(partial(figure, seed)) for seed in seeds}
    effects = {seed: effect for seed, (effect, _) in scores.items()}
    controls = {}
    for control in scores[seeds[0]][1]:
        kind, case = control.split(".")
        by_seed = {seed: scores[seed][1][control] for seed in seeds}
        controls[control] = Control(protocol.kinds[kind], case, by_seed)
    stated = (protocol.claim, protocol.measure, protocol.smallest)
    return Findings(name, *stated, effects, controls, lives, quick, protocol.gates)


def contrasted(study: Study, contrast: Contrast, results: dict[str, Result]) -> Findings:
    """A cohort's own comparison of two arms, paired by seed."""
    lives = {member.name: (member.seed, results[member.name]) for member in study.members}
    values: dict[str, dict[int, float]] = {contrast.arm: {}, contrast.against: {}}
    for member in (member for member in study.members if member.arm in values):
        result = results[member.name]
        value = result.figures.get(contrast.figure) if result.outcome == "done" else None
        values[member.arm][member.seed] = math.nan if value is None else value
    effects = {seed: v - values[contrast.against][seed] for seed, v in values[contrast.arm].items()}
    claim = f"{contrast.figure} is higher in {contrast.arm} than in {contrast.against}"
    measure = f"{contrast.figure}, {contrast.arm} less {contrast.against}"
    arms = {arm: Control(contrast.figure, arm, by_seed) for arm, by_seed in values.items()}
    return Findings(study.name, claim, measure, contrast.smallest, effects, arms, lives)
