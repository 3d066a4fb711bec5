"""Nothing that a life has listed is deleted, and what comes back is taken up again."""

import json
import shutil

import pytest
import zarr

from tests.support.permissions import as_ordinary_user
from tests.support.shell import flip_bit
from uema.lifecycle.lives.names import life_named
from uema.storage.records import Commit, EventRecord
from uema.storage.writer import taking_over

#: The stand-in then computes otherwise, as a real mind does under this switch.
OTHER_PROCESSOR = {"COUNTING_UPGRADE": "2", "ATEN_CPU_CAPABILITY": "other"}


def contents(shell):
    return {path: path.read_bytes() for path in shell.path.glob("lives/*/data/*")}


def try_everything(shell):
    for command in (["verify", "--repair", "--yes"], ["gc", "--yes"], ["rebuild"], ["gc", "--yes"]):
        shell.attempt(*command)


def episodes_from(shell, tick):
    return next(path for file, path in shell.files("a", "episodes") if file.start == tick)


@pytest.mark.parametrize("part", ["", "data", "manifests"])
@pytest.mark.parametrize("is_linked", [True, False])
def test_a_folder_that_is_away_loses_nothing(stored, tmp_path, part, is_linked):
    digest = stored.live("a", 60)["digest"]
    place, before = stored.home.folders()[0].path / part, contents(stored)
    away = place.rename(tmp_path / "away")
    if is_linked:
        place.symlink_to(tmp_path / "disk")
    answer = stored.attempt("verify")
    assert answer.status == 1 and ("is away" if is_linked else "is missing") in answer.out
    try_everything(stored)
    if is_linked or part != "manifests":  # Those are written again from their copies.
        stored.refused("start", "a", "--until=70", status=1)
        assert not place.exists()
        away.rename(tmp_path / "disk" if is_linked else place)
    assert "nothing to free" in stored("gc") and contents(stored) == before
    assert stored.json("verify")["files"] == len(before)
    assert stored.live("a", 60)["digest"] == digest and stored.events("a", "fault") == []


def test_a_branch_that_is_away_during_a_rebuild_keeps_what_it_inherits(uema, tmp_path):
    uema.live("a", 60)
    uema("branch", "a", "b")
    uema("delete", "a", "--yes")
    arrays, place = uema.arrays("b"), uema.home.folder(life_named(uema.home, "b").id).path
    away = place.rename(tmp_path / "away")
    place.symlink_to(tmp_path / "disk")
    (uema.path / "catalogue.sqlite").unlink()
    assert "could not be used" in uema.refused("rebuild", status=1)
    assert "may hold a branch" in uema.refused("gc", "--yes", status=1)
    away.rename(tmp_path / "disk")
    assert "lacks 'b'" in uema.refused("verify", status=1)
    uema("verify", "--repair")
    assert uema.arrays("b") == arrays


def test_unreadable_files_are_kept_and_used_again_once_they_can_be_read(stored, straight):
    stored.live("a", 200)
    before = contents(stored)
    for path in before:
        path.chmod(0)
    with as_ordinary_user():
        found = json.loads(stored.attempt("verify", "--json").out)["damaged"]
        assert [file["now"] for file in found] == ["unreadable"] * len(before)
        assert "--yes" in stored.refused("verify", "--repair", status=1)
        assert stored.events("a", "file") == []
        assert "Permission denied" in stored.refused("start", "a", status=1)
        try_everything(stored)
        assert "cannot go on" in stored.refused("verify", status=1)
    for path in before:
        path.chmod(0o600)
    assert contents(stored) == before and stored.json("verify")["set_aside"] == []
    assert stored.live("a", 300)["digest"] == straight.live("a", 300)["digest"]
    changes = [event["change"] for event in stored.events("a", "file")]
    assert changes == ["set aside"] * len(before) + ["taken up"] * len(before)


def test_a_read_only_backup_is_sound_and_verify_says_that_it_cannot_be_started(uema):
    uema.live("a", 10)
    uema.home.folders()[0].data.chmod(0o500)
    with as_ordinary_user():
        assert "read-only" in uema("verify")


def test_a_checkpoint_that_start_cannot_read_is_never_removed(uema):
    uema.live("a", 200)
    path = uema.files("a", "checkpoint")[-1][1]
    path.chmod(0)
    with as_ordinary_user():
        for tick in range(201, 208):
            uema.live("a", tick)
        uema("gc", "--yes")
    path.chmod(0o600)
    assert path in [path for _, path in uema.files("a", "checkpoint")]


