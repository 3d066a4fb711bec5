import pytest

from uema.lifecycle.lives import branching
from uema.lifecycle.lives.names import lineage_at
from uema.storage import collection
from uema.storage.writer import taking_over


def data_bytes(shell):
    return sum(path.stat().st_size for path in shell.path.glob("lives/*/data/*"))


def test_deleting_a_parent_frees_only_what_no_branch_needs(stored, straight):
    stored.live("a", 200)
    stored.live("a", 600)
    stored("branch", "a@170", "b")
    stored("branch", "b", "c")
    before = data_bytes(stored)
    freed, kept = collection.freed_by_deleting(stored.home, lineage_at(stored.home, "a").life)
    stored("delete", "a", "--yes")
    assert data_bytes(stored) == before - freed and freed > kept > 0
    stored("delete", "b", "--yes")
    stored("gc", "--yes")

    assert stored.live("c", 400)["digest"] == straight.live("a", 400)["digest"]
    assert stored.arrays("c") == straight.arrays("a")
    stored("branch", "c@50", "early")
    assert stored("list").count("deleted") == 2
    assert stored.live("a", 5)["parent"] is None  # The name is free again.

    for name in ("a", "c", "early"):
        stored("delete", name, "--yes")
    assert list(stored.path.glob("lives/*")) == [] and "no lives" in stored("list")


def test_delete_and_gc_ask_first(uema):
    uema.live("a", 10)
    orphan = uema.files("a", "episodes")[0][1].with_name(".cut-short.tmp")
    orphan.write_bytes(bytes(5000))
    assert "5 kB" in uema("gc", stdin="n\n") and "frees" in uema("delete", "a", stdin="n\n")
    assert "--yes" in uema.refused("delete", "a", status=1)
    assert orphan.exists() and uema.status("a")["tick"] == 10
    uema("gc", stdin="y\n")
    assert not orphan.exists() and uema.json("verify")["damaged"] == []
    uema("delete", "a", stdin="y\n")
    assert uema.json("list") == []


@pytest.mark.parametrize("part", ["", "data"])
def test_a_life_behind_a_link_is_deleted_whole_and_nothing_else_is(uema, tmp_path, part):
    uema.live("a", 10)
    link = uema.home.folders()[0].path / part
    link.symlink_to(disk := link.rename(tmp_path / "disk"))
    (disk / "notes.txt").write_text("mine")
    assert "nothing to free" in uema("gc")
    uema("delete", "a", "--yes")
    assert [path.name for path in disk.iterdir()] == ["notes.txt"]
    assert list(uema.home.lives.iterdir()) == [] and "nothing to free" in uema("gc")


def test_gc_finishes_the_deletion_of_a_linked_folder(uema, tmp_path):
    uema.live("a", 10)
    folder = uema.home.folders()[0].path
    folder.with_suffix(".discarded").symlink_to(folder.rename(tmp_path / "disk"))
    uema("delete", "a", "--yes")
    uema("gc", "--yes")
    assert list(uema.home.lives.iterdir()) == [] and not (tmp_path / "disk").exists()


def test_gc_frees_what_a_kill_left_and_what_was_thinned_but_no_unknown_file(uema, short_memory):
    uema.live("a", 200)
    thinned = uema.files("a", "checkpoint")[-1][1]
    backup, [folder] = thinned.read_bytes(), uema.home.folders()
    unknown = folder.data / folder.write_file(b"of another copy", ".safetensors")
    uema.live("a", 800)
    assert not thinned.exists()
    thinned.write_bytes(backup)
    with taking_over(uema.home, lineage_at(uema.home, "a").life, "running") as killed:
        uncommitted = uema.home.path_of(killed.write_file("checkpoint", b"x", ".safetensors", 9, 9))
    uema("gc", "--yes")
    assert [path.exists() for path in (thinned, uncommitted, unknown)] == [False, False, True]
    assert "no commit lists: 1" in uema("verify")


