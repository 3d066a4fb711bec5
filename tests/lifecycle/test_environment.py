"""What a life is told when its environment changes, and what the machine lets it use."""

import math
import platform
import re

import pytest

from uema.cli import wording
from uema.lifecycle import resources
from uema.lifecycle.lives import exactness, loader

OTHER = {"MKL_CBWR": "AUTO,STRICT", "COUNTING_UPGRADE": "1"}
NO_STAGES = "--set=stages.force_every=none"


def test_start_says_what_can_still_be_branched_and_all_of_it_stays_so(uema):
    uema.live("a", 130, NO_STAGES, "--set=daemon.checkpoint_every=50")
    said = uema.attempt("start", "a", "--until=140", "--quiet", **OTHER).err
    assert re.search(r"switches .* -> .*MKL_CBWR=AUTO,STRICT.* no longer .* exactly", said)
    assert "checkpoints 0, 50, 100, 130, and at any tick from 130 on" in said
    for until in range(141, 148):  # Enough commits to thin out any checkpoint that is not kept.
        assert uema.attempt("start", "a", f"--until={until}", "--quiet", **OTHER).err == ""
    for tick in (0, 50, 100, 130, 135):
        uema("branch", f"a@{tick}", f"b{tick}", **OTHER)
    assert "re-lived" in uema.refused("branch", "a@120", "c", status=1, **OTHER)

    back = uema.attempt("start", "a", "--until=150", "--quiet").err
    assert "any tick from 0 to 130 or from 147 on" in back
    uema("branch", "a@120", "c")
    assert [note["tick"] for note in uema.events("a", "environment")] == [130, 147]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_daemon_in_the_background_has_it_said_too(uema):
    uema.live("a", 10)
    try:
        said = uema.attempt("resume", "a", COUNTING_TICK_SECONDS="0.01", **OTHER).err
    finally:
        uema("stop", "a")
    assert "at any tick from 10 on" in said


def test_what_an_old_life_did_not_record_is_no_difference():
    now = loader.environment() | {"processor": "Apple M2"}
    old = {key: now[key] for key in ("torch", "python")} | {"processor": platform.machine()}
    now.pop("preloaded", None)
    assert exactness.differences(old, now) == {}
    assert set(exactness.differences(old | {"preloaded": "a.so", "torch": "1"}, now)) == {
        "preloaded",
        "torch",
    }
    assert set(exactness.differences(now | {"processor": "Apple M1"}, now)) == {"processor"}


def test_a_long_list_of_checkpoints_is_shortened_and_a_gpu_promises_no_range():
    reach = {"checkpoints": [0, 70, *range(4500, 90_001, 4500), 90_100], "ranges": []}
    details = {"changes": {"device": {"from": "cpu", "to": "cuda"}}, "branchable": reach}
    said = " ".join(wording.exactness_lines("a", 90_100, details))
    assert "0, 70, 4500, then every 4500 ticks to 90000, 90100" in said
    assert "GPU" in said and "any tick" not in said


@pytest.fixture
def control_groups(tmp_path, monkeypatch):
    def make(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_ROOT", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("os.sysconf", {"SC_PHYS_PAGES": 8e6, "SC_PAGE_SIZE": 4000}.get)
    return make


def test_without_control_groups_the_machine_is_the_limit(control_groups):
    assert (resources.cores(), resources.usable_cores(), resources.default_jobs()) == (
        math.inf,
        64,
        21,
    )


def test_the_tightest_group_above_a_process_limits_its_jobs(control_groups):
    limits = {"job/cpu.max": "400000 100000", "job/step/cpu.max": "max 100000"}
    limits |= {"job/memory.max": "max", "job/step/memory.max": 5 * 10**9}
    control_groups("0::/job/step", limits)
    assert (resources.usable_cores(), resources.default_jobs()) == (4, 3)


def test_a_container_with_version_1_and_half_a_core_runs_one_job(control_groups):
    limits = {"cpu/cpu.cfs_quota_us": 50_000, "cpu/cpu.cfs_period_us": 100_000}
    limits["memory/memory.limit_in_bytes"] = 10**9
    control_groups("4:memory:/docker/1\n1:cpu,cpuacct:/docker/1", limits)
    assert (resources.memory_bytes(), resources.usable_cores(), resources.default_jobs()) == (
        1e9,
        1,
        1,
    )
