"""A study on a real Ray cluster of two nodes, on loopback."""

import csv
import os
import secrets
import signal
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

import pytest

from tests.support.shell import Shell, wait_for

#: The first keeps every Ray server on 127.0.0.1. The last three let a lost node be missed soon.
VARIABLES = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Outside Kubernetes a head node asks the clouds' metadata services where it is, even so.
    "KUBERNETES_SERVICE_HOST": "127.0.0.1",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
    "RAY_worker_niceness": "0",
    "COUNTING_TICK_SECONDS": "0.002",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_failure_threshold": "4",
    "RAY_health_check_initial_delay_ms": "0",
}
STUDY = """seeds = [0, 1]
ticks = 3000
figures = ["count.*"]
settings.daemon.commit_seconds = 0.2
"""


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@pytest.mark.parametrize("new_database", ["postgres"], indirect=True)
def test_a_lost_nodes_life_goes_on_elsewhere_and_ends_as_a_local_one(new_database, uema, tmp_path):
    study = tmp_path / "s.toml"
    study.write_text(STUDY)
    with ExitStack() as stack:
        shared = stack.enter_context(closing(Shell(tmp_path / "shared", new_database())))
        # The path of a socket in pytest's folder would be too long.
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        inherited = {name: shared.variables[name] for name in ("PYTHONPATH", "UEMA_TEST_STAND_IN")}
        stack.enter_context(mock.patch.dict(os.environ, VARIABLES | inherited, RAY_TMPDIR=folder))
        from ray.cluster_utils import Cluster

        cluster = Cluster(shutdown_at_exit=False)
        stack.callback(cluster.shutdown)
        usual = {"num_cpus": 1, "object_store_memory": 80_000_000, "include_dashboard": False}
        _, second = (cluster.add_node(node_ip_address="127.0.0.1", **usual) for _ in range(2))
        raylet = second.all_processes["raylet"][0].process.pid
        driver = shared.spawn("cohort", study, f"--ray={cluster.address}")

        def living_on_the_second():
            assert driver.poll() is None, driver.stderr.read()
            lives = [shared.status(life["name"]) for life in shared.json("list")]
            begun = [life for life in lives if life["pid"] and 0 < life["committed_tick"] < 3000]
            return [life for life in begun if parent_of(life["pid"]) == raylet]

        [lost] = wait_for(living_on_the_second)
        for pid in (raylet, lost["pid"]):
            os.kill(pid, signal.SIGKILL)
        cluster.remove_node(second, allow_graceful=False)
        assert shared.status(lost["name"])["committed_tick"] < 3000
        assert driver.wait() == 0, driver.stderr.read()
        on_the_cluster = list(csv.reader(study.with_suffix(".csv").open()))
        uema("cohort", study, COUNTING_TICK_SECONDS="0")
        assert list(csv.reader(study.with_suffix(".csv").open())) == on_the_cluster
        for life in ("s-0", "s-1"):
            assert shared.status(life)["digest"] == uema.status(life)["digest"]
        starts = [e["tick"] for e in shared.json("logs", lost["name"]) if e["event"] == "started"]
        assert starts[-1] >= lost["committed_tick"] > starts[0] == 0


def test_a_worker_that_comes_back_cannot_write_to_a_life_that_has_gone_on(stored, straight):
    frozen = stored.daemon("a", "--set=daemon.commit_seconds=50")
    with stored.home.database.write():  # So that it is not frozen inside a transaction.
        frozen.send_signal(signal.SIGSTOP)
    # A shared folder takes the lock away from a host that has fallen silent.
    [lock] = stored.path.glob("lives/*/lock")
    lock.unlink()
    until = stored.status("a")["tick"] + 3000
    digest = stored.live("a", until)["digest"]
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait() == 1 and "taken over" in frozen.stderr.read()
    assert stored.status("a")["digest"] == digest == straight.live("a", until)["digest"]
    assert "0 damaged" in stored("verify")


def test_a_cluster_needs_a_database_that_its_nodes_can_share(uema, tmp_path):
    (tmp_path / "s.toml").write_text(STUDY)
    assert "needs PostgreSQL" in uema.refused("cohort", tmp_path / "s.toml", "--ray=auto")
