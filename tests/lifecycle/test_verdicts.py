"""The decision rule, by simulation, and the running of experiments."""

import csv
import json
import math
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import stats

from tests.support.shell import ROOT
from uema.cli.commands.experiment import FIRST_SEED, SEEDS
from uema.lifecycle.config import configuration
from uema.lifecycle.studies import verdicts
from uema.lifecycle.studies.cohort_member import Result
from uema.lifecycle.studies.experiments.findings import Control, Findings, run_experiment
from uema.lifecycle.studies.experiments.gates import Check, Gates
from uema.lifecycle.studies.experiments.protocol import Scale
from uema.lifecycle.studies.experiments.protocols import PROTOCOLS
from uema.lifecycle.studies.study import read_study

RUNS, LIVES = 3000, 6
#: Each has mean 0 and spread 1. The last is a difference of two shares of 45 trials.
NOISES = {
    "normal": lambda random, size: random.normal(size=size),
    "heavy": lambda random, size: random.standard_t(3, size) / 3**0.5,
    "flat": lambda random, size: random.uniform(-1, 1, size) * 3**0.5,
    "skewed": lambda random, size: (random.gamma(8, size=size) - 8) / 8**0.5,
    "skewed back": lambda random, size: (8 - random.gamma(8, size=size)) / 8**0.5,
    "counted": lambda random, size: np.subtract(*random.binomial(45, 0.9, (2, *size))) / 8.1**0.5,
}


def share(verdict, effect, smallest, noise="normal"):
    samples = effect + NOISES[noise](np.random.default_rng(0), (RUNS, LIVES))
    return np.mean([verdicts.verdict(effects, smallest) == verdict for effects in samples])


@pytest.mark.parametrize("noise", NOISES)
def test_each_wrong_verdict_comes_at_most_one_time_in_twenty(noise):
    # The worst cases: no effect with next to none of interest, and just the smallest of interest.
    assert share("supported", 0, 1e-6, noise) <= 0.05
    assert share("falsified", 1, 1, noise) <= 0.05


def test_the_stated_power_is_that_of_the_rule():
    assert share("supported", 1.5, 1.5) == pytest.approx(verdicts.power(1.5, LIVES), abs=0.04)
    assert share("falsified", 0, 1.5) == pytest.approx(verdicts.power(1.5, LIVES), abs=0.02)
    assert verdicts.power(1e9, LIVES) == pytest.approx(1)


def test_the_interval_is_students_and_too_few_lives_give_no_verdict():
    effects = [0.9, 1.0, 1.3, 1.1]
    interval = stats.ttest_1samp(effects, 0).confidence_interval()
    assert verdicts.estimate([*effects, math.nan]).interval == pytest.approx(tuple(interval))
    assert verdicts.verdict(effects + 2 * [math.nan], 0.5) == "supported"
    assert verdicts.verdict(effects + 3 * [math.nan], 0.5) == "inconclusive"
    assert verdicts.verdict([1.0, 1.0], 0.5) == "inconclusive"
    assert verdicts.verdict(effects, 2) == "falsified"


def test_a_stalled_seed_is_reported_and_goes_no_further():
    raised = []

    def run(study):
        raised.extend(member.name for member in study.members)
        figures = {"trial:factoring.by_slot": 0.5, "trial:factoring.unfactored": 1.0}
        outcomes = {m.name: "stalled" if m.seed == 2 else "done" for m in study.members}
        return {name: Result(outcome, 9, figures) for name, outcome in outcomes.items()}

    protocol = replace(PROTOCOLS["imagination"], gates=Gates())
    found = run_experiment("imagination", protocol, range(4), False, run).summary()
    assert (found["verdict"], found["effect"]) == ("supported", pytest.approx(math.log(2)))
    assert found["without_effect"] == [2] and found["not_done"] == {"bars-2": "stalled"}
    assert "imagination-2" not in raised and found["seeds"] == [0, 1, 2, 3]
    quick = run_experiment("imagination", protocol, range(4), True, run)
    assert quick.summary()["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("errors", "side"),
    [([0.1, 0.2, 0.3], "below"), ([0.5, 1, 1.5], "around"), ([2, 2, 2], "above"), ([], None)],
)
@pytest.mark.parametrize("wanted", ["below", "around", "above"])
def test_a_gate_that_fails_makes_the_verdict_invalid_and_leaves_the_effect(errors, side, wanted):
    control = Control("Error", "case", dict(enumerate(errors)))
    gates, effects = Gates(checks=(Check("learned", "error", wanted, 1),)), {0: 2, 1: 2, 2: 2}
    found = Findings("x", "", "", 1, effects, {"error": control}, {}, gates=gates).summary()
    assert [(gate["name"], gate["held"]) for gate in found["gates"]] == [
        ("learned", side == wanted)
    ]
    assert (found["verdict"], found["effect"]) == ("supported" if side == wanted else "invalid", 2)
    assert (found["reason"] is None) == (side == wanted)


