"""Bodily function, wellness and the body schema."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.support.contexts import SEEN, context
from tests.support.lives import Life
from uema.agent.body import skin_function
from uema.agent.body.rooms import build_room
from uema.agent.body.world import World
from uema.agent.body_model.body_schema import BodySchema
from uema.agent.body_model.wellness import wellness
from uema.agent.common.batches import as_tensors
from uema.agent.common.slot_layout import SIZE
from uema.agent.common.stages import Stage
from uema.agent.settings import BodySettings, SceneSettings, SelfSettings


def lying(ticks=0, **switches):
    world = World(build_room(SceneSettings(), 100), BodySettings(eye_pixels=8), None)
    world.modulate(SelfSettings(**switches))
    for _ in range(ticks):
        world.act(np.zeros(44))
    return world


def test_load_dulls_only_the_skin_under_it_and_rest_restores_it():
    precision = np.ones(3)
    for _ in range(400):
        precision = skin_function.worn(precision, np.array([0.0, 1.0, 1e6]))
    # At rest, recovery (1 - p) / 6 s balances dulling, load * p / 4 s.
    assert precision == pytest.approx([1, 4 / 7, 0.4], abs=0.005)
    for _ in range(120):
        precision = skin_function.worn(precision, np.zeros(3))
    assert 1 - precision[2] == pytest.approx(0.6 / np.e, rel=0.02)


def test_dull_skin_rounds_more_coarsely():
    touch = np.linspace(0, 2, 500)[:, None].repeat(3, 1)
    fine, dull = (skin_function.rounded(touch, np.full(500, p)) for p in (1.0, 0.5))
    assert (len(np.unique(fine)), len(np.unique(dull))) == (41, 11)


@pytest.mark.parametrize(
    "mode, wears, alters",
    [("modulate", True, True), ("measure", True, False), ("off", False, False)],
)
def test_wear_is_felt_and_alters_the_body_as_set(mode, wears, alters):
    world = lying(100, body_function=mode)
    readings, _ = world.sense()
    assert (readings.skin_precision.min() < 0.7) == wears == (readings.capacity.min() < 1)
    assert (wellness(readings) < 0.999) == wears
    limits = world.model.actuator_forcerange.copy()
    world.restore(world.state() | {"capacity": np.full(44, 0.5)})
    assert np.allclose(world.model.actuator_forcerange, limits) != alters
    world = lying(100, body_function=mode)
    world.skin_precision[:] = 1
    assert np.array_equal(world.sense()[0].senses["touch"], readings.senses["touch"]) != alters


def test_activity_scales_the_senses_and_the_learning_rate_apart():
    plain, gained, eager = (
        Life(changes).live(33) for changes in ({}, {"activity_gain": 2}, {"activity_learning": 2})
    )
    gain = 1 + 2 * plain["activity"][20]
    assert gain > 1.05 and (eager["vestibular"] == plain["vestibular"]).all()
    assert gained["vestibular"][20] == pytest.approx(gain * plain["vestibular"][20], rel=0.01)
    rates = [life.organism.scheduler._config.learning_rate for life in (plain, gained, eager)]
    assert rates == pytest.approx([3e-3, 3e-3, 3e-3 * (1 + 2 * plain["activity"][:32].mean())])


def moving(plan, ticks, paralysed=None, tied_to="left_hand"):
    """Parts move as their limbs are told. Slot 1 follows a part, slot 2 the gaze, slot 3 itself."""
    torch.manual_seed(ticks)
    limb_of = torch.tensor(plan.motor_limb)
    steps = 0.02 * torch.randn(ticks, 44) * torch.rand(ticks, 5)[:, limb_of] ** 2
    sizes = torch.stack([steps[:, limb_of == limb].abs().mean(1) for limb in range(5)], 1)
    if paralysed:
        sizes[:, paralysed] = 2e-4 * torch.rand(ticks)
    ways = torch.nn.functional.normalize(torch.randn(ticks, 22, 9), dim=-1)
    shifts = ways * sizes[:, plan.part_limb, None]
    slots = torch.zeros(ticks, 4, SEEN)
    slots[:, 1:, :2] = steps[:, 3, None, None] + 2e-4 * torch.randn(ticks, 3, 2)
    if tied_to:
        slots[:, 1, 0] += 5 * shifts[:, plan.parts.index(tied_to), 0]
    slots[:, 3, :2] += 0.006 * torch.randn(ticks, 2)
    slots = slots.cumsum(0)
    slots[:, 1:, SIZE] = 0.1
    return steps.cumsum(0).repeat(1, 3), shifts.cumsum(0), slots


def learn(schema, streams):
    for lesson in zip(*(stream.split(100) for stream in streams), strict=True):
        schema.learn(*lesson, torch.ones(99, dtype=torch.bool))


def test_the_schema_owns_what_answers_commands_and_disowns_a_limb_that_stops():
    plan, no_self = lying().plan, torch.zeros(4, dtype=torch.bool)
    schema, seen_arm = (
        BodySchema(context("body_schema", 4)),
        torch.tensor([False, True, False, False]),
    )
    learn(schema, moving(plan, 3000))
    assert schema.parts.min() > 0.8 and schema.objects[1] > 0.7 and schema.objects[2:].max() < 0.1
    assert schema.extent(seen_arm) == 1 and schema.extent(seen_arm, disowned=1) == 0
    learn(schema, moving(plan, 30_000, paralysed=3))
    assert schema.parts[plan.part_limb == 3].max() < 0.3
    assert schema.extent(seen_arm) == 12 / 16 and schema.extent(no_self) == 13 / 16


def test_a_thing_is_a_member_only_while_it_is_tied_to_a_limb():
    plan, found = lying().plan, []
    schema = BodySchema(context("body_schema", 4))
    for ticks, part in ((2400, None), (4800, "right_foot"), (4900, None)):
        learn(schema, moving(plan, ticks, tied_to=part))
        found.append(float(schema.objects[1]))
        if part:
            fresh = moving(plan, 1000, tied_to=part)
            assert schema.tried(*fresh)[1][1] > 0.8 > 0.1 > schema.tried(*fresh, delay=333)[1][1]
    assert found[0] < 0.1 and found[1] > 0.7 and found[2] < found[1] - 0.2


def test_the_extent_of_the_self_is_a_term_of_wellness_unless_switched_off():
    lesion = {"lesions.body_schema": 0.6}
    whole, lessened, ignored = (
        Life(changes).live(1)["wellness"][0]
        for changes in ({}, lesion, lesion | {"wellness_coherence": "off"})
    )
    assert lessened == pytest.approx(0.4 * whole) and ignored == whole


def test_the_schema_learns_only_when_it_is_on():
    counts = [
        Life({"body_schema_updates": mode}).live(65).organism.components.body_schema.sizes.count
        for mode in ("on", "off")
    ]
    assert counts[0] > 20 and counts[1] == 0


def test_the_self_is_not_judged_while_the_head_is_wedged_back_or_the_body_on_its_side():
    life = Life().live(130)
    components, motors = life.organism.components, life.organism.world.plan.motors
    upright = as_tensors(life.read(("pose", "vestibular"), 98, 130))

    def counts(motor, stage, axes=(0, 1, 2)):
        pose = upright["pose"] - 0.6 * (torch.arange(44) == motors.index(motor))
        fresh = {"pose": pose, "vestibular": upright["vestibular"][:, axes]}
        lesson = SimpleNamespace(fresh=fresh, stage=stage, pursuing=False)
        return components.information.can_judge(lesson)

    assert counts("left_knee", Stage.COHERENCE) and counts("neck_nod", Stage.IMAGINATION)
    assert not counts("neck_nod", Stage.COHERENCE)
    assert not counts("left_knee", Stage.COHERENCE, axes=(1, 0, 2))
