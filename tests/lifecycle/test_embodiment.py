"""UEMA's half in a whole `tiny` life: goals, milestones, lesions and added senses."""

import re

import numpy as np
import pytest

from tests.support.contexts import context
from tests.support.lives import Life, assert_same
from tests.support.shell import ROOT
from uema.agent.body.observer import Observer
from uema.agent.common.vocabulary import Kind
from uema.agent.probe import Observation
from uema.lifecycle.assessment.assess import assess
from uema.lifecycle.organism import milestones


@pytest.fixture(scope="module")
def grown():
    return Life({"sleep.asleep_ticks": 0}).live(165)


@pytest.fixture(scope="module")
def control(grown):
    return grown.branch().live(130)


def test_goals_are_remembered_moments_and_give_way_to_spells_of_babbling(control):
    goal, remembered = control["goal"], control["goal_tick"]
    assert np.isnan(goal[:160]).all() and {Kind.TOUCH, Kind.PLACE} <= set(goal[160:244])
    assert not goal[244:288].any() and goal[288:].all()
    pursuing = np.flatnonzero(goal > 0)
    assert (remembered[pursuing] <= pursuing).all()
    tick = np.flatnonzero(goal == Kind.PLACE)[0]
    then = control["parts"][int(remembered[tick]), control.organism.world.plan.limb_ends, :3]
    assert (control["goal_place"][tick] == then).all()


def test_without_intention_the_body_moves_otherwise(grown, control):
    life = grown.branch({"lesions.intention": 1}).live(75)
    assert not life["goal"][195:].any() and control["goal"][195:240].all()
    assert (life["motor"][200:] != control["motor"][200:240]).any()


@pytest.mark.parametrize("part", ["persistent_memory", "self_state"])
def test_a_lesion_of_the_body_model_changes_its_predictions_and_not_its_tokens(
    grown, control, part
):
    life = grown.branch({f"lesions.{part}": 1}).live(2)
    assert (life["tokens"][165] == control["tokens"][165]).all()
    assert (life["token_error"][166] != control["token_error"][166]).all()


def test_a_skill_is_a_milestone_once_and_only_when_it_is_shown(monkeypatch):
    life = Life()
    touching = np.zeros_like(life.organism.probes.each[0].notes.touched, bool)
    monkeypatch.setattr(Observer, "self_touches", lambda self, data: touching)
    # 40 of the 68 pairs of a palm and a geom are under 0.6, and one more is over.
    touching.flat[:40] = True
    assert not life.live(3).events("milestone")
    touching[:], touching.flat[40] = False, True
    events = life.branch().live(3).branch().live(3).events("milestone")
    assert [(event.tick, event.details) for event in events] == [
        (3, {"skill": "self_touch", "figure": round(41 / 68, 3), "needs": 0.6, "age_months": 18})
    ]


@pytest.mark.parametrize("misses_by, is_milestone", [(0.02, True), (0.04, False)])
def test_reaching_is_a_milestone_after_eight_arrivals(grown, misses_by, is_milestone):
    probe, events = milestones.Milestones(context("milestones")), []
    probe.watch(grown.organism.world)
    row, ends = dict(grown.moments[-1].row), grown.organism.world.plan.limb_ends
    for reach in range(1, 5):
        row |= {"goal": Kind.PLACE, "goal_place": np.float16([[0.2 * reach, 0, 0]] * 4)}
        for short in (0.15, *[misses_by] * 41):
            row["parts"] = np.zeros((22, 9))
            row["parts"][ends, 0] = 0.2 * reach - short
            probe.observe(Observation(row, None, None, events.append))
    assert [event["skill"] for event in events] == ["reach"] * is_milestone


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The package of docs/body.md, and two senses that are faulty."""
    page = (ROOT / "docs" / "body.md").read_text()
    (tmp_path / "my_senses.py").write_text(
        re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
        + "from torch import nn\n"
        + "numb = Sense(lambda model, data: [])\n"
        + "narrow = Sense(effort.measure, lambda readings, width: nn.Linear(readings, 3))\n"
    )
    (info := tmp_path / "my_senses-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my_senses\nVersion: 1\n")
    entries = "".join(f"{name} = my_senses:{name}\n" for name in ("effort", "numb", "narrow"))
    (info / "entry_points.txt").write_text(f"[uema.senses]\n{entries}")
    monkeypatch.syspath_prepend(tmp_path)


def test_an_added_sense_is_recorded_encoded_and_predicted(installed):
    life = Life({"body.senses": ["effort"]}).live(100)
    assert life["sense_effort"].std(0).max() > 0 and life["tokens"].shape[1] == 6
    assert life.moments[96].metrics["tokens.vs_copy.sense_effort"] > 0
    assert_same(life.branch().live(30), life.live(30))
    assert assess(life.organism)["tokens.vs_copy.sense_effort"] > 0


@pytest.mark.parametrize(
    "sense, cause",
    [("smell", "installed: effort, narrow, numb"), ("numb", "1 to 4096"), ("narrow", r"\(2, 16\)")],
)
def test_a_faulty_sense_is_refused_at_birth(installed, sense, cause):
    with pytest.raises(ValueError, match=cause):
        Life({"body.senses": [sense]})
