"""Faults and requests, on daemons in processes of their own."""

import json
import logging
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta

import pytest
import sqlalchemy as sa

from tests.support import counting
from tests.support.lives import ARM
from tests.support.shell import Shell, wait_for
from tests.tools.soak import Soak
from uema.lifecycle.daemon.log import entries, open_log

NO_MORE_COMMITS = ("--set=daemon.commit_seconds=50", "--set=stages.force_every=none")
ASLEEP = ("--set=sleep.awake_ticks=1", "--set=sleep.asleep_ticks=100000")


def assert_as_if_undisturbed(shell, straight, *options):
    status = shell.status("a")
    assert status["state"] == "stopped"
    assert straight.live("a", status["tick"], *options)["digest"] == status["digest"]
    assert shell.arrays("a") == straight.arrays("a")


@pytest.fixture
def hangups_are_not_ignored():
    previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, previous)


@pytest.mark.usefixtures("hangups_are_not_ignored")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_commits_and_exits_even_in_sleep(uema, straight, number):
    daemon = uema.daemon("a", *NO_MORE_COMMITS, *ASLEEP)
    seen = uema.status("a")
    daemon.send_signal(number)
    assert daemon.wait() == 0 and seen["asleep"]
    assert uema.status("a")["committed_tick"] >= seen["tick"] > 0
    assert_as_if_undisturbed(uema, straight, *NO_MORE_COMMITS, *ASLEEP)


def test_a_graph_that_is_prepared_is_shown_on_stderr_and_logged(uema):
    notice, slow = "preparing the graph of the counter", {counting.GRAPH_TICK: "3"}
    answer = uema.attempt("start", "a", "--preset=tiny", "--until=9", **slow)
    assert answer.err.splitlines().count(notice) == 1 and not answer.out
    assert [e["message"] for e in uema.json("logs", "a") if e["event"] == "graph"] == [notice]
    assert notice in uema.attempt("branch", "a@5", "b", **slow).err
    assert not uema.attempt("start", "c", "--preset=tiny", "--until=9", "--quiet", **slow).err


def test_a_daemon_that_prepares_a_graph_says_so_and_then_obeys_a_stop(uema, tmp_path):
    slow = {counting.GRAPH_TICK: "0", counting.GRAPH_READY: str(tmp_path / "ready")}
    uema.live("a", 0)
    daemon = uema.spawn("start", "a", "--quiet", **slow)
    status = uema.wait_until("a", lambda status: "preparing" in (status["reason"] or ""))
    assert (status["state"], status["pid"]) == ("running", daemon.pid)
    stop = uema.spawn("stop", "a")
    (tmp_path / "ready").touch()
    assert stop.wait() == daemon.wait() == 0
    assert uema.status("a")["reason"] == "asked to stop"


def test_a_new_number_of_workers_holds_at_once_and_changes_nothing(real, monkeypatch):
    from uema.lifecycle.training.scheduler import TrainingScheduler

    real.live("a", 30, "--set=daemon.workers=3")
    asked, spread = [], TrainingScheduler.spread_over
    monkeypatch.setattr(
        TrainingScheduler, "spread_over", lambda *a: asked.append(a[1]) or spread(*a)
    )
    digest = real.live("a", 50, "--set=daemon.workers=1")["digest"]
    assert asked[-1] == 1
    assert digest == real.live("b", 50)["digest"]


def test_sigusr1_commits_and_a_kill_then_loses_only_what_came_after(uema):
    daemon = uema.daemon("a", *NO_MORE_COMMITS, COUNTING_TICK_SECONDS="0.05")
    assert uema.status("a")["committed_tick"] == 0
    daemon.send_signal(signal.SIGUSR1)
    committed = uema.wait_until("a", lambda status: status["committed_tick"])["committed_tick"]
    seen = uema.wait_until("a", lambda status: status["tick"] > committed)["tick"]
    daemon.kill()
    daemon.wait()
    status = uema.status("a")
    assert status["lost_ticks"] >= seen - committed
    assert (status["state"], status["pid"], status["tick"]) == ("crashed", None, committed)
    assert committed < 1000  # So it was the signal, and neither the timer nor a full segment.


