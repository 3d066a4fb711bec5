"""The homes of each release, made by `make fixture`, must open and go on living."""

import shutil

import pytest

from tests.tools.format_fixture import FIXTURES


def archives(kind):
    return pytest.mark.parametrize(
        "archive", sorted(FIXTURES.glob(f"{kind}-*.tar.xz")), ids=lambda path: path.name
    )


def goes_on(real, name, ticks):
    tick, recorded = real.status(name)["tick"], real.arrays(name)
    assert real.live(name, tick + ticks)["tick"] == tick + ticks
    assert real.arrays(name, f"--until={tick}") == recorded
    assert real.events(name, "fault") == []


@archives("*")
def test_every_released_format_opens_and_continues(real, archive):
    shutil.unpack_archive(archive, real.path, filter="data")
    assert real.json("verify")["damaged"] == []
    history = real.json("history", "child")
    assert {"birth", "stage", "sleep", "branch", "intervention"} <= {e["kind"] for e in history}
    goes_on(real, "child", 40)

    # Its manifests must stay readable too.
    history = real.json("history", "child")
    (real.path / "catalogue.sqlite").unlink()
    assert real.json("history", "child") == history


@archives("grown")
def test_a_grown_life_keeps_its_specialists_dreams_and_body_file(real, archive):
    shutil.unpack_archive(archive, real.path, filter="data")
    births = real.events("parent", "specialist")
    born = {birth["id"] for birth in births if birth["change"] == "born"}
    dreams = real.json("dreams", "parent")
    assert len(born) >= 2 and len(dreams) >= 2

    real("branch", "parent", "twin", "--reseed=1")
    goes_on(real, "twin", 70)
    assert born <= {mind["id"] for mind in real.json("specialists", "twin")}
    assert {f"specialist.{id}.share" for id in born} <= set(real.status("twin")["metrics"])
    assert real.json("dreams", "twin")[: len(dreams)] == dreams
    real("dreams", "twin", 1, "--picture", real.path.parent / "dream.png")

    goes_on(real, "arm", 40)
