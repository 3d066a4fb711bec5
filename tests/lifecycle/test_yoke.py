"""Yoked lives, on the real organism."""

from contextlib import closing

import numpy as np
import pytest

from tests.support.shell import Shell
from uema.api import open_life

END = 170


@pytest.fixture(scope="module")
def uema(tmp_path_factory):
    with (
        closing(Shell(tmp_path_factory.mktemp("yoke") / "home", stand_in=False)) as shell,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr("uema.lifecycle.resources.usable_cores", lambda: 1)
        shell.live("a", END, "--set=sleep.awake_ticks=60")
        yield shell


def same(uema, name, column, ticks=slice(END)):
    ours, theirs = (
        open_life(n, uema.path).episodes(truth=True)[column][ticks] for n in ("a", name)
    )
    return np.array_equal(ours, theirs, equal_nan=True)


def test_a_passive_twin_is_moved_alike_and_feels_its_own_commands(uema):
    uema("branch", "a@0", "donor")
    uema.live("donor", END)
    uema.live("twin", 70, "--set=yoke.life=donor", "--set=reseed=1")
    uema("delete", "donor", "--yes")
    uema.live("twin", END + 10)
    assert all(same(uema, "twin", c) for c in ("truth_pose", "eye_left", "touch", "asleep"))
    twin = open_life("twin", uema.path).episodes()
    assert twin.asleep.any() and not same(uema, "twin", "motor")
    moved = (twin.target[:-1] + 0.2 * twin.motor[:-1]).clip(-1, 1)[: END - 1]
    np.testing.assert_allclose(twin.target[1:END], moved, atol=1e-3)
    assert [event["tick"] for event in uema.events("twin", "unyoked")] == [END]
    uema("branch", "twin@90", "again")
    assert uema.live("again", END + 10)["digest"] == uema.status("twin")["digest"]


def test_shared_commands_give_one_stream_whatever_is_rewarding(uema):
    settings = ("yoke.life=a", "yoke.follows=commands", "scene.goal=bird", "reseed=1")
    uema.live("other goal", END, *(f"--set={each}" for each in settings))
    assert all(same(uema, "other goal", c) for c in ("eye_left", "motor", "efference", "target"))
    assert not same(uema, "other goal", "reward")


def test_a_yoked_toy_moves_as_the_other_lifes_did_and_the_body_as_it_likes(uema):
    settings = ("yoke.life=a", "yoke.follows=toys", "scene.tether=false")
    uema("branch", "a@20", "watcher", "--reseed=1", *(f"--set={each}" for each in settings))
    uema.live("watcher", 100)
    ours, theirs = (
        open_life(n, uema.path).episodes(truth=True)[{"tick": slice(21, 100)}]
        for n in ("a", "watcher")
    )
    bell = ours.truth_toys[:, 2].values
    assert np.ptp(bell, axis=0).max() > 0.01 and not np.array_equal(ours.pose, theirs.pose)
    np.testing.assert_allclose(theirs.truth_toys[:, 2], bell, atol=1e-6)


def test_a_yoked_toy_is_followed_by_name_when_a_scene_changes(uema):
    uema("branch", "a@20", "leader", "--set=schedule=[{tick: 25, set: {scene.without: [burr]}}]")
    uema.live("leader", 40)
    settings = ("yoke.life=leader", "yoke.follows=toys", "scene.tether=false")
    settings += ("schedule=[{tick: 30, set: {scene.without: [ball, burr]}}]",)
    uema("branch", "a@20", "follower", "--reseed=1", *(f"--set={each}" for each in settings))
    uema.live("follower", 40)
    leader, follower = (
        open_life(name, uema.path).episodes(truth=True).truth_toys.sel(toy="bell")[21:]
        for name in ("leader", "follower")
    )
    np.testing.assert_allclose(follower, leader, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["yoke.life=b"], "unknown life"),
        (["yoke.life=a@0"], "has 0 ticks"),
        (["yoke.life=a", "body.control=torque"], "another body"),
        (["yoke.life=a", "yoke.follows=toys", "scene.name=den"], "the same toys"),
        (["schedule=[{tick: 5, set: {yoke.life: a}}]"], "cannot be scheduled"),
    ],
)
def test_a_yoke_that_cannot_hold_is_refused(uema, settings, cause):
    options = [f"--set={each}" for each in settings]
    assert cause in uema.refused("start", "new", "--preset=tiny", "--until=1", *options)
    assert "new" not in [life["name"] for life in uema.json("list")]
