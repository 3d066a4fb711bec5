"""What counts as a domain, and as mastery of it."""

import numpy as np
import pytest
import torch

from tests.support.specialists import couplings_after_babbling
from uema.agent.body.model_file import freeze
from uema.specialists import mastery
from uema.specialists.domains import Couplings
from uema.specialists.settings import SpecialistSettings

_LINK = '<geom type="capsule" fromto="0 0 0 .15 0 0" size=".02" contype="0"/>'
_MOTOR = '<motor name="{0}" joint="{0}" gear="3" ctrlrange="-1 1"/>'
#: A blind body with a turning waist and two arms, whose motors are listed out of order.
FORKED = f"""<mujoco><option gravity="0 0 0"/>
  <default><joint range="-60 60" damping=".1"/></default>
  <worldbody><body><joint name="w" axis="0 0 1"/>{_LINK}
    <body name="p" pos=".15 .2 0"><joint name="a1" axis="0 1 0"/>{_LINK}
      <body pos=".15 0 0"><joint name="a2" axis="0 0 1"/>{_LINK}</body></body>
    <body name="q" pos=".15 -.2 0"><joint name="b1" axis="0 1 0"/>{_LINK}
      <body pos=".15 0 0"><joint name="b2" axis="0 0 1"/>{_LINK}</body></body>
  </body></worldbody><actuator>
  {"".join(map(_MOTOR.format, ["a2", "b1", "w", "a1", "b2"]))}
  </actuator></mujoco>"""


def named(plan, motors):
    return {plan.motors[motor] for motor in np.flatnonzero(motors)}


def test_the_domains_of_mimo_are_its_limbs_and_then_its_hands_and_feet():
    couplings = couplings_after_babbling(None, 1200)
    plan, domains = couplings.plan, couplings.domains()
    assert [domain.name(plan) for domain in domains] == list(plan.limbs[1:])
    for limb, domain in enumerate(domains, start=1):
        assert (domain.motors == (plan.motor_limb == limb)).all()
        assert (domain.joints == (plan.joint_limb == limb)).all()
        assert (domain.skin(plan) == (plan.skin_limb == limb)).all()
    (hand,) = couplings.domains(domains[0])
    wrist = {f"left_wrist_{axis}" for axis in ("twist", "flex", "wave")}
    assert named(plan, hand.motors) == wrist | {"left_knuckles"} and hand.name(plan) == "left_hand"


def test_domains_are_found_in_a_users_own_body(tmp_path):
    (tmp_path / "forked.xml").write_text(FORKED)
    couplings = couplings_after_babbling(freeze(tmp_path / "forked.xml"), 600)
    plan = couplings.plan
    found = {
        d.name(plan): [named(plan, m) for m in (d.motors, d.sensed_motors)]
        for d in couplings.domains()
    }
    assert found == {
        "p": [{"a1", "a2"}, {"a1", "a2", "w"}],
        "q": [{"b1", "b2"}, {"b1", "b2", "w"}],
    }
    assert not Couplings(plan).domains()


class Guess:
    def __init__(self, answer):
        self.answer = answer

    def angles(self, now, targets):
        return self.answer


def evidence(signal, missed_by):
    """Of a model whose guess at each lesson is `missed_by(lesson, what follows)`."""
    record = mastery.empty_record(3)
    for lesson in range(40):
        angles = signal(torch.arange(100.0 * lesson, 100 * lesson + 100)[:, None].repeat(1, 3))
        fresh = {"settled": torch.ones(100), "target": angles, "proprioception": angles[..., None]}
        trial = mastery.Trial.of(fresh)
        marks = trial.errors(Guess(missed_by(lesson, trial.after)), None)
        record = mastery.with_errors(record, marks)
    return mastery.evidence_of_mastery(record, 20, 0.35)


def swinging(ticks):
    return 0.3 * torch.sin(ticks / 5)


def test_a_moving_limb_that_is_steadily_well_predicted_is_mastered():
    found = evidence(swinging, lambda lesson, after: after + 0.05)
    assert found["error"] == pytest.approx(0.05**2 / (0.3**2 / 2), rel=0.1)


def test_error_that_is_high_or_still_changing_is_no_mastery():
    assert evidence(swinging, lambda lesson, after: after + 0.2) is None
    assert evidence(swinging, lambda lesson, after: after + 0.15 * 0.95**lesson) is None
    assert evidence(swinging, lambda lesson, after: after + 0.003 * lesson) is None


@pytest.mark.parametrize(
    ("mastered_error", "error", "lessons", "confidence", "wakes"),
    [
        (0.014, 0.06, 40, 0.5, False), (0.14, 0.25, 40, 0.5, False), (0.012, 0.013, 40, 0.3, False),
        (0.006, 0.015, 100, 0.5, False), (0.014, 0.06, 60, 0.5, True), (0.014, 0.2, 11, 0.5, True),
        (0.14, 0.5, 11, 0.5, True), (0.2, 0.2, 1, 0.3, True),
    ],
)  # fmt: skip
def test_a_master_wakes_only_on_a_rise_that_is_large_or_lasts(
    mastered_error, error, lessons, confidence, wakes
):
    record = np.ones_like(mastery.empty_record(3))
    record[:, 0], record[-lessons:, 0] = mastered_error, error
    found = mastery.evidence_of_loss(record, mastered_error, confidence, SpecialistSettings())
    assert bool(found) == wakes


def test_a_limb_that_lies_still_is_never_mastered_however_well_it_is_predicted():
    assert evidence(lambda ticks: 0.01 * swinging(ticks), lambda lesson, after: after) is None
    assert evidence(torch.zeros_like, lambda lesson, after: after) is None


def test_noise_is_never_mastered_although_its_mean_halves_the_error_of_copying():
    torch.manual_seed(0)
    assert evidence(torch.randn_like, lambda lesson, after: torch.zeros_like(after)) is None
    record = np.tile(np.float32([0.5, 1.0, 0.5])[:, None], (100, 1, 3))
    assert mastery.evidence_of_mastery(record, 20, 0.9) is None
