"""Each experiment's measure finds an effect that is planted in a mind, or in what it is shown."""

import numpy as np
import pytest
import torch

from tests.support.contexts import SEEN, context
from tests.support.lives import Life
from uema.agent.action.selection import ActionSelector
from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.coherence.modes import Modes
from uema.agent.common.batches import LEAD_IN
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.slot_layout import HUE, SIZE
from uema.lifecycle.assessment.episode import Watched
from uema.lifecycle.assessment.five_layers import information
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.assessment.trials import lived, new_pairs, representation, startles
from uema.lifecycle.studies.experiments.protocol import Scale
from uema.lifecycle.studies.experiments.protocols import PROTOCOLS

pytestmark = pytest.mark.usefixtures("without_gradients")


@pytest.fixture
def without_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def life():
    settings = {"body.eye_pixels": 24, "mind.token_updates": 0, "stages.force_every": 80}
    return Life(settings | {"sleep.asleep_ticks": 0}).live(400)


@pytest.fixture
def subject(life):
    return Subject(life.branch().organism, 240)


def test_both_goals_of_situatedness_pay_on_the_same_babbling():
    stream, yoked = PROTOCOLS["situatedness"].cohorts(Scale(quick=False))
    scene = {key: value for key, value in stream.arms["life"].items() if key.startswith("scene.")}
    goals = {arm["scene.goal"] for arm in yoked.arms.values()}
    idle = {"mind.token_updates": 0, "stages.force_every": 1000, "sleep.asleep_ticks": 0}
    unpaid = Life(scene | idle).live(200)
    assert len(goals) == 2
    for goal in goals:
        paid = Life(scene | idle | {"scene.goal": goal}).live(200)
        assert (paid["pose"] == unpaid["pose"]).all()
        assert (paid["reward"] > unpaid["reward"] + 0.02).mean() > 0.05


def test_a_blurred_slot_has_the_greater_probe_error(subject):
    before, ball = representation.fineness(subject), subject.toy_slots[FIRST_TOY]
    noise = torch.randn(subject.ticks, SEEN, generator=torch.Generator().manual_seed(0))
    subject.percept.slots[:, ball, :SEEN] += 0.1 * noise
    after = representation.fineness(subject)
    ratios = [
        after[key] / before[key]
        for toy in ("ball", "bird")
        for key in [f"trial:fineness.probe_error.{toy}"]
    ]
    assert ratios[0] > 1.5 and ratios[1] == 1


def test_the_self_is_found_as_far_as_the_labels_lie_on_the_body(subject):
    labels, found = subject.components.labels.is_self, []
    for slots in ([], subject.matching.slots[BODY], list(subject.toy_slots.values())):
        labels[:], labels[slots] = False, True
        found.append(representation.own_body(subject)["trial:body.self_found"])
    assert found[0] == 0 and found[1] > 0.9 and found[2] < 0.05


def test_a_rival_that_answers_the_commands_better_than_the_body_leads_it(subject):
    components, slots = subject.components, subject.percept.slots.clone()
    gaze, limbs = components.information.efference.split(subject.episode.efference)
    leads = []
    for strength in (0, 1):
        slots[:, subject.toy_slots[FIRST_TOY], :7] += strength * limbs[:, ::4][:, :7]
        subject.percept = Watched(slots, subject.percept.masks)
        components.information.critic.moments.count.zero_()
        components.information.critic.update(gaze, limbs, components.information.views(slots))
        leads.append(representation.rivals(subject)["trial:rival.lead.ball"])
    assert leads[0] > 0 > leads[1]


def test_a_rival_within_a_slot_of_the_body_ranks_with_that_slot(subject):
    body, masks = subject.matching.slots[BODY], subject.percept.masks
    assert not representation.rivals(subject)["trial:rival.in_body_slot.ball"]
    masks[masks == subject.toy_slots[FIRST_TOY]] = body[information(subject)[body].argmax()]
    found = representation.rivals(subject)
    assert (found["trial:rival.in_body_slot.ball"], found["trial:rival.lead.ball"]) == (1, 0)


def test_a_mind_that_flinches_from_one_toy_is_found_to(subject, monkeypatch):
    """It babbles on whatever happens, but for folding its arms once the prickly toy has leapt."""
    trial = startles.Startles(subject)
    trial.variants = {"intact": trial.variants["intact"]}
    trial.mind.components.modes.levels[:2] = torch.inf
    world, burr = trial.world, trial.world.model.body("toy:burr")
    rest, elbows = burr.pos.copy(), ["elbow" in motor for motor in world.plan.motors]

    def decide(self, course, now, tick, stage):
        goals = self.babbling.goals(tick, 1)
        return course.following(goals if (burr.pos == rest).all() else np.where(elbows, -1, goals))

    def longest(surprise, _thresholds):
        assert surprise(0.0) == surprise(0.0) != surprise(0.04)
        return {"large": 0.04}

    monkeypatch.setattr(ActionSelector, "decide", decide)
    monkeypatch.setattr(startles, "matched_leaps", longest)
    subject.ticks = 360
    found = trial.figures()
    assert found["trial:startle.intact.pleasant.approach"] == pytest.approx(0, abs=0.01)
    assert found["trial:startle.intact.aversive.approach"] < -0.5


