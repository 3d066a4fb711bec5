"""Our MIMo against its authors' model, which UEMA_MIMO_ASSETS names."""

import os
from pathlib import Path

import mujoco
import numpy as np
import pytest

from tests.support.lives import Life
from uema.agent.body.mimo import build_mimo
from uema.agent.body.model_file import freeze

ASSETS = Path(os.environ.get("UEMA_MIMO_ASSETS", ""))
pytestmark = pytest.mark.skipif(
    not (ASSETS / "benchmark_scene.xml").is_file(), reason="UEMA_MIMO_ASSETS is not set"
)


def both_sides(pairs):
    return {
        f"{side}_{ours}": f"{side}_{theirs}"
        for side in ("left", "right")
        for ours, theirs in (pair.split("=") for pair in pairs.split())
    }


PARTS = {
    "pelvis": "hip",
    "belly": "lower_body",
    "chest": "upper_body",
    "head": "head",
} | both_sides(
    "eye=eye arm=upper_arm forearm=lower_arm hand=hand fingers=fingers "
    "leg=upper_leg shin=lower_leg foot=foot toes=toes"
)


@pytest.fixture(scope="module")
def models():
    """Both bodies, floating alone without gravity."""
    theirs = mujoco.MjModel.from_xml_path(str(ASSETS / "benchmark_scene.xml"))
    ours = build_mimo().compile()
    ours.opt.gravity[:] = theirs.opt.gravity[:] = 0
    theirs.geom("floor").contype = theirs.geom("floor").conaffinity = 0
    theirs.body_contype[0] = theirs.body_conaffinity[0] = 0
    return ours, theirs


def joint_pairs(ours, theirs):
    """Within a part, hinges pair up in order."""
    for part, their_part in PARTS.items():
        if part != "pelvis":
            a, b = ours.body(part), theirs.body(their_part)
            assert a.jntnum == b.jntnum
            for i in range(a.jntnum[0]):
                yield ours.joint(a.jntadr[0] + i), theirs.joint(b.jntadr[0] + i)


def motor_of(model, joint):
    found = np.flatnonzero(model.actuator_trnid[:, 0] == joint.id)
    return model.actuator(found[0]) if len(found) else None


def in_pelvis_frame(data, pelvis, position):
    return (position - data.body(pelvis).xpos) @ data.body(pelvis).xmat.reshape(3, 3)


def test_masses_ranges_tissue_and_torques(models):
    ours, theirs = models
    assert ours.nu == theirs.nu == 44
    for part, their_part in PARTS.items():
        a, b = ours.body(part), theirs.body(their_part)
        assert a.mass == pytest.approx(b.mass, rel=0.01)
        assert np.sort(a.inertia) == pytest.approx(np.sort(b.inertia), rel=0.01)
    for a, b in joint_pairs(ours, theirs):
        for name in ("range", "stiffness", "damping", "frictionloss", "armature", "qpos_spring"):
            assert getattr(a, name) == pytest.approx(getattr(b, name), rel=0.01), (a.name, name)
        mine, reference = motor_of(ours, a), motor_of(theirs, b)
        assert (mine is None) == (reference is None)
        if mine:
            assert mine.ctrlrange == pytest.approx(
                reference.gear[0] * reference.forcerange, rel=0.01
            )


def test_hands_feet_and_eyes_in_random_poses(models):
    ours, theirs = models
    a, b, random = mujoco.MjData(ours), mujoco.MjData(theirs), np.random.default_rng(0)
    for _ in range(50):
        for mine, reference in joint_pairs(ours, theirs):
            a.qpos[mine.qposadr] = b.qpos[reference.qposadr] = random.uniform(*mine.range)
        for model, data in ((ours, a), (theirs, b)):
            mujoco.mj_fwdPosition(model, data)
        for part, their_part in PARTS.items():
            mine = in_pelvis_frame(a, "pelvis", a.body(part).xipos)
            assert (
                np.linalg.norm(mine - in_pelvis_frame(b, "hip", b.body(their_part).xipos)) < 0.002
            )
        for eye in ("eye_left", "eye_right"):
            assert a.camera(eye).xmat == pytest.approx(b.camera(eye).xmat, abs=1e-6)


def test_the_same_torques_give_the_same_motion(models):
    ours, theirs = models
    a, b, random = mujoco.MjData(ours), mujoco.MjData(theirs), np.random.default_rng(1)
    pairs = list(joint_pairs(ours, theirs))
    moved = 0
    for _ in range(10):
        for mine, reference in pairs:
            if motor := motor_of(ours, mine):
                their_motor = motor_of(theirs, reference)
                a.ctrl[motor.id] = 0.15 * random.uniform(*motor.ctrlrange)
                b.ctrl[their_motor.id] = a.ctrl[motor.id] / their_motor.gear[0]
        mujoco.mj_step(ours, a, 20)
        mujoco.mj_step(theirs, b, 20)
        angles = np.array([(a.qpos[m.qposadr[0]], b.qpos[r.qposadr[0]]) for m, r in pairs])
        assert np.degrees(np.abs(angles[:, 0] - angles[:, 1])).max() < 0.5
        moved = max(moved, np.degrees(np.abs(angles).max()))
    assert moved > 30


@pytest.mark.parametrize("scene, motors", [("benchmark_scene", 44), ("benchmarkv2_scene", 88)])
def test_a_life_in_the_authors_scenes(scene, motors):
    life = Life(model=freeze(ASSETS / f"{scene}.xml")).live(170)
    assert life.organism.stage == "coherence"
    assert life["motor"].shape == (170, motors)
    for sense in ("eye_left", "eye_right", "touch", "proprioception", "vestibular"):
        assert life[sense].astype(float).std(0).max() > 0
    assert len(life.organism.world.plan.limbs) == 5
    assert not life.events("fault")
