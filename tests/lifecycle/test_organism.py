"""The real organism at the `tiny` size: its stages, sleep, exactness, faults and lesions."""

from contextlib import closing

import numpy as np
import pytest

from tests.support.lives import Life, assert_same, unbroken_sleep
from uema.agent.common.saved_state import weights_of
from uema.agent.common.stages import Stage
from uema.lifecycle.assessment.assess import assess
from uema.lifecycle.config.development_settings import StageSettings
from uema.lifecycle.organism.development import Development
from uema.lifecycle.training.learner_process import LearnerProcess
from uema.lifecycle.training.scheduler import DEATHS_ALLOWED


@pytest.fixture(scope="module")
def grown():
    """In `coherence`, awake, with 85 ticks to go before its second sleep."""
    with unbroken_sleep():
        return Life().live(200)


@pytest.fixture(scope="module")
def control(grown):
    return grown.branch().live(70)


def test_forced_stages_are_marked_and_figures_start_with_their_stage(grown):
    assert [(e.tick, e.details["forced"]) for e in grown.events("stage")] == [
        (tick, True) for tick in (40, 80, 120, 160)
    ]
    for column, start in (
        ("slot_information", 40),
        ("surprise", 80),
        ("lambda", 120),
        ("mode", 160),
    ):
        assert np.isnan(grown[column][:start]).all() and np.isfinite(grown[column][start:]).all()
    assert (grown["motor"] == (1 - grown["gate"][:, None]) * grown["command"]).all()


def test_a_stage_ends_on_its_figures_and_never_by_time():
    development = Development(has_eyes=True)
    development.stage = Stage.CONTINGENCY
    for _ in range(40):
        development.record({"self.ranking_stability": (1, 1), "self.over_null": (0.01, 1)})
        development.record({"self.unsettled": (0, 1)})
    assert not development.advance(10**9, development.criteria(None), StageSettings())
    assert [c.name for c in development.criteria(None) if not c.met] == ["self.over_null"]
    for _ in range(15):
        development.record({"self.over_null": (0.5, 1), "self.unsettled": (1, 1)})
    assert not development.advance(10**9, development.criteria(None), StageSettings())
    for _ in range(8):
        development.record({"self.unsettled": (0, 1)})
    (event,) = development.advance(10**9, development.criteria(None), StageSettings())
    assert event.details["evidence"]["self.over_null"] == 0.5 and not event.details["forced"]


def test_asleep_the_eyes_are_shut_and_twitches_leak_and_seed_dreams(grown):
    asleep = grown["asleep"]
    assert np.flatnonzero(asleep).tolist() == list(range(130, 155))
    assert not grown["eye_left"][asleep].any() and not grown["settled"][130:158].any()
    assert np.median(grown["gate"][asleep]) == pytest.approx(0.9)
    assert 0 < np.abs(grown["motor"][asleep & ~grown["reflex"]]).max() < 0.11
    # Slot 0 is felt. No slot that only sees is surprised by closing or opening the eyes.
    assert np.isnan(grown["slot_surprise"][130:158, 1:]).all()
    (dream,) = [dream for moment in grown.moments for dream in moment.dreams]
    assert not dream.arrays["seed"][1:].any() and dream.arrays["slots"][0, 1:].any()
    assert max(dream.details["nearest_ticks"]) < 130


def test_history_notes_each_change_in_the_seen_slots_that_are_self(grown):
    def label(slot):
        learned = life.organism.scheduler._learned
        is_self = np.arange(len(learned["labels/weights/is_self"])) == slot
        learned["labels/weights/is_self"] = is_self
        learned["labels/weights/information"] = np.float32(1.5) * is_self

    life = grown.branch()
    label(2)
    (event,) = life.live(57).events("self")
    assert (event.tick, event.details) == (224, {"slots": [2], "nats": [1.5]})
    label(3)
    assert [event.details["slots"] for event in life.live(32).events("self")] == [[2], [3]]


def test_pain_opens_the_gate():
    burr = {"name": "burr", "position": (0.11, 0.1, 0.27), "colour": (0, 1, 0), "prickly": True}
    life = Life({"scene.toys": [burr], "sleep.awake_ticks": 1}).live(25)
    hurt = life["pain"].any(1)
    assert (hurt & life["asleep"]).any() and (life["gate"][hurt] == 0).all()


def test_a_life_restored_at_any_tick_and_taught_on_another_core_is_the_same(control):
    life = Life()
    for ticks in (0, 33, 31, 37, 40, 24, 35):
        life = life.live(ticks).branch()
    life = life.branch(parallel=True)
    with closing(life.organism):
        life.live(40)
        # A learner that dies costs time and nothing else.
        life.organism.scheduler._pool.processes[0]._process.kill()
        assert_same(life.live(30), control)


def test_a_learner_that_keeps_dying_is_a_fault_and_is_given_up(control, monkeypatch):
    started, start = [], LearnerProcess.__init__

    def stillborn(self, *given):
        start(self, *given)
        started.append(self._process)
        self._process.kill()

    monkeypatch.setattr(LearnerProcess, "__init__", stillborn)
    life = Life({"daemon.workers": 2}, parallel=True).live(len(control.moments))
    faults = [event.details for event in life.events("fault")]
    assert [fault["cause"] for fault in faults] == ["the learner process died"] * len(started)
    assert len(started) == DEATHS_ALLOWED and "until the next start" in faults[-1]["remedy"]
    assert_same(life, control)


