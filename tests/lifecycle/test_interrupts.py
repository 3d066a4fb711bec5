"""Signals outside the life loop, and a wall clock that jumps."""

import signal
import threading
import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from tests.support import counting
from tests.support.shell import GIVE_UP_SECONDS, wait_for
from uema.lifecycle import interrupts
from uema.lifecycle.daemon import control, wall_clock
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.names import life_named


def signalled_while_building(shell, sign, number, *arguments, hang=counting.HANG):
    process = shell.spawn(*arguments, **{hang: str(sign)})
    wait_for(sign.exists)
    process.send_signal(number)
    return process.wait(GIVE_UP_SECONDS), process.stderr.read().strip()


@pytest.mark.parametrize(
    ("number", "hang"), [(signal.SIGINT, counting.HANG), (signal.SIGTERM, counting.HANG_NATIVELY)]
)
def test_a_signal_ends_a_birth_and_leaves_nothing(uema, tmp_path, number, hang):
    ending = signalled_while_building(uema, tmp_path / "sign", number, "start", "a", hang=hang)
    assert ending == (1, "error: interrupted") and not uema.path.exists()


def test_sigterm_ends_a_branch_and_leaves_nothing(uema, tmp_path):
    uema.live("a", 10)
    ending = signalled_while_building(uema, tmp_path / "sign", signal.SIGTERM, "branch", "a", "b")
    assert ending == (1, "error: interrupted") and len(uema.home.folders()) == 1


def test_a_signal_ends_a_daemon_that_is_still_restoring_its_life(uema, tmp_path):
    uema.live("a", 10)
    assert signalled_while_building(uema, tmp_path / "sign", signal.SIGTERM, "start", "a")[0] == 0
    status = uema.status("a")
    assert (status["state"], status["reason"], status["tick"]) == ("stopped", "SIGTERM", 10)


def test_an_interrupt_that_an_import_disguises_is_still_an_interrupt():
    def import_something():
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            raise ImportError("initialization failed") from None

    with pytest.raises(KeyboardInterrupt, match="SIGTERM"), interrupts.interrupting():
        import_something()


def test_a_tick_that_does_not_end_is_given_up_and_lived_again(uema, straight, monkeypatch):
    develop = counting.Organism._develop

    def hang_at_tick_15(organism, was_asleep):
        if organism.tick == 15:
            signal.raise_signal(signal.SIGINT)
            time.sleep(GIVE_UP_SECONDS)
        return develop(organism, was_asleep)

    uema.live("a", 10)
    with monkeypatch.context() as patch:
        patch.setattr(counting.Organism, "_develop", hang_at_tick_15)
        patch.setattr(wall_clock, "LAST_TICK_SECONDS", 1)
        status = uema.live("a", 20)
    assert status["tick"] == 10 and "slow tick" in status["reason"]
    assert uema.live("a", 20)["digest"] == straight.live("a", 20)["digest"]


@pytest.fixture
def set_clock(monkeypatch):
    """Sets the wall clock as this process sees it."""
    shift, real_time = [0.0], time.time

    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    monkeypatch.setattr("time.time", lambda: real_time() + shift[0])
    for module in ("uema.lifecycle.daemon.wall_clock", "apscheduler.schedulers.base"):
        monkeypatch.setattr(f"{module}.datetime", Shifted)
    return lambda moment: shift.__setitem__(0, moment.timestamp() - real_time())


@pytest.mark.parametrize("days", [-400, 400])
def test_a_step_of_the_clock_stops_neither_commits_nor_requests(uema, set_clock, days):
    uema.live("a", 0, "--set=daemon.commit_seconds=0.1", "--set=stages.force_every=none")
    life, seen = life_named(uema.home, "a"), []

    def step_the_clock_and_ask():
        try:
            wait_for(lambda: life_named(uema.home, "a").tick)
            set_clock(datetime.now() + timedelta(days=days))
            serial = life_named(uema.home, "a").serial
            seen.append(wait_for(lambda: life_named(uema.home, "a").serial > serial + 1))
            control.ask(uema.home, life, "pause")
            seen.append(queries.status(uema.home, life)["state"])
        finally:
            control.ask(uema.home, life, "stop")

    user = threading.Thread(target=step_the_clock_and_ask)
    user.start()
    uema("start", "a", "--for=1h", "--quiet", COUNTING_TICK_SECONDS="0.05")
    user.join()
    status = uema.status("a")
    assert seen == [True, "paused"] and status["reason"] == "asked to stop"
    assert status["tick"] < 1800  # So the commits were timed ones.


def test_quiet_hours_follow_the_clock_as_it_runs_and_when_it_is_set(set_clock):
    day = datetime(2030, 5, 5)
    with closing(wall_clock.QuietHours("22:00-07:00")) as quiet:
        for hour, is_quiet in ((12, False), (3, True), (8, False), (23, True)):
            set_clock(day.replace(hour=hour))
            assert quiet.are_on() == is_quiet
        set_clock(day.replace(hour=22) - timedelta(seconds=0.5))
        wait_for(quiet.are_on)
        assert time.time() >= day.replace(hour=22).timestamp()
