import csv
import shutil
from dataclasses import replace

import pytest

from tests.support.shell import wait_for
from tests.tools.format_fixture import FIXTURES
from uema.agent.body.model_archive import Archive
from uema.lifecycle.lives import loader
from uema.lifecycle.lives.names import life_named, lineage_at
from uema.lifecycle.reports import scoring
from uema.lifecycle.studies.cohort_member import MemberPlan
from uema.lifecycle.studies.study import read_study
from uema.lifecycle.studies.workers import LocalWorkers
from uema.storage import catalogue
from uema.storage.home import Home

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
    monkeypatch.setattr("uema.lifecycle.studies.workers.LocalWorkers.begin", None)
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
        ("force_every = 70", 'force_every = "none"\nstages.earned = false', "can never come"),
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


MODEL = """<mujoco><include file="parts.xml"/><worldbody><body><joint name="j"/>
  <geom type="mesh" mesh="block"/></body></worldbody>
  <actuator><motor joint="j"/></actuator></mujoco>"""
FILES = {
    "arm.xml": MODEL,
    "parts.xml": '<mujoco><option gravity="0 0 -9"/>'
    '<asset><mesh file="block.obj"/></asset></mujoco>',
    "block.obj": "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
    "life.toml": 'preset = "tiny"\nbody.model = "arm.xml"\nlesions.gate = 0.5\n',
    "s.toml": 'config = "life.toml"\nseeds = [0]\nticks = 5\n',
}


@pytest.fixture
def inline(monkeypatch):
    """Raises a study's lives in this process, each when it is begun."""
    answers = {}
    monkeypatch.setattr(LocalWorkers, "begin", lambda _, job: answers.update({job.index: job.do()}))
    monkeypatch.setattr(LocalWorkers, "finished", lambda _: dict([answers.popitem()]))


@pytest.fixture
def embodied(tmp_path, inline):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "s.toml"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_study_whose_body_or_config_has_changed_is_refused(uema, embodied):
    rows = run(uema, embodied)
    for name, old, new, message in (
        ("arm.xml", 'joint="j"/></act', 'joint="j" gear="2"/></act', "another body"),
        ("parts.xml", "-9", "-1", "another body"),
        ("block.obj", "v .1 0 0", "v .2 0 0", "another body"),
        ("life.toml", "lesions.gate = 0.5", "", "another lesions.gate"),
        ("life.toml", '"arm.xml"', '"absent/arm.xml"', "absent/arm.xml"),
    ):
        edit(embodied.with_name(name), old, new)
        assert message in uema.refused("cohort", embodied)
        embodied.with_name(name).write_text(FILES[name])
        # The first edit met a study that was finished. The others meet one with a new seed.
        embodied.write_text(FILES["s.toml"].replace("[0]", "[1, 0]"))
    assert [life["name"] for life in uema.json("list")] == ["s-0"]
    edit(embodied.with_name("arm.xml"), "<worldbody>", "<!-- The same arm. --><worldbody>")
    assert run(uema, embodied).items() > rows.items()


def test_a_body_that_is_edited_while_the_study_runs_is_refused(uema, embodied, monkeypatch):
    begin = LocalWorkers.begin

    def begin_and_edit(workers, job):
        begin(workers, job)
        embodied.with_name("parts.xml").write_text(FILES["parts.xml"].replace("-9", "-1"))

    monkeypatch.setattr(LocalWorkers, "begin", begin_and_edit)
    edit(embodied, "[0]", "[0, 1]")
    answer = uema.attempt("cohort", embodied, "--jobs=1")
    assert answer.status == 2 and "'s-1' exists with another body" in answer.err
    assert not embodied.with_suffix(".csv").exists()

    uema.live("again", 5, "--config", embodied.with_name("life.toml"))
    found = uema.json("compare", "s-1", "s-0", "again")
    assert [pair["same_body"] for pair in found["parted"]] == [False, True]
    assert list(found["settings"]["body"].values()) == ["model 1", "model 2", "model 1"]
    assert "their bodies differ" in uema("compare", "s-0", "s-1")
    assert "bod" not in uema("compare", "s-1", "again")


def test_branches_are_held_to_their_base_and_its_body(uema, embodied):
    birth = ("base", 5, "--config", embodied.with_name("life.toml"))
    uema.live(*birth)
    edit(embodied, "ticks", 'base = "base@5"\nticks')
    run(uema, embodied)
    edit(embodied.with_name("parts.xml"), "-9", "-1")
    assert "not the model that 'base' was born with" in uema.refused("cohort", embodied)
    uema("delete", "base", "--yes")
    uema.live(*birth)
    assert "another base" in uema.refused("cohort", embodied)


