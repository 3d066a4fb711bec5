"""The homes of each release, made by `make fixture`, must open and go on living."""

import shutil
from collections import Counter

import numpy as np
import pytest

from tests.tools.format_fixture import FIXTURES
from uema.agent.common.saved_state import within
from uema.lifecycle.config.configuration import stored_config
from uema.lifecycle.organism.organism import Organism
from uema.storage import checkpoints
from uema.storage.recording import Recording


def archives(kind):
    return pytest.mark.parametrize(
        "archive", sorted(FIXTURES.glob(f"{kind}-*.tar.xz")), ids=lambda path: path.name
    )


def goes_on(real, name, ticks):
    tick, recorded = real.status(name)["tick"], real.arrays(name)
    assert real.live(name, tick + ticks)["tick"] == tick + ticks
    again = real.arrays(name, f"--until={tick}")
    assert {key: again[key] for key in recorded} == recorded
    # An array that the release did not have is NaN on its ticks.
    for key in again.keys() - recorded.keys():
        assert np.isnan(np.frombuffer(again[key][1], np.float32)).all(), key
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
    stored, context = checkpoints.load(real.files("parent", "checkpoint")[-1][1])
    boldness = stored["schooling/learned/knowledge/completion.boldness"].copy()
    boldness[1, 0] = 1e30
    organism = Organism(stored_config(context["config"]), Recording({}))
    organism.restore(stored | {"schooling/learned/knowledge/completion.boldness": boldness})
    parts, boldness[1, 0] = organism.components, 0
    assert (parts.imagination.boldness.numpy() == boldness).all() and boldness.any()
    low, high = parts.dynamics.bounds
    assert ((low <= parts.memory.patterns) & (parts.memory.patterns <= high)).all()

    # Every array that was learned is still there, as often as it was.
    def contents(state, prefix):
        learned = within(prefix, state)
        return Counter(a.tobytes() for name, a in learned.items() if "completion." not in name)

    state = organism.state()
    assert not contents(stored, "schooling/learned") - contents(state, "training/learned")
    # Adam's moments were stored by position, and T's and valence's in one list.
    moments, old = within("training/learned", state), within("schooling/learned", stored)
    for new, position in {
        "causal/adam/mean/source": "adam/mean.0",
        "causal/adam/mean/spread.bias": "adam/mean.13",
        "valence/adam/square/read.weight": "adam/square.15",
        "body_model/adam/mean/network.encoders.encoders.0.network.1.bias": "body adam/mean.1",
    }.items():
        assert (moments[new] == old[position]).all() and old[position].any(), new
    remembered = np.concatenate([each.angles for each in organism.mind.intention.memories])
    assert (remembered == stored["mind/body/intention/memory/angles"]).all() and remembered.any()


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