def test_pause_resume_and_stop_return_once_done(stored, straight):
    daemon = stored.daemon("a")
    assert f"already running in process {daemon.pid}" in stored.refused("start", "a", status=1)
    stored("pause", "a")
    paused = stored.status("a")
    assert (paused["state"], paused["tick"]) == ("paused", paused["committed_tick"])
    stored("assess", "a@50")
    assert stored.status("a")["tick"] == paused["tick"]
    stored("resume", "a")
    assert stored.status("a")["state"] == "running"
    stored.wait_until("a", lambda status: status["tick"] > paused["tick"])
    stored("stop", "a")
    assert_as_if_undisturbed(stored, straight)
    assert daemon.wait() == 0 and "not running" in stored.refused("pause", "a", status=1)
    logged = [entry["event"] for entry in stored.json("logs", "a", "--lines=9999")]
    assert {"started", "paused", "resumed", "committed", "stopped"} <= set(logged)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_detached_daemon_is_followed_stopped_and_resumed(uema):
    pace = {"COUNTING_TICK_SECONDS": "0.005"}
    try:
        uema("start", "a", "--preset=tiny", "--detach", "--for=2m", **pace)
        first = uema.status("a")
        assert first["state"] == "running" and os.getsid(first["pid"]) == first["pid"]
        follower = uema.spawn("history", "a", "--follow", "--json", output=subprocess.PIPE)
        opening = os.read(follower.stdout.fileno(), 1).decode()
        tick = uema.status("a")["tick"]
        uema.wait_until("a", lambda status: status["tick"] > tick + 160)
        uema("stop", "a")
        assert json.loads(opening + follower.communicate()[0]) == uema.json("history", "a")
        uema("resume", "a", **pace)
        assert uema.status("a")["pid"] not in (None, first["pid"])
    finally:
        uema.attempt("stop", "a")


def test_a_halt_pauses_and_says_why(uema):
    daemon = uema.spawn("start", "a", "--preset=tiny", "--until=90", COUNTING_HALT_TICK="70")
    wait_for(lambda: '"paused"' in uema.attempt("status", "a", "--json").out)
    status = uema.status("a")
    assert (status["committed_tick"], status["reason"]) == (70, "three failures in a row")
    uema("resume", "a")
    assert daemon.wait() == 0 and uema.status("a")["tick"] == 90


def test_quiet_hours_and_a_low_disk_hold_a_life_until_its_time_is_up(uema):
    hours = "-".join(f"{datetime.now() + timedelta(hours=shift):%H:%M}" for shift in (-1, 1))
    holds = (f"--set=daemon.quiet_hours={hours}", "--set=daemon.min_free_mb=1e9")
    said = uema.attempt("start", "a", "--for=0.3s", *holds).err
    assert "quiet hours" in said and "MB free" in said and uema.status("a")["tick"] == 0
    lifted = ("--set=daemon.quiet_hours=none", "--set=daemon.min_free_mb=0")
    uema("start", "a", "--until=5", *lifted)
    assert uema.json("config", "a")["daemon"]["quiet_hours"] is None


def test_a_renamed_home_is_given_the_last_commit_and_the_reason(stored, straight):
    daemon = stored.daemon("a", *NO_MORE_COMMITS, COUNTING_TICK_SECONDS="0.05")
    seen = stored.status("a")["tick"]
    with closing(
        Shell(stored.path.rename(stored.path.with_name("new")), stored.database_url)
    ) as new:
        new("stop", "a")
        assert daemon.wait() == 1 and f"renamed to {new.path}" in daemon.stderr.read()
        status = new.status("a")
        assert "renamed" in status["reason"] and status["committed_tick"] >= seen
        assert not stored.path.exists()
        assert_as_if_undisturbed(new, straight, *NO_MORE_COMMITS)


