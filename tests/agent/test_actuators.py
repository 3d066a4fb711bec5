"""Each kind of actuator and joint does in a life what it does in plain MuJoCo."""

import mujoco
import numpy as np
import pytest

from tests.support.bodies import HINGE, ROD, drive, lever, plain, world_of
from uema.agent.body.findings import findings
from uema.agent.settings import LesionSettings, SelfSettings

MOTOR = '<motor joint="j" ctrlrange="-1 1"/>'
SLIDE = 'type="slide" axis="1 0 0" range="0 .05" damping="4"'
WHEEL = 'axis="0 0 1" damping=".02"'
HOIST = """<mujoco><worldbody><site name="beam" pos="0 0 .6"/><body name="lever">
  <joint name="j" type="slide" axis="0 0 1" range="0 .2" damping="400"/>
  <geom size=".1" mass="90"/><site name="ring"/></body></worldbody>
  <tendon><spatial name="cord"><site site="beam"/><site site="ring"/></spatial></tendon>
  <actuator><muscle tendon="cord" {} lengthrange=".4 .6"/></actuator></mujoco>"""
SERVOS = {
    "position": '<position joint="j" kp="30" kv="2"/>',
    "in degrees": '<position joint="j" kp="30" kv="2" ctrlrange="-160 160"/>',
    "geared": '<position joint="j" gear="-3" kp="5" kv=".3"/>',
    "filtered": '<position joint="j" kp="30" kv="2" timeconst=".05" forcerange="-900 900"/>',
    "affine": '<general joint="j" gainprm="3" biastype="affine" biasprm="6 -30 -2"/>',
    "pid": '<pid joint="j" kp="30" kv="2" input="pos vel ff"/>',
    "dc motor": '<dcmotor joint="j" resistance="1" motorconst="1" input="pos vel" '
    'controller="30 0 2" saturation="5"/>',
}


@pytest.mark.parametrize("actuator", SERVOS.values(), ids=SERVOS)
def test_a_position_actuator_holds_its_birth_and_spans_its_joint(actuator):
    world = world_of(lever(actuator, more='<keyframe><key qpos="2.2"/></keyframe>'))
    assert drive(world, 0, 20) == pytest.approx([2.2], abs=0.01)
    ends = []
    for command in (1, -1):
        ends += [*drive(world, command, 40)]
        assert world.sense()[0].senses["pose"] == pytest.approx([command], abs=0.01)
        assert abs(world.data.qfrc_actuator[0]) < 0.1
    assert sorted(ends) == pytest.approx([-2.8, 2.8], abs=0.01)


@pytest.mark.parametrize("control", ["target", "torque"])
@pytest.mark.parametrize(
    "actuator, joint, torque",
    [
        ('<motor joint="j" forcerange="-40 40"/>', "", 40),
        ('<motor joint="j" gear="4"/>', 'actuatorfrcrange="-30 30"', 30),
        ('<motor joint="j" gear="4" ctrlrange="-9 9"/>', 'actuatorfrcrange="-30 30"', 30),
        ('<position joint="j" kp="500"/>', 'actuatorfrcrange="-30 30"', 30),
    ],
)
def test_a_motor_has_the_strength_that_the_model_gives_it(actuator, joint, torque, control):
    world = world_of(lever(actuator, f'{HINGE} armature="900" {joint}'), control=control)
    drive(world, 1, 5)
    assert world.data.qfrc_actuator[0] == pytest.approx(torque, rel=0.01)
    world.impair(LesionSettings(limb="lever", weaken=0.75))
    assert world.data.qfrc_actuator[0] == pytest.approx(torque / 4, rel=0.01)


def test_a_motor_with_no_limit_has_none_or_is_reported():
    xml = lever('<motor name="free" joint="j"/>', f'{HINGE} armature="9"')
    world = world_of(xml)
    assert drive(world, 0.5, 5)[0] > 0.7 and not findings(world)["unbounded_motors"]
    assert findings(world_of(xml, control="torque"))["unbounded_motors"] == ["free"]


@pytest.mark.parametrize("force", ['force="4000"', 'scale="45"'])
def test_a_muscle_pulls_as_in_mujoco_and_tires_only_when_active(force):
    world, (model, data) = world_of(HOIST.format(force)), plain(HOIST.format(force))
    drive(world, 0, 20)
    assert world.muscles.capacity[0] == 1
    relaxed = float(world.sense()[0].senses["pose"][0])
    world.modulate(SelfSettings(body_function="measure"))
    mujoco.mj_step(model, data, 20 * world.steps)
    for _ in range(30):
        pose = drive(world, 1, 1)
        data.ctrl[0] = (float(world.muscles.target[0]) + 1) / 2
        mujoco.mj_step(model, data, world.steps)
        assert pose == pytest.approx(data.qpos, abs=1e-9)
    assert relaxed - world.sense()[0].senses["pose"][0] > 1.5
    assert world.muscles.capacity[0] < 0.995


