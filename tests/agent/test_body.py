import mujoco
import numpy as np
import pytest
from scipy.optimize import minimize

from tests.support.lives import ARM, Life
from uema.agent.body.model_file import freeze, thaw
from uema.agent.body.rays import FieldOfView
from uema.agent.body.rooms import build_room
from uema.agent.body.setting_up import new_world
from uema.agent.body.world import World
from uema.agent.body_model.wellness import wellness
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import TOUCH_UNIT
from uema.agent.settings import BodySettings, SceneSettings


def room(control="target", **scene):
    settings = SceneSettings(**scene)
    return World(build_room(settings, 100), BodySettings(control=control), settings.goal)


def babble(world, ticks, limb=None):
    babbling, moments = Babbling(world.plan, RandomStreams(0)), []
    for tick in range(ticks):
        moments.append(world.sense())
        motor = commands_toward(world.plan, babbling.goals(tick, 1), world.muscles.target)[0]
        if limb:
            motor *= world.plan.motor_limb == world.plan.limbs.index(limb)
        assert world.act(motor)
    return moments


@pytest.fixture(scope="module")
def nursery():
    world = room()
    return world, babble(world, 500)


def test_every_sense_is_finite_repeatable_and_not_constant(nursery):
    again = babble(room(), 30)
    for name in again[0][0].senses:
        values = np.stack([readings.senses[name] for readings, _ in nursery[1]]).astype(float)
        assert np.isfinite(values).all() and values.std(0).max() > 0
        np.testing.assert_array_equal(values[29], again[29][0].senses[name])


def test_the_body_and_every_toy_are_in_view(nursery):
    masks = np.stack([truth.mask for _, truth in nursery[1]])
    for thing in range(1, 6):
        assert (masks == thing).any((1, 2)).mean() > 0.85


def test_only_the_prickly_toy_hurts_and_only_the_goal_rewards(nursery):
    world, moments = nursery
    touching = np.stack([truth.touching for _, truth in moments]).T
    touching = dict(zip(world.survey.toys, touching, strict=True))
    hurt = np.array([readings.pain.any() for readings, _ in moments])
    treated = np.array([readings.treat > 0.1 for readings, _ in moments])
    assert hurt.any() and touching["burr"][hurt].all()
    assert treated.any() and (treated == touching["ball"]).all()
    well = np.array([wellness(readings) for readings, _ in moments])
    assert well[hurt].mean() < 0.5 < 0.9 < well[~hurt].mean()


@pytest.mark.parametrize("scene", ["nursery", "playroom"])
def test_every_toy_is_in_reach(scene):
    world = room(name=scene)
    model, data = world.model, world.data

    def gap(angles, side, joints, toy):
        data.qpos[[joint.qposadr[0] for joint in joints]] = angles
        mujoco.mj_kinematics(model, data)
        tip = model.geom(f"{side}_fingers_1").id
        return np.linalg.norm(data.geom_xpos[tip] - toy.position) - toy.size - 0.01

    for toy in SceneSettings(name=scene).all_toys:
        side = "left" if toy.position[1] > 0 else "right"
        names = ("shoulder_swing", "shoulder_raise", "elbow", "knuckles")
        joints = [model.joint(f"{side}_{name}") for name in names]
        bounds = [joint.range for joint in joints]
        assert minimize(gap, [1.3, 1.4, -0.3, 0], (side, joints, toy), bounds=bounds).fun < 0, (
            toy.name
        )


def test_the_tether_follows_its_leg_and_the_bird_moves_by_itself():
    def travel(limb, **scene):
        world = room(**scene)
        toys = np.stack([truth.toys for _, truth in babble(world, 120, limb)[20:]])
        return dict(zip(world.survey.toys, np.ptp(toys, axis=0).max(1), strict=True))

    tied, other, cut = travel("left_leg"), travel("right_leg"), travel("left_leg", tether=False)
    assert tied["bell"] > 0.02 and tied["bell"] > 3 * max(other["bell"], cut["bell"])
    assert other["bird"] > 0.05


def test_a_knocked_toy_comes_back():
    world = room(without=("bird", "bell"))
    world.muscles.target[world.plan.motors.index("right_shoulder_raise")] = -0.3
    world.data.joint("toy:ball:z").qvel = 5
    for _ in range(60):
        world.act(np.zeros(44))
    assert world.sense()[1].toys[0] == pytest.approx(
        SceneSettings().all_toys[0].position, abs=0.005
    )


