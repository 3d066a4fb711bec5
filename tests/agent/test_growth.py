import mujoco
import numpy as np
import pytest

from tests.support.crib import crib, lie_still
from uema.agent.body.mimo import build_mimo
from uema.agent.body.setting_up import new_world
from uema.agent.common.babbling import commands_toward
from uema.agent.settings import BodySettings, SceneSettings

#: Months: kilograms, metres of height, and the strength of trunk, shoulder and hip over MIMo's.
#: From the model of Lopez and others, arXiv:2509.09805.
PUBLISHED = {
    1: (4.961, 0.5838, 0.4530, 0.4683, 0.3674),
    6: (7.921, 0.6770, 0.7570, 0.7281, 0.5651),
    12: (9.828, 0.7378, 0.9092, 0.9186, 0.8127),
    24: (12.604, 0.8261, 1.0818, 1.1962, 1.3490),
}


@pytest.mark.parametrize("months", PUBLISHED)
def test_mass_height_and_strength_follow_the_published_model(months):
    model, usual = build_mimo(months=months).compile(), build_mimo().compile()
    mujoco.mj_kinematics(model, data := mujoco.MjData(model))
    crown = data.geom("head_0").xpos[2] + model.geom("head_0").size[0]
    sole = data.geom("left_foot_1").xpos[2] - model.geom("left_foot_1").size[2]
    strengths = [
        model.actuator(name).ctrlrange[1] / usual.actuator(name).ctrlrange[1]
        for name in ("waist_bend", "left_shoulder_swing", "right_hip_flex")
    ]
    found = (model.body_mass.sum(), crown - sole, *strengths)
    assert found == pytest.approx(PUBLISHED[months], rel=0.02)


def test_every_array_keeps_its_shape_at_every_age():
    young, old = crib(months=1), crib(months=24)
    assert np.array_equal(young.skin.site_geom, old.skin.site_geom)
    assert np.array_equal(young.plan.rest, old.plan.rest)
    assert {k: v.shape for k, v in young.state().items()} == {
        k: v.shape for k, v in old.state().items()
    }


def test_it_grows_only_in_sleep_and_catches_up_with_its_age():
    world = crib(months=2, pace=72)  # A month in 1,000 ticks.
    mass = world.model.body_mass.sum()
    lie_still(world, 190)
    assert world.age_months == 2 and world.model.body_mass.sum() == mass
    lie_still(world, 10, asleep=True)
    assert world.age_months == pytest.approx(2.2, abs=0.002)
    assert world.model.body_mass.sum() > 1.02 * mass


@pytest.mark.parametrize(("months", "pace", "grown"), [(5, 0, 5), (23.9, 5000, 24)])
def test_a_pace_of_zero_holds_an_age_and_growth_ends_at_two_years(months, pace, grown):
    world = crib(months=months, pace=pace)
    lie_still(world, 5, asleep=True)
    assert world.age_months == grown


def test_growth_gives_no_jolt():
    felt = {}
    for pace in (0, 4):
        world = crib(months=1, pace=pace, without=("burr",))
        lie_still(world, 60)
        world.ageing.due += 0.3 * bool(pace)
        felt[pace] = lie_still(world, 110, asleep=True)
    assert world.age_months > 1.1
    change = np.array(
        [[r.senses["vestibular"][:3] for r, _ in felt[pace]] for pace in (0, 4)], float
    )
    assert np.abs(change[0] - change[1]).max() < 0.5
    assert not any(readings.pain.any() for readings, _ in felt[4])


def test_a_grown_body_is_restored_exactly_in_a_newborn_world():
    world = crib(months=1, pace=300)
    lie_still(world, 30, asleep=True)
    twin = crib(months=1, pace=300)
    twin.restore(world.state())
    for each in (world, twin):
        lie_still(each, 5, asleep=True)
    assert twin.age_months > 1.1
    for name, array in world.state().items():
        assert array.tobytes() == twin.state()[name].tobytes(), name


@pytest.mark.parametrize("months", [1, 12])
def test_it_sleeps_with_its_limbs_on_the_mat_and_next_to_no_effort(months):
    world = crib(months=months, pace=0, without=("burr", "block"))
    awake = world.truth().hands[:2, 2]
    for _ in range(60):
        goal = world.plan.sleep_rest[None]
        world.act(commands_toward(world.plan, goal, world.muscles.target)[0] / 2, asleep=True)
    assert awake.min() > 0.15 and world.truth().hands[:, 2].max() < 0.09
    assert np.abs(world.data.actuator_force / world.muscles.full_force).mean() < 0.05


def test_an_old_room_keeps_its_body_unless_an_age_is_set():
    usual, young = (
        new_world(BodySettings(age_months=months, eye_pixels=8), SceneSettings(), None)
        for months in (None, 2)
    )
    lie_still(usual, 30, asleep=True)
    assert usual.model.body("pelvis").subtreemass[0] == pytest.approx(10.9, abs=0.05)
    assert np.array_equal(usual.plan.sleep_rest, usual.plan.rest) and usual.reflex is None
    reaches = [
        np.linalg.norm(world.truth().toys[0] - world.data.body("right_arm").xpos)
        / np.linalg.norm(world.data.body("right_hand").xpos - world.data.body("right_arm").xpos)
        for world in (usual, young)
    ]
    assert reaches[1] == pytest.approx(reaches[0], rel=0.1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"months_per_hour": 2}, "born with body.age_months"),
        ({"age_months": 3, "model": "arm.xml"}, "no growth model"),
        ({"age_months": 0.5}, "greater than or equal to 1"),
    ],
)
def test_an_age_or_a_pace_that_cannot_apply_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        BodySettings(**settings)
