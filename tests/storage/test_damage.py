import json
import os

import pytest

from tests.support.shell import flip_bit

HARMS = {
    "flipped": flip_bit,
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "missing": os.unlink,
}
every_harm = pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)


@every_harm
def test_verify_names_each_kind_of_file(stored, harm):
    stored.live("a", 200)
    stored("branch", "a", "b")
    assert stored.json("verify")["damaged"] == []
    paths = [stored.files("a", kind)[0][1] for kind in ("episodes", "checkpoint", "dreams")]
    paths.append(next(paths[0].parents[1].glob("manifests/*")))
    for path in paths:
        harm(path)
    for command in (["verify"], ["verify", "b"]):
        answer = stored.attempt(*command, "--json")
        assert answer.status == 1
        assert {found["path"] for found in json.loads(answer.out)["damaged"]} == set(
            map(str, paths)
        )


@every_harm
def test_a_damaged_newest_checkpoint_falls_back_and_loses_nothing(stored, straight, harm):
    stored.live("a", 200)
    digest = stored.live("a", 300)["digest"]
    path = stored.files("a", "checkpoint")[-1][1]
    harm(path)
    assert stored.live("a", 300)["digest"] == digest
    [fault] = stored.events("a", "fault")
    assert fault["tick"] == 300 and "checkpoint at tick 200" in fault["remedy"]
    found = stored.json("verify")
    assert (found["damaged"], [file["path"] for file in found["set_aside"]]) == ([], [str(path)])
    assert stored.live("a", 400)["digest"] == straight.live("a", 400)["digest"]


def test_a_branch_whose_only_checkpoint_is_damaged_keeps_its_changes(uema):
    uema.live("a", 200)
    for name in ("hurt", "whole"):
        uema("branch", "a@170", name, "--set", "lesions.gate=1")
    flip_bit(uema.files("hurt", "checkpoint")[-1][1])
    assert uema.live("hurt", 250)["digest"] == uema.live("whole", 250)["digest"]


def test_a_fallback_that_cannot_match_changes_nothing_and_offers_a_branch(uema):
    uema.live("a", 200)
    flip_bit(uema.files("a", "checkpoint")[-1][1])
    assert "a@160" in uema.refused("start", "a", "--quiet", status=1, COUNTING_UPGRADE="2")
    said = uema.refused("verify", "--repair", "--yes", status=1, COUNTING_UPGRADE="2")
    assert "cannot go on from tick 200" in said and "a@160" in said
    assert uema.status("a")["tick"] == 200


@every_harm
def test_damaged_episodes_are_not_exported_packed_or_replayed(uema, tmp_path, harm):
    uema.live("a", 1000)
    path = uema.files("a", "episodes")[-1][1]
    harm(path)
    assert path.name in uema.refused("export", "a", tmp_path / "out.zarr", status=1)
    assert path.name in uema.refused("pack", "a", tmp_path / "a.pack", status=1)
    assert list(tmp_path.iterdir()) == [uema.path]
    assert path.name in uema.refused("start", "a", "--quiet", "--until=2000", status=1)
    assert "verify --repair" in uema.status("a")["reason"]


def test_a_repair_gets_files_back_by_living_them_again(uema):
    uema.live("a", 400, "--set", "schedule={tick: 100, set: {lesions.gate: 1}}")
    uema("branch", "a@300", "b")
    whole, history = uema.arrays("a"), uema("history", "a")
    for _, path in uema.files("a", "episodes") + uema.files("a", "dreams"):
        path.unlink()
    for _, path in uema.files("b", "checkpoint")[1:]:
        path.unlink()
    assert {found["now"] for found in uema.json("verify", "b", "--repair")["damaged"]} == {
        "restored"
    }
    assert (uema.arrays("a"), uema("history", "a")) == (whole, history)
