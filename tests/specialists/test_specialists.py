"""Specialists in a whole `tiny` life, whose standard of mastery is low enough to be met at once."""

from contextlib import closing

import numpy as np
import pytest
import torch

from tests.support.lives import Life, assert_same
from tests.support.specialists import EAGER, born_having_babbled, following_intention
from uema.agent.body_model.horizon_head import PlanningState
from uema.agent.common.batches import as_tensors
from uema.specialists import mastery
from uema.specialists.inheritance import inherit
from uema.specialists.own_goals import OwnWellness
from uema.specialists.settings import SpecialistSettings
from uema.specialists.specialist import Phase, Specialist
from uema.specialists.stack import Sizes, Stack

STRICT = {
    f"specialists.{name}": getattr(SpecialistSettings(), name)
    for name in ("useless", "risen", "overtaken")
}


@pytest.fixture(scope="module")
def grown():
    with following_intention():
        with born_having_babbled():
            # Neither a surprise nor pain interrupts the pursuit of a goal.
            life = Life(EAGER | {"lesions.coherence": 1, "mind.reflex": False}).live(610)
        life.change(STRICT)
        yield life


@pytest.fixture(scope="module")
def control(grown):
    return grown.branch().live(40)


def changes(life, since=0):
    events = [event for event in life.events("specialist") if event.tick >= since]
    return [(event.details["id"], event.details["change"]) for event in events]


def named(life, part):
    return next(each for each in life.organism.controller.roster.values() if each.name == part)


def edit(life, specialist, **status):
    """Changes what the next lesson starts from."""
    for name, value in status.items():
        key = f"specialists/{specialist.status.id}/status/{name}"
        saved = life.organism.scheduler._learned
        saved[key] = np.full_like(saved[key], value)


def test_limbs_get_specialists_first_and_masters_become_parents_under_the_cap(grown):
    births = [e.details for e in grown.events("specialist") if e.details["change"] == "born"]
    limbs = set(grown.organism.world.plan.limbs[1:])
    assert {birth["part"] for birth in births if birth["parent"] == 0} == limbs
    (child,) = [birth for birth in births if birth["parent"]]
    parent = next(birth for birth in births if birth["id"] == child["parent"])
    assert set(child["motors"]) < set(parent["motors"]) and "vision" not in child["senses"]
    story = changes(grown)
    assert story.index((parent["id"], "mastered")) < story.index((child["id"], "born"))


def test_a_specialist_is_blind_to_all_but_its_own_senses(grown):
    arm = named(grown, "left_arm")
    senses = as_tensors(grown.read(grown.organism.scheduler.readings, 600, 601))
    context = arm.planning_state(arm.selection.of(senses)).context
    plan = grown.organism.world.plan
    for column, limbs in (("touch", plan.skin_limb), ("parts", plan.part_limb)):
        for limb, matters in ((1, True), (4, False)):
            changed = senses | {column: senses[column].clone()}
            changed[column][0, limbs == limb] += 1
            assert (
                torch.equal(arm.planning_state(arm.selection.of(changed)).context, context)
                != matters
            )


@torch.no_grad()
def test_a_newborn_predicts_as_its_parent_does(grown):
    root, like = grown.organism.components.body_model.network, named(grown, "left_leg")
    child = Specialist(grown.organism.world.plan, like.domain, 16, like.status)
    felt = as_tensors(grown.read([*grown.organism.scheduler.readings, "body_context"], 600, 601))
    angles = felt["proprioception"][..., 0]
    now = PlanningState(felt["body_context"], angles, felt["parts"], felt["target"], felt["target"])
    inherit(child, root.horizon_head, root.encoders, None, now)
    targets = felt["target"][:, None] + 0.3 * torch.rand(5, 3, 44) * torch.tensor(
        like.domain.motors
    )
    own = child.planning_state(child.selection.of(felt | {"pose": felt["target"]}))
    rows = child.selection.rows
    whole, narrow = (
        root.horizon_head.angles(now, targets.float()),
        child.horizon_head.angles(own, targets[..., rows["pose"]].float()),
    )
    torch.testing.assert_close(narrow, whole[:, rows["proprioception"]])
    torch.testing.assert_close(
        child.horizon_head.parts(own.angles), root.horizon_head.parts(angles)[:, rows["parts"]]
    )


