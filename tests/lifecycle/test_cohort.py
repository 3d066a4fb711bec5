import csv

import pytest

from tests.support.shell import wait_for

BIRTHS = """\
seeds = [0, 1]
ticks = 100
until = "dynamics"
figures = ["count.*", "metric:loss", "stage:dynamics"]
[settings]
preset = "tiny"
[arms."=quick"]
[arms.slow]
stages.force_every = 70
"""


def run(uema, study, *options, **variables):
    uema("cohort", study, "--jobs=2", *options, **variables)
    with study.with_suffix(".csv").open() as file:
        return {(row["life"], row["figure"]): row for row in csv.DictReader(file)}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "s.toml").write_text(BIRTHS)
    return tmp_path / "s.toml"


def test_a_study_writes_a_tidy_table_and_reports_a_stalled_life(uema, straight, study, monkeypatch):
    rows = run(uema, study)
    assert len(rows) == 4 * 4
    reached, stalled = rows["s-=quick-1", "stage:dynamics"], rows["s-slow-0", "stage:dynamics"]
    assert list(reached.values()) == [
        "s",
        "'=quick",
        "1",
        "s-=quick-1",
        "done",
        "80",
        "stage:dynamics",
        "80",
    ]
    assert (stalled["outcome"], stalled["tick"], stalled["value"]) == ("stalled", "100", "")
    straight.live("a", 80, "--seed=1")
    assert (
        float(rows["s-=quick-1", "count.value"]["value"])
        == straight.json("assess", "a")["count.value"]
    )

    # Nothing is left to do, even if a life has since lived on.
    uema.live("s-slow-0", 150)
    monkeypatch.setattr("uema.lifecycle.workers.LocalWorkers.begin", None)
    assert run(uema, study) == rows
    study.write_text(BIRTHS.replace("metric:loss", "metric:los"))
    assert "did you mean 'metric:loss'" in uema.attempt("cohort", study).err
    study.write_text(BIRTHS.replace("70", "71"))
    assert "another stages.force_every" in uema.refused("cohort", study)


def test_a_study_of_branches_goes_on_after_a_halt_and_a_kill(uema, tmp_path):
    uema.live("base", 200)
    study = tmp_path / "s.yaml"
    study.write_text("base: base@170\nseeds: [5]\nticks: 2000\narms: {cut: {lesions.gate: 1}}")
    said = uema.attempt("cohort", study, COUNTING_HALT_TICK="180")
    assert said.status == 1 and "three failures in a row" in said.err
    assert "unfinished,180" in study.with_suffix(".csv").read_text()

    process = uema.spawn("cohort", study, COUNTING_TICK_SECONDS="0.1")
    uema.wait_until("s-cut-5", lambda status: status["tick"] > 180)
    process.kill()
    wait_for(lambda: uema.status("s-cut-5")["state"] == "stopped")  # The worker ends with it.
    assert run(uema, study)["s-cut-5", "count.tick"]["value"] == "2170.0"
    uema("branch", "base@170", "by hand", "--reseed=5", "--set=lesions.gate=1")
    assert uema.live("by hand", 2170)["digest"] == uema.status("s-cut-5")["digest"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = [0, 1]", "seeds = 5", "must be a list"),
        ("seeds = [0, 1]", "seeds = [1, 1]", "none twice"),
        ("ticks = 100", "tick = 100", "did you mean 'ticks'"),
        ("ticks = 100", "", "ticks is missing"),
        ("ticks = 100", 'ticks = 1\nbase = "a"', "needs a moment"),
        ("stage:dynamics", "stage:adult", "unknown stage"),
        ("force_every = 70", "force_every = 0", "at least 1"),
        ("stages.force_every = 70", "seed = 3", "`seeds` decides"),
        ("stages.force_every = 70", 'lesions.limb = "tail"', "unknown limb"),
        ("arms.slow", 'arms."../slow"', "cannot be a name"),
    ],
)
def test_a_wrong_study_is_refused_before_any_life_is_born(uema, study, old, new, message):
    study.write_text(BIRTHS.replace(old, new))
    assert message in uema.refused("cohort", study)
    assert not uema.path.exists() and not study.with_suffix(".csv").exists()


def test_paired_branches_come_from_each_seeds_own_life_and_an_arm_has_its_own_length(uema, study):
    for seed in (0, 1):
        uema.live(f"base-{seed}", 100, f"--seed={seed}")
    study.write_text(
        'base = "base-{seed}@100"\nseeds = [0, 1]\nticks = 100\n'
        'figures = ["count.*", "mean:loss"]\n'
        "arms.before.ticks = 0\narms.after = {}"
    )
    rows = run(uema, study)
    for seed in (0, 1):
        assert uema.live(f"base-{seed}", 200)["digest"] == uema.status(f"s-after-{seed}")["digest"]
        assert rows[f"s-before-{seed}", "count.tick"]["value"] == "100.0"
        losses = uema.json("history", f"base-{seed}", "--metric=loss", "--since=101")
        mean = float(rows[f"s-after-{seed}", "mean:loss"]["value"])
        assert mean == pytest.approx((losses[0]["value"] + losses[1]["value"]) / 2)