def test_the_skin_bears_the_weight_of_a_body_on_the_floor(tmp_path):
    (tmp_path / "b.xml").write_text("""<mujoco><worldbody><geom type="plane" size="1 1 1"/>
      <body pos="0 0 .1"><freejoint/><geom type="box" size=".1 .1 .1" mass="2"/>
      <body pos="0 0 .2"><joint name="j"/><geom size=".05" mass="1"/></body></body></worldbody>
      <actuator><motor joint="j"/></actuator></mujoco>""")
    world = World(thaw(freeze(tmp_path / "b.xml")), BodySettings(), None)
    # Tilted gravity pulls the box along the floor, and friction holds it.
    world.model.opt.gravity[:] = (2, 0, -9)
    for _ in range(20):
        world.act(np.zeros(1))
    touch = world.sense()[0].senses["touch"].astype(float)
    newtons = np.sign(touch) * np.expm1(np.abs(touch)) * TOUCH_UNIT
    assert newtons[:, 0].sum() == pytest.approx(3 * 9, rel=0.02)
    shear = np.einsum("st,stl->l", newtons[:, 1:], world.skin.tangents)
    assert -6.1 < shear[0] < -2


def test_no_command_holds_the_body_still_and_a_command_moves_its_joint():
    world = room()
    elbow = world.plan.motors.index("right_elbow")
    for _ in range(20):
        world.act(np.zeros(44))
    before = world.sense()[0].senses["pose"].astype(float)
    for tick in range(10):
        world.act(-1.0 * (np.arange(44) == elbow) * (tick == 0))
    change = world.sense()[0].senses["pose"] - before
    assert change[elbow] == pytest.approx(-0.2, abs=0.04)
    assert np.abs(np.delete(change, elbow)).max() < 0.05


def test_torque_control_gives_the_torque_and_effort_tires():
    world = room("torque")
    knee = world.plan.motors.index("left_knee")
    world.act(-0.5 * (np.arange(44) == knee))
    assert world.data.actuator_force[knee] == pytest.approx(-3.25)
    for _ in range(100):
        world.act(1.0 * (np.arange(44) == knee))
    assert world.muscles.capacity[knee] < 0.97
    assert world.data.actuator_force[knee] == pytest.approx(10 * world.muscles.capacity[knee])


def test_both_eyes_turn_alike(nursery):
    world, _ = nursery
    left, right = (world.data.camera(f"eye_{side}").xmat[2::3] for side in ("left", "right"))
    assert left @ right > np.cos(np.radians(2))


@pytest.mark.parametrize("camera", [True, False])
def test_any_model_lives_with_the_senses_it_has(tmp_path, camera):
    (tmp_path / "arm.xml").write_text(ARM if camera else ARM.replace("<camera ", "<site "))
    life = Life(model=freeze(tmp_path / "arm.xml")).live(200)
    columns = life.organism.columns
    assert ("eye_left" in columns) == camera and not {"eye_right", "vestibular"} & set(columns)
    assert life.organism.stage == "coherence" and not life.events("fault")
    assert life.organism.world.data.time == pytest.approx(10)
    assert np.corrcoef(life["pose"][3:, 0], life["target"][2:-1, 0])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("field_of_view", "name"), [(20, "playroom"), (90, "crib"), (150, "playroom")]
)
def test_geoms_that_are_left_out_of_a_cast_are_those_that_no_ray_hits(
    field_of_view, name, monkeypatch
):
    body = BodySettings(model="mimo", field_of_view=field_of_view, eye_pixels=24)
    scene = SceneSettings(name=name, without=("burr", "bell") if name == "crib" else ())
    world, random = new_world(body, scene, None), np.random.default_rng(0)
    groups, left_out = world.model.geom_group.copy(), 0
    for _ in range(40):
        world.data.qpos[:] = world.scene.birth_pose + random.normal(0, 0.5, world.model.nq)
        mujoco.mj_forward(world.model, world.data)
        left_out += FieldOfView(world.model, world.eyes._lenses).outside(world.data).sum()
        seen = world.eyes.look(world.data)
        with monkeypatch.context() as patch:
            patch.setattr(FieldOfView, "outside", lambda *_: [])
            whole = world.eyes.look(world.data)
        assert all(map(np.array_equal, vars(seen).values(), vars(whole).values()))
    assert left_out > 40 and np.array_equal(world.model.geom_group, groups)