@torch.no_grad()
def test_the_stack_foresees_what_each_specialist_does_by_itself(grown):
    roster = list(grown.organism.controller.roster.values())
    senses = grown.read(grown.organism.scheduler.readings, 600, 601)
    senses["touch"] = np.random.default_rng(0).random(senses["touch"].shape, np.float32) ** 9 - 0.3
    stack = Stack(roster[0].plan, 16, Sizes.of(roster, len(roster) + 1))
    for row, each in enumerate(roster):
        stack.take(row, each)
    now = as_tensors(stack.selected({name: each[0] for name, each in senses.items()}))
    start = PlanningState.of(stack.context(now), now)
    targets = torch.rand(stack.sizes.rows, 2, 3, stack.sizes.motors)
    angles, poses = stack.horizon_head(start, targets)
    assert len({len(each.plan.joint_limb) for each in roster}) > 1
    for row, each in enumerate(roster):
        own, plan = each.planning_state(each.selection.of(as_tensors(senses))), each.plan
        alone = each.horizon_head(own, targets[None, row, ..., : len(plan.motors)])
        torch.testing.assert_close(start.context[row], own.context[0])
        torch.testing.assert_close(angles[row, :, : len(plan.joint_limb)], alone[0][0])
        torch.testing.assert_close(poses[row, :, : len(plan.parts)], alone[1][0])


def test_specialists_survive_a_restore_and_a_second_core_exactly(grown, control):
    life = grown.branch().live(7).branch(parallel=True)
    with closing(life.organism):
        assert_same(life.live(33), control)
    assert (control["specialist_share"][610:, :4] > 0).any(0).all()


def test_silencing_one_changes_its_own_motors_first_and_its_share_goes(grown, control):
    arm = named(grown, "right_arm")
    by_id, by_part = (
        grown.branch({"lesions.silence": [word]}).live(12)
        for word in (str(arm.status.id), "right_arm")
    )
    assert (by_id["motor"] == by_part["motor"]).all()
    differs = by_id["command"] != control["command"][:622]
    assert (differs[differs.any(1)][0] <= arm.domain.motors).all()
    assert (
        not by_id["specialist_share"][-1, arm.status.seat] and by_id["specialist_share"][-1].any()
    )


def test_control_follows_confidence_motor_by_motor(grown):
    life = grown.branch()
    arm, controller = named(life, "left_arm"), life.organism.controller
    controller.roster = {arm.status.id: arm}
    controller._limbs = OwnWellness([arm])
    arm.status.parent_error[:], arm.status.error[:] = 0.3, 0.1
    arm.status.error[arm.domain.joint_of[arm.domain.motors][:4]] = 0.9
    shares = life.live(12)["specialist_share"][-6:, arm.status.seat]
    assert shares.max() == pytest.approx((0.75 + 0.25) / 2, abs=1e-3)


def test_without_specialists_none_acts_learns_or_is_born(grown):
    life = grown.branch({"specialists.enabled": False, "specialists.most": 8}).live(100)
    assert not life["specialist_share"][610:].any() and not changes(life, 641)


def test_a_master_stops_training_and_a_held_limb_does_not_wake_it_but_risen_error_does(grown):
    life = grown.branch({"lesions.hold": 1, "lesions.limb": "left_leg"}).live(63)
    leg = named(life, "left_leg")
    id = leg.status.id
    edit(life, leg, phase=Phase.MASTERED, mastered_error=1e-6)
    weights, error = leg.horizon_head.direct.weight.clone(), leg.status.parent_error.copy()
    life.live(64)
    assert (id, "woke") not in changes(life, 673) and torch.equal(
        leg.horizon_head.direct.weight, weights
    )
    assert (leg.status.parent_error > error)[leg.domain.joints].all()
    life.change({"lesions.hold": 0, "lesions.weight": 0.3}).live(64)
    assert (id, "woke") in changes(life, 737) and not torch.equal(
        leg.horizon_head.direct.weight, weights
    )


def test_one_that_stays_useless_is_retired_and_not_born_again_at_once(grown, monkeypatch):
    life = grown.branch({"specialists.useless": 0.999}).live(31)
    leg = named(life, "right_leg")
    monkeypatch.setattr(mastery, "IN_USE", 0.0)
    edit(life, leg, useless_lessons=100)
    life.live(32)
    assert (leg.status.id, "retired") in changes(life, 610)
    monkeypatch.undo()
    life.change({"specialists.useless": 0.2}).live(64)
    assert "right_leg" not in [each.name for each in life.organism.controller.roster.values()]
    assert_same(life.branch().live(8), life.live(8))