def test_the_whole_keyframe_is_used():
    xml = lever(
        '<general joint="j" gainprm=".05" biastype="affine" biasprm="0 -255 -9" ctrlrange="0 255"'
        ' dyntype="filter" dynprm=".3"/>',
        SLIDE,
        scene='<body mocap="true"><geom size=".01"/></body>'
        '<body pos="0 2 0"><joint type="slide"/><geom size=".1"/></body>',
        more='<keyframe><key time="3" qpos=".1 .05" qvel=".2 0" ctrl="255" act="51" mpos="1 2 3"/>'
        "</keyframe>",
    )
    world, (model, data) = world_of(xml), plain(xml)
    for _ in range(10):
        mujoco.mj_step(model, data, world.steps)
        assert drive(world, 0, 1) == pytest.approx(data.qpos, abs=1e-6)
    assert world.data.time == pytest.approx(3.5)
    assert world.data.mocap_pos.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("control", ["target", "torque"])
def test_a_keyframes_torque_holds_a_load(control):
    xml = lever(
        '<motor joint="j" ctrlrange="-8 8"/>',
        f'{HINGE} stiffness="2"',
        more='<keyframe><key qpos="1" ctrl="2"/></keyframe>',
    )
    world = world_of(xml, control=control)
    assert drive(world, 0.25 * (control == "torque"), 20) == pytest.approx([1], abs=0.002)
    assert world.data.actuator_force == pytest.approx([2], abs=0.01)


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast"])
def test_a_light_damped_joint_keeps_up_with_its_target(integrator):
    finger = 'type="capsule" fromto="0 0 0 .015 0 0" size=".003"'
    world = world_of(lever(MOTOR, geom=finger).replace("implicitfast", integrator))
    drive(world, 1, 2)
    assert drive(world, 0, 6) == pytest.approx([0.4 * 2.8], rel=0.02)


@pytest.mark.parametrize("armature", [0, 2])
@pytest.mark.parametrize("actuator", [MOTOR, '<position joint="j" kp="9" kv="5" gear="-1"/>'])
def test_a_wheel_goes_on_turning_until_it_is_left_alone(actuator, armature):
    world = world_of(lever(actuator, f'{WHEEL} armature="{armature}"'))
    angles = np.abs([drive(world, 1, 1)[0] for _ in range(160)])
    assert angles[-1] > 4 * np.pi and (np.diff(angles) > 0).all()
    assert abs(world.sense()[0].senses["pose"][0]) <= 1
    saved, next_pose = world.state(), drive(world, 1, 1)
    drive(world, -1, 3)
    world.restore(saved)
    assert (drive(world, 1, 1) == next_pose).all()
    if not armature:
        assert drive(world, 0, 80) == pytest.approx(drive(world, 0, 10), abs=0.01)


@pytest.mark.parametrize("kind", ['velocity kv="9"', 'intvelocity kp="30" kv="2"'])
def test_a_speed_is_commanded_and_felt_as_a_speed(kind):
    world = world_of(lever(f'<{kind} joint="j" ctrlrange="-4 4"/>', WHEEL))
    drive(world, 1, 30)
    assert world.data.qvel == pytest.approx([4], rel=0.02)
    assert world.sense()[0].senses["pose"] == pytest.approx([1], abs=0.02)


@pytest.mark.parametrize(
    "actuators",
    [
        "".join(f'<motor joint="j" gear="{g}" ctrlrange="-1 1"/>' for g in ("2", "0 2", "0 0 2")),
        '<orientation joint="j" kp="9" kv=".5"/>',
    ],
)
def test_a_ball_joint_is_moved_and_felt_on_three_axes(actuators):
    world = world_of(lever(actuators, 'type="ball" range="0 1.2" damping=".04"'))
    drive(world, [0.5, -1, 0.25], 3)
    turn = np.zeros(3)
    mujoco.mju_quat2Vel(turn, drive(world, 0, 30), 1)
    assert turn / 1.2 == pytest.approx([0.3, -0.6, 0.15], abs=0.01)
    readings = world.sense()[0]
    assert readings.senses["proprioception"][:, 0] == pytest.approx(turn / 1.2, abs=0.002)
    assert not readings.strain
    drive(world, [1, -1, 0], 15)
    assert world.sense()[0].strain == 1


