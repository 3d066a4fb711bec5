"""What the examples, a goal space and the guide's plug-in really do."""

import re
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.plugins.test_contract import SOURCE
from tests.support.graphs import checked_graphs
from tests.support.lives import Life
from tests.support.shell import ROOT
from uema.agent.interfaces import Observation
from uema.api.testing import check_plugin
from uema.lifecycle.config import configuration
from uema.lifecycle.lives import loader

EXAMPLES = sorted((ROOT / "examples" / "plugins").iterdir())
GUIDE = (ROOT / "docs" / "plugins.md").read_text()
AWAKE = {"sleep.asleep_ticks": 0}


@pytest.fixture
def arm(quick):
    return loader.freeze(Path(quick["body"]["model"]))


@pytest.mark.parametrize("folder", EXAMPLES, ids=lambda folder: folder.name)
def test_an_example_is_short_uses_the_interface_alone_and_has_its_config(examples, folder):
    [module] = folder.glob("*.py")
    assert len(module.read_text().splitlines()) < 100
    imported = re.findall(r"^\s*(?:from|import) (\S+)", module.read_text(), re.MULTILINE)
    assert set(imported) <= {"uema.agent.interfaces", "torch", "numpy"}
    for preset, force_every in (("small", None), ("tiny", 40)):
        changes = configuration.changes_from_file(folder / "config.toml") | {"preset": preset}
        config = configuration.config_at_birth(changes)
        assert folder.name in config.components.model_extra
        assert config.stages.force_every == force_every


def test_the_examples_that_learn_beat_what_they_began_as(examples, arm):
    mind = {"dynamics": "gru", "drives": ["curiosity"], "updates": 20, "token_updates": 0}
    settings = {f"mind.{key}": value for key, value in mind.items()}
    life = Life(settings | {"stages.force_every": 1, "lesions.intention": 1} | AWAKE, arm).live(420)

    def metric(name):
        return [each.metrics[name] for each in life.moments if name in each.metrics]

    assert metric("dynamics.vs_copy")[0] == 1 and np.median(metric("dynamics.vs_copy")[-5:]) < 0.9
    assert life["curiosity_reward"][-150:].mean() < 0.8 * life["curiosity_reward"][4:64].mean()


def test_a_look_is_timed_and_logged_when_it_ends(examples):
    organism = Life({"mind.probes": ["looking_time"]}).organism
    probe, events = organism.probes.each[-1], []
    world = SimpleNamespace(survey=SimpleNamespace(toys=["ball", "bird"]))
    row = {
        "truth_toys": np.array([[1.0, 0, 0], [0, 1, 0]]),
        "truth_slot_thing": np.array([-1, 3, 3, 2]),
        "slot_surprise": np.array([9, 1.5, np.nan, 4]),
    }

    def look(sight, ticks, in_view=(2, 3)):
        seen = row | {"truth_gaze": np.array([[0, 0, 0], sight]), "truth_mask": np.array(in_view)}
        return [probe.observe(Observation(seen, world, None, events.append)) for _ in range(ticks)]

    last = look([0, 1, 0], 50)[-1]
    assert last["gaze_angle"].tolist() == [90, 0] and last["toy_surprise"].tolist() == [4, 1.5]
    assert last["look_seconds"] == 2.5 and not events
    look([1, 0, 0], 10)
    assert look([1, 0, 0], 50, in_view=[3])[-1]["look_seconds"] == 0
    assert events == [{"toy": "bird", "seconds": 2.5, "surprise": 1.5}]


def test_a_goal_spaces_goals_are_picked_recorded_and_pursued(site, arm):
    site.install("faulty", source=SOURCE, goal_spaces={"extremes": "Extremes"})
    others = {f"components.{name}.enabled": False for name in ("touch", "sight", "place")}
    settings = {"mind.goal_spaces": ["extremes"], "mind.token_updates": 12, "body.eye_pixels": 8}
    grown = Life(settings | others | AWAKE | {"stages.force_every": 80}, arm).live(320)
    life, idle = grown.branch().live(130), grown.branch({"lesions.intention": 1}).live(130)

    assert life.organism.columns["goal"].meanings[4] == "extremes"
    ticks = np.flatnonzero(life["goal"] > 0)
    assert len(ticks) > 60 and set(life["goal"][ticks]) == {4}
    wanted = life["proprioception"][life["goal_tick"][ticks].astype(int), :, 0]
    gap, by_chance = (abs(e["proprioception"][ticks, :, 0] - wanted).mean() for e in (life, idle))
    assert gap < 0.8 * by_chance


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_code_of_the_guide_keeps_the_contract_and_upgrades(site, on_path, quick, arm):
    source = "\n".join(re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL))
    project = tomllib.loads(re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1])["project"]
    module, first = project["entry-points"]["uema.dynamics"]["linear"].split(":")
    groups = {
        "drives": {"restless": "Restless"},
        "probes": {"highest": "HighestLimb"},
        "goal_spaces": {"stretches": "Stretches"},
        "senses": {"effort": "effort"},
    }
    on_path(site.path)
    site.install(module, source=source, dynamics={"linear": first}, **groups)
    names = ["linear", *(name for group in groups.values() for name in group)]
    settings = quick | {"components.linear.step": 0.02}
    check_plugin(*names, settings=settings, rules=["learns", "columns", "restore"])

    old = Life({"mind.dynamics": "linear", "stages.force_every": 1}, arm).live(100)
    site.install(module, "2.0", source=source, dynamics={"linear": f"{first}2"})
    before, after = (life.organism.components["linear"] for life in (old, old.branch()))
    assert after.version == 2 and after.log_spread.any()
    assert after.log_spread.equal(before.log_spread)


def test_an_encoder_and_a_t_of_ones_own_run_as_graphs(examples, arm, monkeypatch):
    settings = {
        "mind.dynamics": "gru",
        "mind.perception": "slot_attention",
        "stages.force_every": 1,
    }
    life, theirs = Life(settings | AWAKE, arm).live(66), {"perception", "T", "T's rollouts"}
    checked = checked_graphs(monkeypatch, theirs)
    life.change({"mind.graphs": True}).live(33)
    assert checked == theirs