def test_a_life_that_is_blind_from_birth_is_not_judged_by_what_it_sees(grown):
    def judged(life):
        life.organism.development.stage = Stage.SLOTS
        return {criterion.name for criterion in life.organism.progress().criteria}

    blind = Life({"lesions.vision": 1, "stages.force_every": None}).live(70)
    assert judged(blind) == {"slots.felt_reconstruction_gain"} < judged(grown.branch())


def test_dropped_episodes_give_one_life_whether_or_not_a_lesson_had_read_them(grown):
    early, late = grown.branch(parallel=True), grown.branch()
    with closing(early.organism):
        for life in (early, late):
            life.live(3).first_kept = 128
            life.live(30)
        assert_same(early, late)


def test_a_change_of_scene_keeps_the_body_and_is_exact(grown, control):
    moved = grown.branch({"scene.name": "playroom"}).live(1)
    assert (moved["pose"][200] == control["pose"][200]).all()
    assert np.isfinite(moved["truth_toys"][200, :, 0]).sum() == 5
    assert_same(moved.branch().live(10), moved.live(10))


def test_unstable_physics_is_caught_on_its_tick(grown):
    life = grown.branch()
    life.organism.world.data.qfrc_applied[20] = np.nan
    life.live(3)
    assert [event.tick for event in life.events("fault")] == [200, 201, 202]
    assert [bool(moment.halt) for moment in life.moments[200:]] == [False, False, True]
    life.organism.world.data.qfrc_applied[20] = 0
    life.live(10)
    assert (life["truth_pose"][203, :50] == life["truth_pose"][200, :50]).all()
    assert not life["settled"][201:205].any() and np.isfinite(life["slots"]).all()


def test_weights_from_a_non_finite_loss_are_never_used(grown):
    life = grown.branch()
    for moment in life.moments:
        life.moments[moment.row["tick"]] = type(moment)(
            moment.row | {"reward": np.float32(np.nan)}, moment.events
        )
    before = weights_of(life.organism.components)
    life.live(89)
    assert [event.details["cause"] for event in life.events("fault")] == ["non-finite loss"] * 3
    assert "3 times in a row" in life.moments[-1].halt
    for name, array in weights_of(life.organism.components).items():
        np.testing.assert_array_equal(array, before[name])


def test_a_lesion_is_timed_and_reversible(grown, control):
    life = grown.branch({"lesions.vision": 0.5, "lesions.since": 205, "lesions.until": 210}).live(
        15
    )
    blind = (life["depth_left"][200:] == 0).mean((1, 2))
    assert blind == pytest.approx([0] * 5 + [0.5] * 5 + [0] * 5, abs=0.01)
    assert (life["motor"][:205] == control["motor"][:205]).all()


@pytest.mark.parametrize("sense", ["touch", "proprioception", "vestibular"])
def test_a_sense_can_be_removed(grown, control, sense):
    assert control[sense][200:205].any()
    assert not grown.branch({f"lesions.{sense}": 1}).live(5)[sense][200:].any()


@pytest.mark.parametrize("lesion", ["hold", "weaken"])
def test_a_held_or_weakened_limb_stops_following_its_commands(lesion):
    """Before `dynamics` the commands are babbling, and so the same in both lives."""
    control = Life().live(70)
    life = Life({f"lesions.{lesion}": 1, "lesions.limb": "right_leg"}).live(70)
    plan = life.organism.world.plan

    def movement(of, limb):
        return (
            of["pose"][40:70, plan.motor_limb == plan.limbs.index(limb)].astype(float).std(0).mean()
        )

    assert movement(life, "right_leg") < 0.3 * movement(control, "right_leg")
    assert movement(life, "left_leg") > 0.5 * movement(control, "left_leg")


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"lesions.limb": "tail"}, "choose from trunk, left_arm"),
        ({"lesions.since": 300, "lesions.until": 250}, "must be later"),
    ],
)
def test_a_lesion_that_could_do_nothing_is_refused(grown, changes, cause):
    with pytest.raises(ValueError, match=cause):
        grown.branch(changes)


def test_lesions_of_the_mind(grown, control):
    def lesioned(name, ticks=1):
        life = grown.branch()
        life.organism.components.labels.is_self[:3] = True
        return life.change({f"lesions.{name}": 1}).live(ticks)

    assert not lesioned("gate", 105)["gate"][200:].any()
    assert not lesioned("sleep", 95)["asleep"][200:].any()
    assert lesioned("memory")["lambda"][200] == 0 < control["lambda"][200]
    labels = lesioned("labels")["self_label"][200]
    assert labels.sum() == 3 and not labels[:3].all()
    distortion = lesioned("precision")["precision"][200] / control["precision"][200]
    assert (distortion.min(), distortion.max()) == pytest.approx((0.25, 4), rel=0.01)


def test_assessment_is_repeatable_and_tells_a_newborn_from_a_learner(grown):
    figures, newborn = assess(grown.branch().organism), assess(Life().organism)
    assert figures == assess(grown.branch().organism)
    assert newborn["slots.mean_iou"] < 0.1 and figures["slots.mean_iou"] > 0.75
    assert newborn["dynamics.vs_copy"] is None and figures["dynamics.vs_copy"] > 0


def test_a_life_under_torque_control():
    life = Life({"body.control": "torque"}).live(170)
    assert life.organism.stage == "coherence" and not life.events("fault")
    np.testing.assert_allclose(life["target"][1:], life["motor"][:-1], atol=1e-3)


@pytest.mark.parametrize("preset, pixels", [("small", 32), ("master", 64)])
def test_the_larger_presets_live(preset, pixels):
    assert Life(preset=preset).live(2)["eye_left"].shape == (2, pixels, pixels, 3)