def test_a_tick_reads_its_past_from_a_home_that_was_renamed_meanwhile(uema, monkeypatch):
    uema.live("a", 199)
    moved, replay = uema.path.with_name("new"), counting.Organism._replay

    def rename_and_replay(organism):
        if uema.path.exists():
            uema.path.rename(moved)
        replay(organism)

    monkeypatch.setattr(counting.Organism, "_replay", rename_and_replay)
    assert "renamed" in uema.refused("start", "a", "--quiet", "--until=300", status=1)
    moved.rename(uema.path)
    assert uema.status("a")["committed_tick"] >= 200


def test_a_daemon_ends_when_its_home_is_removed_and_does_not_make_it_again(uema):
    daemon = uema.daemon("a")
    uema("pause", "a")
    assert "`stop` it first" in uema.refused("delete", "a", "--yes", status=1)
    with uema.home.database.write():  # So that it makes no journal meanwhile.
        shutil.rmtree(uema.path)
        assert daemon.wait() == 1 and "was removed" in daemon.stderr.read()
    assert not uema.path.exists()


def test_a_stage_that_cannot_come_is_not_waited_for(uema):
    never = ("--set=stages.earned=false", "--set=stages.force_every=none")
    assert "can never come" in uema.refused("start", "a", "--until=coherence", *never)
    assert uema.json("list") == []
    uema.live("a", 5, *never)
    uema.live("a", "slots")
    assert "can never come" in uema.refused("start", "a", "--until=dynamics", "--detach")
    uema("start", "a", "--until=dynamics", "--for=0.05s")
    forced_later = "--set=schedule={tick: 9, set: {stages.force_every: 10}}"
    assert uema.live("b", "dynamics", *never, forced_later)["stage"] == "dynamics"
    ended = "--set=schedule={tick: 9, set: {stages.earned: false, stages.force_every: null}}"
    assert "can never come" in uema.live("c", "dynamics", ended)["reason"]


def test_birth_says_what_it_found_once_and_a_comment_makes_no_other_body(real, tmp_path):
    body = tmp_path / "arm.xml"
    body.write_text(ARM.replace(' ctrlrange="-1 1"', ""))
    start = ("start", "a", "--preset=tiny", "--until=0", f"--body={body}")
    start += ("--set=body.control=torque",)
    said = real.attempt(*start).err
    assert "eyes: above" in said and "toys: puck" in said and "missing senses: vestibular" in said
    assert "warning: the model sets no limit" in said
    body.write_text(body.read_text().replace("<worldbody>", "<!-- mine --><worldbody>"))
    again = real.attempt(*start)
    assert again.status == 0 and "eyes:" not in again.err


def test_a_rotated_log_stays_private(tmp_path, monkeypatch):
    monkeypatch.setattr("uema.lifecycle.daemon.log._FILE_BYTES", 100)
    path = tmp_path / "log.jsonl"
    path.touch(0o600)
    with open_log(path) as log:
        for tick in range(3):
            log.info("committed", tick=tick)
    assert [entry["tick"] for entry in entries(path)] == [1, 2]
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