def test_leaps_are_as_long_as_it_takes_to_give_equal_surprises():
    thresholds = Modes(context("modes"))
    thresholds.levels[:2] = torch.tensor([2.0, 3.0])

    def leaps(calm, per_metre):
        return startles.matched_leaps(lambda leap: calm + per_metre * leap, thresholds)

    assert leaps(1, 100) == pytest.approx({"small": 0.015, "large": 0.0325})
    assert leaps(1, 200) == pytest.approx({"small": 0.0075, "large": 0.015})
    assert not leaps(1, 50) and not leaps(2.5, 100)


def swinging(motions, ticks=300):
    """(tick, toy, SEEN) slots of toys of their own colours, each in its motion."""
    slots = torch.zeros(ticks, len(motions), SEEN)
    slots[..., SIZE], slots[..., HUE] = 0.1, torch.eye(4)[: len(motions), :3] / 3
    travel, seconds = map(torch.tensor, zip(*motions, strict=True))
    slots[..., :3] = (
        7 * travel * torch.sin(0.314 * torch.arange(ticks)[:, None] / seconds)[..., None]
    )
    slots[1:, :, 7:9] = slots[..., :2].diff(dim=0)
    return slots


def test_a_rollout_is_sound_only_if_it_keeps_both_the_toy_and_its_motion():
    real = swinging(new_pairs.MOTIONS[:3])
    windows = real.unfold(0, LEAD_IN + 21, 3).movedim(-1, 1)
    true, smeared = windows[:, LEAD_IN + 1 :], windows[:, LEAD_IN + 1 :].clone()
    smeared[:, 15:, :, HUE] = smeared[:, 15:, :, HUE].roll(1, 2)
    frozen = windows[:, LEAD_IN, None].expand_as(true)
    scores = [new_pairs.composed(windows, each, real) for each in (true, smeared, frozen)]
    assert [float(each["both"].mean()) for each in scores] == [1, 0, 0]
    assert [float(each["identity"].mean()) for each in scores] == [1, 0, 1]


def test_where_toys_share_their_laws_the_learner_by_slot_carries_over():
    motions = new_pairs.MOTIONS
    clips = [swinging(motions[turn:] + motions[:turn]) for turn in range(4)]
    errors = new_pairs.learners_errors(
        clips, context("", mind={"width": 32}), 400, RandomStreams(0)
    )
    assert errors["unfactored"] > 1.3 * errors["by_slot"]


def test_a_limb_that_moves_twice_as_much_is_preferred_by_the_log_of_two(subject):
    limbs, awake = subject.world.plan.motor_limb, np.arange(500) < 400
    pose = np.random.default_rng(0).normal(size=(500, 44))
    livelier = pose * np.where(limbs == 4, 2, 1) * np.where(awake[:, None] | (limbs != 1), 1, 9)
    before, after = (lived.preference(each, awake, limbs, 4) for each in (pose, livelier))
    assert after - before == pytest.approx(np.log(2))


def test_a_mirror_shows_the_body_and_a_held_toy_stays_in_the_hand():
    tool = {"name": "tool", "position": (0, 0, 0), "colour": (1, 0, 1), "motion": "held"}
    life = Life({"scene.mirror": True, "scene.toys": [tool | {"tied_to": "left_hand"}]}).live(30)
    in_mirror = life["truth_mask"] == FIRST_TOY + life.organism.world.survey.toys.index("mirror")
    red, _, blue = life["eye_left"][in_mirror].T
    assert in_mirror.mean() > 0.005 and (red > blue).all()
    handle = np.linalg.norm(life["truth_toys"][:, 4] - life["truth_hands"][:, 0], axis=1)
    assert (
        handle == pytest.approx(0.1, abs=0.01)
        and np.ptp(life["truth_hands"][:, 0], axis=0).max() > 0.03
    )


def test_without_layer_five_no_surprise_starts_a_mode_and_no_goal_scales_learning(life):
    intact, cut = (life.branch({"lesions.coherence": degree}) for degree in (0, 1))
    for each in (intact, cut):
        each.organism.components.modes.levels[:2] = 0.01
        each.live(12)
    assert intact["mode"][-3:].all() and not cut["mode"][-3:].any()
    assert (intact["precision"][-1] != 1).any() and (cut["precision"][-1] == 1).all()
    assert cut["lambda"][-1] == 1