def test_a_delayed_motor_starts_at_rest_and_answers_late():
    slow = MOTOR.replace("/>", ' delay=".1" nsample="60"/>')
    world = world_of(lever(slow, more='<keyframe><key qpos="1.4"/></keyframe>'))
    assert drive(world, 0, 1) == pytest.approx([1.4])
    assert drive(world, 0.5, 2) == pytest.approx([1.4])
    assert drive(world, 0, 20) == pytest.approx([1.4 + 0.2 * 2.8], abs=0.01)


def test_a_plugin_keeps_its_own_control_law():
    pid = '<config key="kp" value="6"/><config key="kd" value=".5"/>'
    xml = lever(
        f'<plugin joint="j" plugin="mujoco.pid" ctrlrange="-1.5 1.5">{pid}</plugin>',
        more='<extension><plugin plugin="mujoco.pid"/></extension>',
    )
    assert drive(world_of(xml), 1, 40) == pytest.approx([1.5], abs=0.01)


def test_actuators_that_take_no_command_are_no_motors():
    idle = '<dcmotor joint="j" resistance="9" motorconst=".1" input="none"/>'
    xml = lever(f'{idle}<motor joint="j" group="2"/><pid name="p" joint="j" kp="9" kv="1"/>{MOTOR}')
    world = world_of(xml.replace("<option ", '<option actuatorgroupdisable="2" '))
    assert world.plan.motors == ("p", "motor 3")
    assert drive(world, 0.5, 40) == pytest.approx([2.8], abs=0.01)


@pytest.mark.parametrize(
    "actuator, joint, cause",
    [
        ('<general name="odd" joint="j" gaintype="user"/>', HINGE, "callback"),
        ('<orientation name="odd" joint="j" input="quat"/>', 'type="ball"', "quaternion"),
        ('<dcmotor name="odd" joint="j" resistance="1" motorconst="1"/>', HINGE, "voltage"),
    ],
)
def test_an_unsupported_actuator_is_refused_by_name(actuator, joint, cause):
    with pytest.raises(ValueError, match=f"'odd' is not supported.*{cause}"):
        world_of(lever(actuator, joint))


WEAKENED = {name: lever(actuator) for name, actuator in SERVOS.items()} | {
    "motor": lever('<motor joint="j" ctrlrange="-9000 9000"/>'),
    "velocity": lever('<velocity joint="j" kv=".1"/>'),
    "muscle": HOIST.format('force="4000"'),
}


@pytest.mark.parametrize("xml", WEAKENED.values(), ids=WEAKENED)
def test_weakness_takes_effect_and_ends(xml):
    world = world_of(xml)
    birth, lesion, poses = world.state(), LesionSettings(limb="lever", weaken=0.9), []
    world.check(lesion)
    for lesions in (LesionSettings(), lesion, LesionSettings(limb="lever", weaken=1)) * 2:
        world.restore(birth)
        world.impair(lesions)
        poses += [*drive(world, 1, 6)]
    assert abs(poses[0] - poses[1]) > 1e-3 and abs(poses[2]) < 1e-3
    assert poses[:3] == poses[3:]


@pytest.mark.parametrize(
    "lesion, xml, cause",
    [
        ("vision", lever(MOTOR), "no eyes"),
        ("vestibular", lever(MOTOR), "no accelerometer"),
        ("touch", lever(MOTOR, geom=f'{ROD} contype="0" conaffinity="0"'), "collide"),
        ("weight", lever(MOTOR), "up or down"),
        ("hold", lever(MOTOR, 'type="free"'), "no joint"),
        (
            "weaken",
            lever('<dcmotor name="m" joint="j" resistance="1" motorconst="1" ctrlrange="-5 5"/>'),
            "no force limit is given for m",
        ),
    ],
)
def test_a_lesion_that_would_change_nothing_is_refused(lesion, xml, cause):
    with pytest.raises(ValueError, match=f"lesions.{lesion} cannot take effect.*{cause}"):
        world_of(xml).check(LesionSettings(limb="lever", **{lesion: 0.5}))


def test_a_weight_pulls_down_a_limb_that_can_sink():
    world, lesion = world_of(lever(MOTOR, 'axis="0 1 0"')), LesionSettings(limb="lever", weight=3)
    world.check(lesion)
    world.impair(lesion)
    assert drive(world, 0, 20)[0] > 0.5