def test_gc_beside_a_daemon_takes_nothing_from_it(stored, straight):
    daemon = stored.daemon("a", "--set", "daemon.commit_seconds=0.05")
    assert "already running" in stored.refused("delete", "a", "--yes", status=1)
    in_flight = stored.files("a", "episodes")[0][1].with_name("written-and-not-yet-listed")
    in_flight.touch()
    for _ in range(8):
        stored("gc", "--yes")
        assert stored.json("verify")["damaged"] == []
    stored("stop", "a")
    assert daemon.wait() == 0 and in_flight.exists()
    status = stored.status("a")
    assert straight.live("a", status["tick"])["digest"] == status["digest"]


def test_a_branch_survives_delete_and_gc_while_it_is_being_made(stored, straight, monkeypatch):
    stored.live("a", 600)

    def sabotage(done, _total):
        if done == 1:
            stored("delete", "a", "--yes")
            stored("gc", "--yes")

    for variable, value in stored.variables.items():
        monkeypatch.setenv(variable, value)
    branching.branch(lineage_at(stored.home, "a@500"), "b", {}, sabotage)
    assert [life["name"] for life in stored.json("list")] == ["b"]
    assert stored.live("b", 700)["digest"] == straight.live("a", 700)["digest"]


@pytest.fixture
def short_memory(monkeypatch):
    """The same rules at a tenth of their scale, and less."""
    monkeypatch.setattr("uema.lifecycle.lives.life.SEGMENT_TICKS", 100)
    monkeypatch.setattr("uema.storage.retention.Spacing.keeps", lambda _, tick: tick % 1000 == 0)
    monkeypatch.setattr("uema.storage.retention.RECENT_TICKS", 300)
    monkeypatch.setattr("uema.storage.retention.LEAD_IN_TICKS", 50)
    monkeypatch.setattr("uema.storage.retention.DROP_GRACE_TICKS", 200)


def test_old_checkpoints_are_thinned_but_not_at_stages_or_branch_points(stored, short_memory):
    stored.live("a", 400)
    stored("branch", "a@350", "b")
    stored.live("a", 2100)
    kept = stored.files("a", "checkpoint")
    assert [file.start for file, _ in kept] == [
        *(0, 40, 80, 120, 160, 300, 1000),
        *(1600, 1700, 1800, 1900, 2000, 2100),
    ]
    assert set(kept[0][1].parent.glob("*.safetensors")) == {path for _, path in kept}
    assert sum(file.stop - file.start for file, _ in stored.files("a", "episodes")) == 2100


def test_a_budget_drops_old_episodes_but_not_those_of_a_branch(stored, short_memory, tmp_path):
    stored.live("a", 200)
    stored("branch", "a", "b")
    inherited = stored.arrays("b")
    status = stored.live("a", 1500, "--set", "daemon.disk_budget_mb=0.1")

    drops = stored.events("a", "intervention")
    assert {drop["cause"] for drop in drops} == {"disk budget"}
    dropped = sorted(start for drop in drops for start, _ in drop["dropped"])
    assert dropped == [200, 300, 400, 500, 600, 700, 800]
    assert min(file.start for file, _ in stored.files("a", "episodes") if file.start >= 200) == 700
    assert stored.arrays("b") == inherited and stored.json("verify")["damaged"] == []
    assert "ticks 700 to 1499" in stored("export", "a", tmp_path / "rest.zarr")
    assert "dropped" in stored.refused("export", "a", tmp_path / "x", "--since=0", status=1)

    # Re-living needs the dropped ticks, and a checkpoint does not.
    assert "a@200 or a@1000" in stored.refused("branch", "a@700", "c", status=1)
    stored("branch", "a@1000", "c")
    assert stored.live("c", 1100)["tick"] == 1100
    assert stored.json("config", "c")["daemon"]["disk_budget_mb"] is None
    # Across a drop, the fallback lives the same ticks again.
    for _, path in stored.files("a", "checkpoint")[-2:]:
        path.unlink()
    assert stored.live("a", 1500)["digest"] == status["digest"]
