"""Which checkpoints a life keeps, and the room that it leaves on its disk."""

import shutil
from itertools import pairwise

import pytest

from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config

SCALED_DOWN = (
    "--set=daemon.checkpoint_every=45",
    "--set=daemon.checkpoint_every_later=180",
    "--set=daemon.checkpoint_later_from=370",
)
NO_STAGES = "--set=stages.force_every=none"


def kept_ticks(shell, name):
    return sorted({file.start for file, _ in shell.files(name, "checkpoint") if file.permanent})


def test_by_default_a_checkpoint_is_kept_every_4500_ticks_and_after_three_hours_every_18000(uema):
    uema.live("a", 9100, NO_STAGES)
    assert kept_ticks(uema, "a") == [0, 4500, 9000]
    ticks = [tick for tick in range(0, 400_000, 100) if Config().daemon.spacing.keeps(tick)]
    assert {(a < 216_000, b - a) for a, b in pairwise(ticks)} == {(True, 4500), (False, 18_000)}


def test_the_spacing_holds_across_stops_and_branches(uema):
    for until in (44, 45, 100, 371):
        uema.live("a", until, NO_STAGES, *SCALED_DOWN)
    uema("branch", "a@200", "b")
    for name in "ab":
        uema.live(name, 800)
        assert set(kept_ticks(uema, name)) - {200} == {*range(0, 370, 45), 370, 540, 720}
        assert all(path.exists() for _, path in uema.files(name, "checkpoint"))


def test_a_new_spacing_holds_from_the_tick_at_which_it_is_set(uema):
    uema.live("a", 100, NO_STAGES)
    uema.live("a", 200, *SCALED_DOWN)
    assert kept_ticks(uema, "a") == [0, 100, 135, 180]


@pytest.fixture
def disk_of(monkeypatch):
    real = shutil.disk_usage(".")
    return lambda **sizes: monkeypatch.setattr(
        "shutil.disk_usage", lambda _: real._replace(**sizes)
    )


@pytest.mark.parametrize(("total", "floor_mb"), [(10**12, 2000), (10**10, 200), (10**9, 20)])
def test_a_life_leaves_2_gb_or_2_percent_of_its_disk(uema, disk_of, total, floor_mb):
    disk_of(total=total, free=floor_mb * 10**6 + 1)
    uema.live("a", 5)
    disk_of(total=total, free=floor_mb * 10**6 - 1)
    assert f"under {floor_mb} MB free" in uema.attempt("start", "a", "--for=0.1s").err
    assert uema.status("a")["tick"] == 5
    assert uema.live("a", 9, "--set=daemon.min_free_mb=10")["tick"] == 9


def test_the_floor_that_version_0_1_stored_by_default_gives_way_and_a_chosen_one_stays():
    def floor(**daemon):
        return configuration.stored_config({"daemon": daemon}).daemon.min_free_mb

    assert (floor(min_free_mb=200), floor(min_free_mb=50)) == (None, 50)
    assert floor(min_free_mb=200, checkpoint_every=4500) == 200


def test_the_forecast_counts_checkpoints_at_both_spacings(uema, disk_of):
    uema.live("a", 100, "--set=daemon.min_free_mb=0", COUNTING_STATE_BYTES="1000000")
    checkpoint = max(file.size for file, _ in uema.files("a", "checkpoint"))
    episodes = sum(file.size for file, _ in uema.files("a", "episodes")) * 720
    early, late = episodes + 16 * checkpoint, episodes + 4 * checkpoint
    disk_of(free=3 * early + 10 * late)
    disk = uema.status("a")["disk"]
    assert (disk["bytes_per_simulated_hour"], disk["simulated_hours_left"]) == (early, 13)
