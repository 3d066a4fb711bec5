"""Homes as `cp` leaves them: copied while they ran, or copied over one another."""

import itertools
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.shell import Shell
from uema.storage.manifests import encode_manifest


def copy(source, target):
    shutil.copytree(source, target, dirs_exist_ok=True)


def live(shell, *ticks, **variables):
    return [shell.live("a", tick, **variables) for tick in ticks][-1]


def as_version_0_1(shell):
    for folder in shell.home.folders():
        shutil.rmtree(folder.copies)
        for serial in folder.serials():
            commit = replace(folder.read_manifest(serial), follows="")
            folder.manifest_path(serial).write_bytes(encode_manifest(commit))


def test_verify_finds_what_start_would_in_a_slow_copy_and_mends_it(uema, straight, tmp_path):
    early, late = tmp_path / "early", uema.path
    uema.live("a", 50)
    copy(uema.path, early)
    live(uema, 60, 70)
    digest, life = straight.live("a", 100)["digest"], uema.home.folders()[0].path.name
    mixes = [mix for mix in itertools.product((early, late), repeat=3) if len(set(mix)) > 1]
    for number, (catalogue, manifests, data) in enumerate(mixes):
        with closing(Shell(tmp_path / str(number))) as slow:
            shutil.copytree(catalogue, slow.path, ignore=shutil.ignore_patterns("data", "mani*"))
            parts = {"data": data, "manifests": manifests, "manifest-copies": manifests}
            for part, source in parts.items():
                copy(source / "lives" / life / part, slow.path / "lives" / life / part)
            # Files that nothing lists yet do no harm.
            assert slow.attempt("verify").status == (late in (catalogue, manifests))
            slow("verify", "--repair")
            slow("verify")
            assert slow.live("a", 100)["digest"] == digest


def test_verify_reads_the_files_of_the_one_commit_that_start_would_enter(uema, tmp_path):
    uema.live("a", 50)
    backup = shutil.copy(uema.path / "catalogue.sqlite", tmp_path)
    uema.live("a", 60)
    newest = uema.files("a", "episodes")[-1][1]
    shutil.copy(backup, uema.path)
    uema("verify")
    newest.unlink()
    assert newest.name in uema.attempt("verify", "a").out


@pytest.mark.parametrize(
    ("ours", "theirs", "is_old"),
    [
        ((60, 65, 70), (75,), False),
        ((60,), (55, 75), False),
        ((60, 70), (55, 70), False),
        ((60, 65, 70), (75,), True),
    ],
)
def test_two_copies_that_have_diverged_can_both_be_had(uema, straight, ours, theirs, is_old):
    uema.live("a", 50)
    copy(uema.path, straight.path)
    expected = {}
    for shell, ticks, name, salt in ((uema, ours, "a-2", "1"), (straight, theirs, "a", "")):
        status = live(shell, *ticks, COUNTING_UPGRADE=salt)
        shell("branch", "a", f"of-{name}")
        expected[name] = expected[f"of-{name}"] = (status["digest"], shell.arrays("a"))
        if is_old:
            as_version_0_1(shell)
    history = uema.json("history", "a", "--metric=loss")
    copy(straight.path, uema.path)

    for command in (["verify"], ["start", "a"], ["branch", "a", "b"], ["delete", "a", "--yes"]):
        assert "have diverged" in uema.refused(*command, status=1)
    uema.refused("gc", "--yes", status=1)
    assert "is now 'a-2'" in uema("rebuild")
    uema("gc", "--yes")
    uema("verify")
    assert uema.json("history", "a-2", "--metric=loss") == history
    (uema.path / "catalogue.sqlite").unlink()
    assert {x["name"]: (x["digest"], uema.arrays(x["name"])) for x in uema.json("list")} == expected
    assert uema.status("of-a-2")["parent"] == "a-2"
    assert uema.live("a", 90)["tick"] == 90
    for name in ("a", "of-a"):
        uema("delete", name, "--yes")
    assert uema.live("a-2", 90)["tick"] == 90
    uema("verify")


def test_a_database_outside_the_home_keeps_the_copy_that_it_lists(stored, new_database, tmp_path):
    stored.live("a", 50)
    copy(stored.path, tmp_path / "other")
    with closing(Shell(tmp_path / "other", new_database())) as other:
        other("rebuild")
        theirs = live(other, 60, 70)["digest"]
    ours = live(stored, 75)["digest"]
    copy(other.path / "lives", stored.path / "lives")
    assert "have diverged" in stored.refused("start", "a", status=1)
    stored("verify", "--repair")
    assert {x["name"]: x["digest"] for x in stored.json("list")} == {"a": ours, "a-2": theirs}
    stored("verify")


def test_copies_that_lived_alike_have_not_diverged(uema, straight):
    uema.live("a", 50)
    copy(uema.path, straight.path)
    digest = live(uema, 60, 70)["digest"]
    live(straight, 60)
    copy(straight.path, uema.path)
    assert uema.live("a", 70)["digest"] == digest
    uema("verify")
