"""The real organism, disturbed in every way, ends as if it had run straight through.

Only the digest of the whole state and every exported array are compared, and the moments of
disturbance are read from the recording. A new part, column or stage is covered by that alone.
"""

import signal
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.shell import Shell
from uema.agent.common.vocabulary import STAGES

END = 240
#: A sleep in every stage, and a change of scene and a lesion on the way.
SETTINGS = (
    "--set=sleep.awake_ticks=25",
    "--set=sleep.asleep_ticks=14",
    "--set=schedule=[{tick: 100, set: {scene.name: playroom, lesions.touch: 0.5}}]",
)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    with closing(Shell(tmp_path_factory.mktemp("exact") / "home", stand_in=False)) as shell:
        digest = shell.live("a", END, *SETTINGS)["digest"]
        yield SimpleNamespace(shell=shell, digest=digest, arrays=shell.arrays("a"))


def assert_same(shell, name, reference):
    arrays = shell.arrays(name)
    assert [key for key in reference.arrays if arrays.get(key) != reference.arrays[key]] == []
    assert shell.status(name)["digest"] == reference.digest


def test_stopping_in_every_stage_asleep_and_awake_changes_nothing(real, reference):
    stage, asleep = (
        np.frombuffer(reference.arrays[key][1], np.uint8) for key in ("stage", "asleep")
    )
    phases = [
        np.flatnonzero((stage == s) & (asleep == a)) for s in range(len(STAGES)) for a in (0, 1)
    ]
    for tick in sorted(int(ticks[len(ticks) // 2]) for ticks in phases):
        real.live("a", tick, *SETTINGS)
    assert real.json("assess", "a")
    real.live("a", END)
    assert_same(real, "a", reference)
    assert real("history", "a") == reference.shell("history", "a")


def test_pausing_signalling_and_killing_a_daemon_changes_nothing(real, reference):
    real("start", "a", "--preset=tiny", "--until=0", *SETTINGS)
    daemon = real.spawn("start", "a", f"--until={END}", "--set=daemon.commit_seconds=0.1")
    real.wait_until("a", lambda status: status["committed_tick"] > 0)
    real("pause", "a")
    daemon.send_signal(signal.SIGUSR1)
    paused_at = real.status("a")["tick"]
    real("resume", "a")
    real.wait_until("a", lambda status: status["committed_tick"] > paused_at)
    daemon.kill()
    daemon.wait()
    assert real.status("a")["state"] == "crashed"
    real.live("a", END, "--set=daemon.commit_seconds=30")
    assert_same(real, "a", reference)


def test_an_unchanged_branch_repeats_its_parent_and_a_reseeded_one_does_not(real, reference):
    uema = reference.shell
    uema("branch", "a@111", "same")
    uema.live("same", END)
    assert_same(uema, "same", reference)
    uema("branch", "a@111", "sham", "--reseed=1")
    uema.live("sham", 150)
    assert uema.json("compare", "a", "sham")["parted"][0]["first_difference"] >= 111


PENDULUM = """<mujoco><include file="arm.xml"/><actuator><motor joint="j"/></actuator></mujoco>"""
ARM = """<mujoco><worldbody><body><joint name="j" axis="0 1 0"/>
<geom type="capsule" size="0.02" fromto="0 0 0 {} 0 0"/></body></worldbody></mujoco>"""


def test_a_life_keeps_its_own_copy_of_its_model(real, tmp_path):
    scene, arm = tmp_path / "my scene.xml", tmp_path / "arm.xml"
    scene.write_text(PENDULUM)
    arm.write_text(ARM.format(0.2))
    digest = real.live("straight", 50, "--body", scene)["digest"]
    real.live("a", 20, "--body", scene)
    real.live("a", 25, "--body", scene)
    arm.write_text(ARM.format(0.3))
    assert "is not the model that 'a' was born with" in real.refused("start", "a", "--body", scene)
    arm.unlink()
    assert "arm.xml" in real.refused("start", "new", "--body", scene)
    scene.unlink()
    real("branch", "a@10", "b")
    real("delete", "a", "--yes")
    real("pack", "b", tmp_path / "b.pack")
    real("unpack", tmp_path / "b.pack", "--name=c")
    assert real.live("c", 50)["digest"] == digest
    assert real.json("config", "c")["body"]["model"] == "my scene.xml"
