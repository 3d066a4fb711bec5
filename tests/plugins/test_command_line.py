"""Packages that pip has installed outside the checkout, on the real command line."""

import json
import shutil

import numpy as np
import pytest

from tests.support.shell import ROOT, wait_for
from uema import api

GRU = ROOT / "examples" / "plugins" / "gru" / "config.toml"
ADDED = ("--set=mind.probes=looking_time", "--set=mind.drives=curiosity")


@pytest.fixture
def shell(examples, real):
    return real


def committed(shell, name):
    answer = shell.attempt("status", name, "--json")
    return 0 if answer.status else json.loads(answer.out)["tick"]


def rows(shell, name):
    episodes = api.open_life(name, shell.path).episodes(truth=True)
    return {column: array.values.tobytes() for column, array in episodes.data_vars.items()}


def test_a_life_with_another_t_is_killed_resumes_and_branches_exactly(shell):
    options = ("--config", GRU, "--set=stages.force_every=16", "--set=daemon.commit_seconds=1")
    daemon = shell.spawn("start", "killed", "--preset=tiny", "--quiet", *options)
    # By then T has been trained, and its carry and its optimiser's moments are in the commit.
    wait_for(lambda: daemon.poll() is not None or committed(shell, "killed") > 100, pause=0.3)
    daemon.kill()
    assert daemon.wait() == -9
    end = shell.status("killed")["tick"] + 40
    shell.live("killed", end)
    shell.live("unbroken", end, *options[:-1])
    unbroken = rows(shell, "unbroken")
    assert "slot_variance" in unbroken and rows(shell, "killed") == unbroken
    shell("branch", "killed@110", "twin")
    shell.live("twin", end)
    assert rows(shell, "twin") == unbroken

    life = api.open_life("twin", shell.path)
    [event] = life.history("plugin").plugin
    assert (event["name"], event["package"], event["version"]) == ("gru", "uema-gru", "1.0")
    assert life.metrics("learning.loss").index[0] <= 100
    assert_can_be_given_a_probe_and_a_drive(shell, "twin")


def test_a_life_of_the_first_release_is_given_a_probe_and_a_drive(shell):
    fixture = ROOT / "tests" / "fixtures" / "grown-0.1.0.tar.xz"
    shutil.unpack_archive(fixture, shell.path, filter="data")
    assert_can_be_given_a_probe_and_a_drive(shell, "parent")


def assert_can_be_given_a_probe_and_a_drive(shell, name):
    parent = api.open_life(name, shell.path)
    tick, before = parent.tick, parent.episodes()
    shell("branch", name, "curious", *ADDED)
    shell("start", "curious", f"--until={tick + 70}", "--quiet")
    life = api.open_life("curious", shell.path)
    after = life.episodes()
    assert np.array_equal(after.slots[:tick], before.slots)
    for column in (after.look_seconds.values, after.curiosity_reward.values):
        assert np.isnan(column[:tick]).all() and np.isfinite(column[tick:]).all()
    assert after.curiosity_reward.max() > 0 and after.gaze_angle.units == "degree"
    assert {"curiosity", "looking_time"} <= {each["name"] for each in life.history("plugin").plugin}
    assert {"curiosity.loss", "looking_time.look_seconds"} <= set(life.metrics())
