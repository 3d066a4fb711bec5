"""The homes of each release, made by `make fixture`, must open and go on living."""

import shutil

import pytest

from tests.tools.format_fixture import FIXTURES
from uema.agent.common.saved_state import within
from uema.lifecycle.organism.upgrades import upgraded
from uema.storage import checkpoints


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
def test_an_upgrade_keeps_what_was_learned_and_mends_what_a_diverged_rollout_spoilt(real, archive):
    shutil.unpack_archive(archive, real.path, filter="data")
    stored = checkpoints.load(real.files("parent", "checkpoint")[-1][1])[0]
    boldness = stored["schooling/learned/knowledge/completion.boldness"].copy()
    boldness[1, 0] = 1e30
    state = upgraded(stored | {"schooling/learned/knowledge/completion.boldness": boldness})
    boldness[1, 0] = 0
    learned = within("schooling/learned", state)
    assert (learned.pop("knowledge/completion.boldness") == boldness).all() and boldness.any()
    low, high = learned.pop("knowledge/dynamics.bounds")
    patterns = learned["knowledge/memory.patterns"]
    assert ((low <= patterns) & (patterns <= high)).all()
    del learned["knowledge/completion.agreement"]
    for name, array in learned.items():
        assert array.tobytes() == stored[f"schooling/learned/{name}"].tobytes(), name


@archives("grown")
def test_a_grown_life_keeps_its_specialists_dreams_and_body_file(real, archive):
    shutil.unpack_archive(archive, real.path, filter="data")
    births = real.events("parent", "specialist")
    born = {birth["id"] for birth in births if birth["change"] == "born"}
    dreams = real.json("dreams", "parent")
    assert len(born) >= 2 and len(dreams) >= 2

    real("branch", "parent", "twin", "--reseed=1")
    goes_on(real, "twin", 70)
    (upgrade,) = real.events("twin", "upgrade")
    assert upgrade["tick"] == real.status("parent")["tick"] and upgrade["new_parts"]
    assert born <= {mind["id"] for mind in real.json("specialists", "twin")}
    assert {f"specialist.{id}.share" for id in born} <= set(real.status("twin")["metrics"])
    assert real.json("dreams", "twin")[: len(dreams)] == dreams
    real("dreams", "twin", 1, "--picture", real.path.parent / "dream.png")

    goes_on(real, "arm", 40)