def test_an_experiment_says_why_it_is_invalid_before_any_life_is_born(uema, tmp_path, monkeypatch):
    listed, printed = uema.json("experiment"), " ".join(uema("experiment").split())
    assert len({each["reason"] for each in listed}) == len(PROTOCOLS)
    monkeypatch.setattr(
        "uema.lifecycle.studies.cohort.run_study", Mock(side_effect=KeyboardInterrupt)
    )
    said = " ".join(uema.attempt("experiment", "all", "--output", tmp_path).err.split())
    for each in listed:
        assert f"{each['experiment']}: invalid. {each['claim']}. {each['reason']}" in printed
        assert each["reason"] in said and not all(gate["held"] for gate in each["gates"])


#: For each experiment: whether a cohort's arm's figure is one that its claim says is the higher.
PLANTED = {
    "situatedness": lambda cohort, arm, figure: not figure.endswith(arm.split("_")[0]),
    "active-passive": lambda cohort, arm, figure: cohort == "active",
    "self": lambda cohort, arm, figure: "lead" in figure,
    "modes": lambda cohort, arm, figure: "pleasant" in figure,
    "composition": lambda cohort, arm, figure: figure.endswith("both"),
    "imagination": lambda cohort, arm, figure: "unfactored" in figure,
    "mobile": lambda cohort, arm, figure: cohort == "mobile" and figure.endswith(".connected"),
    "sleep": lambda cohort, arm, figure: arm == "sleepless",
    "specialists": lambda cohort, arm, figure: arm == "with",
}


@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_score_finds_an_effect_that_is_planted_in_its_figures(name):
    protocol, usual = PROTOCOLS[name], 0.5 * (name != "self")
    effect, controls = protocol.score(lambda *_: usual)
    assert effect == 0 and {control.split(".")[0] for control in controls} == set(protocol.kinds)
    assert {check.control for check in protocol.gates.checks} <= set(controls)
    assert protocol.score(lambda *key: usual + PLANTED[name](*key))[0] > protocol.smallest
    for cohort in protocol.cohorts(Scale(quick=False)):
        for member in Scale(quick=False).study(cohort, [0]).members:
            configuration.config_at_birth(member.changes)


@pytest.mark.parametrize("name", ["sleep", "specialists"])
def test_two_experiments_raise_the_lives_of_the_shipped_cohorts(name):
    shipped, scale = read_study(ROOT / "studies" / f"{name}.toml"), Scale(quick=False)
    own = scale.study(PROTOCOLS[name].cohorts(scale)[-1], range(FIRST_SEED, FIRST_SEED + SEEDS))
    described = [
        [(m.name, m.base, m.ticks, configuration.config_at_birth(m.changes)) for m in each.members]
        for each in (own, shipped)
    ]
    assert described[0] == described[1]


def test_a_quick_experiment_runs_on_real_lives_and_writes_its_files(real, tmp_path):
    assert [each["experiment"] for each in real.json("experiment")] == list(PROTOCOLS)
    assert "did you mean 'self'" in real.refused("experiment", "selff")
    found = real.json("experiment", "active-passive", "--quick", "--jobs=2", "--output", tmp_path)
    assert found["verdict"] == "invalid" and found["seeds"] == [100, 101]
    assert found["reason"].startswith(found["gates"][0]["reason"]) and not found["gates"][0]["held"]
    assert found["interval"][0] <= found["effect"] <= found["interval"][1]
    stem = tmp_path / "active-passive-quick"
    assert json.loads(stem.with_suffix(".json").read_text()) == found
    with stem.with_suffix(".csv").open() as file:
        effects = [float(r["value"]) for r in csv.DictReader(file) if r["figure"] == "effect"]
    assert effects == found["effects"] and stem.with_suffix(".pdf").read_bytes()[:4] == b"%PDF"


def test_a_cohort_of_ones_own_gets_the_same_verdict(uema, tmp_path):
    study = tmp_path / "s.yaml"
    study.write_text(
        "seeds: [0, 1, 2]\nticks: 20\narms: {$long$: {ticks: 50}, short: {}}\n"
        "contrast: {figure: count.tick, arm: $long$, against: short, smallest: 5}"
    )
    assert "s: supported" in uema("cohort", study, "--jobs=2")
    assert json.loads((tmp_path / "s-contrast.json").read_text())["interval"] == [30, 30]
    study.write_text(study.read_text().replace("against: short", "against: shrt"))
    assert "did you mean 'short'" in uema.refused("cohort", study)
