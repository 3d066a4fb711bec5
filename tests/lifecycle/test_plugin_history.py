"""A life whose plug-in is recorded, missing, changed or faulty."""

import numpy as np
import pytest

from tests.support import counting
from tests.support.plugin_packages import DRIVE, SENSE, WORKING
from uema.api import open_life
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.reports import curves, scoring

ON = "--set=mind.drives=keen"
KEEN = "the drive 'keen' (keen_pack 1.0)"


def story(uema, name):
    events = uema.events(name, "plugin")
    return [(e["tick"], e["change"], e["plugin"]["version"]) for e in events]


def test_a_life_without_its_plug_in_says_so_and_loses_nothing(site, uema, straight, tmp_path):
    site.install()
    uema.live("a", 30, ON)
    arrays = uema.arrays("a")
    assert f"added {KEEN}" in uema("history", "a") and KEEN in uema("doctor")
    site.remove()

    missing = f"{KEEN} is not installed"
    for command in (
        ("start", "a", "--until=1"),
        ("start", "a", "--until=1", ON, "--set=components.keen.weight=0.5"),
        ("resume", "a"),
        ("assess", "a"),
        ("branch", "a", "b", "--set=components.keen.weight=1"),
        ("branch", "a@29", "b", "--set=mind.drives="),
    ):
        assert missing in uema.refused(*command, status=1)
    for command in (("status", "a"), ("verify",), ("doctor",)):
        assert missing in uema(*command)
    assert uema.arrays("a") == arrays
    uema("pack", "a", tmp_path / "a.pack")
    straight("unpack", tmp_path / "a.pack")
    assert missing in straight("status", "a")

    uema("branch", "a", "b", "--set=mind.drives=")
    assert uema.live("b", 40)["plugins"] == []
    assert story(uema, "b") == [(0, "added", "1.0"), (30, "removed", "1.0")]
    site.install()
    assert uema.attempt("start", "a", "--until=40", "--quiet").err == ""
    assert uema.status("a")["tick"] == 40


def test_a_plug_in_that_only_the_schedule_needs_is_missed_at_once(site, uema):
    site.install()
    uema.live("a", 10, "--set=schedule=[{tick: 9000, set: {mind.drives: keen}}]")
    site.remove()
    assert "drive 'keen' is not installed" in uema.refused("start", "a", "--until=20", status=1)


@pytest.mark.parametrize(
    ("version", "source", "words"),
    [("1.1", DRIVE, "it is now keen_pack 1.1"), ("1.0", DRIVE + "# x", "its source was edited")],
    ids=["upgraded", "edited"],
)
def test_a_changed_plug_in_is_a_change_of_environment(site, uema, version, source, words):
    site.install()
    uema.live("a", 30, ON)
    uema("assess", "a")
    assert scoring.last_assessment(lineage_at(uema.home, "a"))
    site.install(version=version, source=source)
    assert scoring.last_assessment(lineage_at(uema.home, "a")) is None
    assert f"{KEEN} has changed: {words}" in uema("status", "a")
    assert words in uema.attempt("branch", "a", "b").err
    said = uema.refused("branch", "a@29", "c", status=1, COUNTING_UPGRADE="1")
    assert "drive keen was keen_pack 1.0" in said

    said = uema.attempt("start", "a", "--until=35", "--quiet").err
    assert "drive keen keen_pack 1.0" in said and "any tick from 30 on" in said
    assert uema.attempt("start", "a", "--until=38", "--quiet").err == ""
    assert story(uema, "a") == story(uema, "b") == [(0, "added", "1.0"), (30, "changed", version)]
    site.install()
    assert "from 0 to 30 or from 38 on" in uema.attempt("start", "a", "--until=39").err


def test_stored_settings_or_state_that_no_longer_fit_are_refused_by_name(site, uema, monkeypatch):
    site.install()
    uema.live("a", 10, ON)
    site.install(version="2.0", source=DRIVE.replace("weight", "gain"))
    said = uema.refused("start", "a", "--until=1", status=1)
    assert f"{KEEN}, which is now keen_pack 2.0" in said and "components.keen.weight" in said

    def refuse(self, state):
        raise ValueError("keen stored version 1")

    site.install(version="2.0")
    monkeypatch.setattr(counting.Organism, "restore", refuse)
    said = uema.refused("start", "a", "--until=1", status=1)
    assert "keen stored version 1" in said and "is keen_pack 2.0" in said


def test_an_exception_names_the_plug_in_that_raised_it_and_keeps_what_was_committed(site, real):
    site.install("odd", source=SENSE, senses={"clock": "clock", "fuse": "fuse"})
    before = real.live("a", 5, "--set=body.senses=clock,fuse")
    said = real.refused("start", "a", "--until=30", "--quiet", status=1)
    assert "the sense 'fuse' (odd 1.0) raised ZeroDivisionError" in said
    assert "odd.py, line 12, in read_fuse" in said and "clock" not in said
    assert "1 / int(data.time < 0.6)" in real("logs", "a")
    after = real.status("a")
    assert after["digest"] == before["digest"] and "'fuse'" in after["reason"]


def test_a_branch_removes_a_missing_drive_and_probe_as_a_schedule_would_have(site, real):
    site.install(source=WORKING, drives={"keen": "Keen"}, probes={"tally": "Tally"})
    both = ON, "--set=mind.probes=tally"
    removal = "--set=schedule=[{tick: 40, set: {mind.drives: [], mind.probes: []}}]"
    planned = real.live("planned", 70, *both, removal)
    real.live("a", 40, *both)
    site.remove()
    real("branch", "a", "b", "--set=mind.drives=", "--set=mind.probes=")
    assert real.live("b", 70)["digest"] == planned["digest"]
    reward = open_life("b", real.path).episodes().keen_reward.values
    assert (reward[:40] == 0.25).all() and np.isnan(reward[40:]).all()


def test_a_sense_measures_under_its_own_settings_which_a_branch_can_change(site, real):
    site.install("odd", source=SENSE, senses={"clock": "clock"})
    real.live("a", 5, "--set=body.senses=clock", "--set=components.clock.rate=20")
    real("branch", "a", "b", "--set=components.clock.rate=40")
    real.live("b", 9)
    steps = np.diff(open_life("b", real.path).episodes().sense_clock.values.ravel())
    assert steps[:4] == pytest.approx(1, abs=0.02) and steps[-2:] == pytest.approx(2, abs=0.02)


def test_the_metrics_of_a_plug_in_are_drawn(site, uema):
    site.install()
    step = counting.Organism.step

    def with_metric(self):
        moment = step(self)
        moment.metrics.update({"keen.mean_bonus": 2.0, "keener.x": 1.0})
        return moment

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting.Organism, "step", with_metric)
        uema.live("a", 10, ON)
    uema("branch", "a", "b", "--set=mind.drives=")
    for name in "ab":
        lineage = lineage_at(uema.home, name)
        (curve,) = curves.compared([lineage], 0, 10)["lives"][lineage.life.id]["curves"]
        assert curve["title"] == "keen: mean bonus" and curve["points"][-1] == (10, 2.0)