def test_a_life_of_the_first_release_is_reported_but_not_mixed_with_new_ones(
    uema, embodied, monkeypatch
):
    with monkeypatch.context() as patch:
        frozen = Archive.unzipped(loader.freeze(embodied.with_name("arm.xml")))
        then = loader.environment() | {"uema-agent": "0.0.9"}
        patch.setattr(loader, "environment", lambda *_: then)
        patch.setattr(loader, "freeze", lambda _: replace(frozen, version=1).zipped())
        rows = run(uema, embodied)
    assert run(uema, embodied) == rows
    assert "partly under uema-agent 0.0.9" in uema.attempt("cohort", embodied).err
    edit(embodied, "[0]", "[1, 0]")
    assert "'s-0' was born in an earlier release" in uema.refused("cohort", embodied)
    uema.live("new", 5, "--config", embodied.with_name("life.toml"))
    assert "model 1, as 0.1.0 read it" in uema("compare", "s-0", "new")


def test_an_unpacked_branch_is_not_taken_for_a_birth(uema, study, tmp_path):
    uema.live("hurt", 10, "--set=lesions.gate=1")
    uema("branch", "hurt", "healed", "--set=lesions.gate=0")
    uema("pack", "healed", tmp_path / "pack")
    uema("unpack", tmp_path / "pack", "--name=s-0")
    study.write_text('seeds = [0]\nticks = 10\nsettings.preset = "tiny"')
    assert "'s-0' exists with another" in uema.refused("cohort", study)


def test_a_yoked_life_is_held_to_the_recording_that_it_followed(real, study, inline):
    study.write_text(
        'seeds = [0]\nticks = 6\nfigures = ["stage:*"]\n'
        'settings = { preset = "tiny", reseed = 1, yoke.life = "leader" }'
    )
    real.live("leader", 6)
    rows = run(real, study)
    real.live("leader", 8)
    assert run(real, study) == rows
    edit(study, "ticks = 6", "ticks = 8")
    assert "another recording" in real.refused("cohort", study)
    edit(study, "ticks = 8", "ticks = 6")
    real("delete", "leader", "--yes")
    assert run(real, study) == rows
    real.live("leader", 6, "--seed=1")
    assert "another recording" in real.refused("cohort", study)


def test_assessments_of_the_first_release_are_kept_but_not_reported_as_todays(uema, study, inline):
    study.write_text('seeds = [0]\nticks = 10\nsettings.preset = "tiny"')
    uema.live("s-0", 10)
    old = {"": ["*"], "count.tick": -1.0, "skills.reach": 0.9, "slots.mean_iou": 0.5}
    life_id = life_named(uema.home, "s-0").id
    with uema.home.database.write() as connection:
        catalogue.save_assessment(connection, life_id, 10, old)
    assert "count.tick" not in uema.json("compare", "s-0", "s-0@5")["figures"]
    rows = run(uema, study)
    assert rows["s-0", "count.tick"]["value"] == "10.0"
    assert not [figure for _, figure in rows if figure.startswith(("skills", "slots"))]
    kept = scoring.assessed_ticks(lineage_at(uema.home, "s-0"))[10]
    assert "skills.reach" not in kept
    assert [kept[n] for n in ("0.1.0:skills.reach", "slots.mean_iou", "count.tick")] == [
        0.9,
        0.5,
        10,
    ]


def test_of_two_cohorts_on_one_file_the_second_ends_at_once_and_writes_nothing(uema, study, inline):
    study.write_text('seeds = [0]\nticks = 100000\nsettings.preset = "tiny"')
    first = uema.spawn("cohort", study, COUNTING_TICK_SECONDS="0.1")
    wait_for(lambda: uema.attempt("status", "s-0").status == 0)
    assert "another cohort or experiment is raising 's-0'" in uema.refused(
        "cohort", study, status=1
    )
    assert not study.with_suffix(".csv").exists() and first.poll() is None
    study.write_text('seeds = [1]\nticks = 5\nsettings.preset = "tiny"')
    assert run(uema, study)["s-1", "count.tick"]["outcome"] == "done"
    first.terminate()
    first.wait()
    wait_for(lambda: uema.status("s-0")["state"] == "stopped")


def test_a_studys_lives_keep_fewer_checkpoints_unless_it_says_otherwise(uema, study, inline):
    uema.live("s-few-0", 5)
    study.write_text(
        'seeds = [0]\nticks = 10\nsettings.preset = "tiny"\n'
        "arms = { few = {}, many = { daemon.checkpoint_every = 100 } }"
    )
    run(uema, study)
    kept = [uema.json("config", f"s-{arm}-0")["daemon"] for arm in ("few", "many")]
    assert [each["checkpoint_every"] for each in kept] == [36_000, 100]


def test_a_study_that_the_first_release_began_goes_on_in_the_nursery(real, tmp_path):
    def scenes():
        plans = MemberPlan.of_all(Home(real.path), read_study(tmp_path / "s.toml"))
        return [plan.config().scene.name for plan in plans]

    shutil.unpack_archive(FIXTURES / "home-0.1.0.tar.xz", real.path, filter="data")
    (tmp_path / "s.toml").write_text("seeds = [0, 1]\nticks = 10\n")
    assert scenes() == ["crib", "crib"]
    real("pack", "parent", tmp_path / "life.zip")
    real("unpack", tmp_path / "life.zip", "--name=s-0")
    assert scenes() == ["nursery", "nursery"]