def test_the_warnings_of_mujoco_reach_the_log(uema, monkeypatch):
    def warn(_organism, _was_asleep):
        logging.getLogger("uema.mujoco").warning("the contact buffer is full")
        return []

    monkeypatch.setattr("tests.support.counting.Organism._develop", warn)
    uema.live("a", 1)
    [entry] = [entry for entry in uema.json("logs", "a") if entry["event"] == "mujoco"]
    assert (entry["level"], entry["message"]) == ("warning", "the contact buffer is full")


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("only root can mount a small disk to fill")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_pauses_the_life_until_there_is_room(small_disk, straight, tmp_path):
    with closing(Shell(small_disk / "home")) as uema:
        uema.daemon("a", "--set=daemon.min_free_mb=0", "--set=daemon.commit_seconds=0.2")
        with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
        paused = uema.wait_until("a", lambda status: status["state"] == "paused")
        assert paused["reason"] == "the disk is full"
        assert uema.events("a", "birth") and uema.json("verify")["damaged"] == []
        (small_disk / "filler").unlink()
        uema.wait_until("a", lambda status: status["committed_tick"] > paused["tick"])
        uema("stop", "a")
        assert uema.events("a", "fault")[0]["cause"] == "the disk is full"
        assert_as_if_undisturbed(uema, straight)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_checkpoint_that_finds_no_room_is_written_when_there_is_some(uema):
    large = {"COUNTING_STATE_BYTES": "3000000"}
    daemon = uema.daemon("a", "--set=daemon.commit_seconds=0.2", **large)
    limits = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
    paused = uema.wait_until("a", lambda status: status["state"] == "paused")
    assert paused["reason"] == "the disk is full" and paused["tick"] > paused["committed_tick"]
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, limits)
    uema.wait_until("a", lambda status: status["committed_tick"] > paused["tick"])
    uema("stop", "a")
    assert "nothing to free" in uema("gc") and uema.json("verify")["damaged"] == []


@contextmanager
def outage(shell, request):
    if shell.home.database.file:
        with closing(sqlite3.connect(shell.home.database.file, timeout=60)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield
        return
    server, name = (
        request.getfixturevalue("postgres_server"),
        sa.make_url(shell.database_url).database,
    )
    server.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    server.exec_driver_sql(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    yield
    server.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_an_unreachable_database_stalls_the_life_and_loses_nothing(stored, straight, request):
    daemon = stored.daemon("a")
    log = stored.home.folders()[0].log

    def stalls():
        entries = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
        return [entry["tick"] for entry in entries if "unavailable" in entry.get("reason", "")]

    with outage(stored, request):
        [stalled_at] = wait_for(stalls)
    stored.wait_until("a", lambda status: status["tick"] > stalled_at)
    # Even a daemon that must end during the outage keeps every tick.
    with outage(stored, request):
        wait_for(lambda: len(stalls()) > 1)
        daemon.terminate()
        assert daemon.wait() == 0
    assert stored.live("a", 0)["tick"] == stalls()[-1]
    assert_as_if_undisturbed(stored, straight)


def test_eight_lives_and_many_readers_share_one_home(stored, straight):
    often = ("--preset=tiny", "--until=300", "--set=daemon.commit_seconds=0.3", "--quiet")
    daemons = [stored.spawn("start", n, *often, COUNTING_TICK_SECONDS="0.01") for n in "abcdefgh"]
    wait_for(lambda: len(stored.json("list")) == 8)
    readers = [stored.spawn("history", name, "--follow") for name in "abcd"]
    wait_for(lambda: {life["tick"] for life in stored.json("list")} == {300})
    assert [process.communicate()[1] for process in daemons + readers] == [""] * 12
    digest = straight.live("a", 300)["digest"]
    assert [life["digest"] for life in stored.json("list")] == [digest] * 8


def test_a_few_seeded_kills(tmp_path):
    with closing(Soak(tmp_path, seed=0)) as soak:
        soak.run(kills=5)
    assert sum(soak.kills.values()) == 5 and len(soak.kills) == 5


def test_unstable_physics_and_a_non_finite_loss_pause_the_real_organism(real):
    real.variables["UEMA_TEST_STAND_IN"] = "tests.support.poisoned"
    real.live("a", 0)
    real.spawn("start", "a", "--quiet")
    physics = real.wait_until("a", lambda status: status["state"] == "paused")
    assert physics["committed_tick"] == 53 and "unstable 3 times" in physics["reason"]
    real("resume", "a")
    loss = real.wait_until("a", lambda status: status["state"] == "paused")
    assert "non-finite numbers 3 times" in loss["reason"]
    causes = [fault["cause"] for fault in real.events("a", "fault")]
    assert causes == ["unstable physics"] * 3 + ["non-finite loss"] * 3
    # The remedies are part of the life, so living through them again matches the recording.
    real("branch", "a@60", "b")
    real("branch", f"a@{loss['tick'] - 1}", "c")