def test_what_another_processor_cannot_restore_is_kept_and_exports_say_so(stored, tmp_path):
    stored.live("a", 400)
    whole = stored.arrays("a")
    paths = [episodes_from(stored, 80), stored.files("a", "dreams")[-1][1]]
    for path in paths:
        flip_bit(path)
    before = contents(stored)
    declined = stored.attempt("verify", "--repair", stdin="n\n", **OTHER_PROCESSOR)
    assert declined.status == 1 and "another processor" in declined.out
    assert "ATEN_CPU_CAPABILITY=other" in declined.out
    assert "2 set aside" in stored("verify", "--repair", stdin="y\n", **OTHER_PROCESSOR)
    assert "nothing to free" in stored("gc") and contents(stored) == before

    stored("export", "a", tmp_path / "rest.zarr")
    rest = zarr.open_group(tmp_path / "rest.zarr", mode="r")
    gap, earlier, dreams = rest.attrs["left_out"]
    assert rest["tick"][0] == 120 and gap == "ticks 80 to 119 have been set aside"
    assert "--until 80" in earlier and "dreams" in dreams
    assert gap in stored.refused("export", "a", tmp_path / "x.zarr", "--since=0", status=1)
    assert stored("pack", "a", tmp_path / "a.pack").count("Left out") == 2

    assert "2 restored" in stored("verify", "--repair")
    assert stored.arrays("a") == whole


def test_episodes_from_a_backup_are_replayed_again_and_never_expire(uema, monkeypatch):
    monkeypatch.setattr("uema.storage.retention.DROP_GRACE_TICKS", 0)
    uema.live("a", 200)
    whole, path = uema.arrays("a"), episodes_from(uema, 80)
    backup = path.read_bytes()
    path.unlink()
    uema("verify", "--repair", "--yes", **OTHER_PROCESSOR)
    uema.live("a", 300)
    path.write_bytes(backup)
    assert "nothing to free" in uema("gc")
    digest = uema.live("a", 500)["digest"]
    dropped, back = uema.events("a", "intervention")
    assert dropped["dropped"] == back["taken_up"] == [[80, 120]]
    assert uema.arrays("a", "--until=200") == whole
    # Both changes are part of the life, so it can be lived again across them.
    for _, checkpoint in uema.files("a", "checkpoint")[-2:]:
        checkpoint.unlink()
    assert uema.live("a", 500)["digest"] == digest


def test_files_that_version_0_1_gave_up_are_taken_up_from_a_backup(uema):
    uema.live("a", 200)
    whole = uema.arrays("a")
    backup = {
        p: p.read_bytes() for kind in ("episodes", "checkpoint") for _, p in uema.files("a", kind)
    }
    with taking_over(uema.home, life_named(uema.home, "a"), "stopped") as writer:
        life = writer.next_life()
        causes = [{"cause": f"the file {path.name} is missing"} for path in backup]
        faults = tuple(EventRecord(life.id, life.serial, 200, 200, "fault", c) for c in causes)
        writer.publish(Commit(life, events=faults, removed=tuple(path.name for path in backup)))
    for path, content in backup.items():
        path.write_bytes(content)
    assert "cannot go on" in uema.refused("verify", status=1)
    assert "nothing to free" in uema("gc")
    uema("verify", "--repair")
    assert uema.arrays("a") == whole
    uema("verify")
    assert uema.live("a", 210)["tick"] == 210


def test_a_home_whose_lives_are_away_is_not_taken_for_a_new_one(uema, tmp_path):
    uema.live("a", 10)
    away = uema.home.lives.rename(tmp_path / "away")
    uema.home.lives.symlink_to(tmp_path / "disk")
    (uema.path / "catalogue.sqlite").unlink()
    assert "is away" in uema.refused("start", "a", status=1)
    away.rename(tmp_path / "disk")
    assert uema.live("a", 10)["tick"] == 10


def test_manifests_that_are_all_lost_are_restated_from_the_catalogue(stored, new_database):
    stored.live("a", 200)
    [folder] = stored.home.folders()
    for part in (folder.manifests, folder.copies):
        shutil.rmtree(part)
    stored("verify", "--repair")
    stored("verify")
    history, url = stored("history", "a"), new_database()
    stored("rebuild", UEMA_DATABASE_URL=url)
    assert stored("history", "a", UEMA_DATABASE_URL=url) == history


def test_a_lost_model_is_never_set_aside(uema):
    uema.live("a", 10)
    with taking_over(uema.home, life_named(uema.home, "a"), "stopped") as writer:
        model = writer.write_file("model", b"<mujoco/>", ".model", 0, 0)
        writer.publish(Commit(writer.next_life(), (model,)))
    uema.home.path_of(model).unlink()
    assert "put them back" in uema.refused("verify", "--repair", "--yes", status=1)
    assert uema.events("a", "file") == []
