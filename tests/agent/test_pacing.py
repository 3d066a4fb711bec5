"""Updates go where the error on fresh ticks is changing, and their noise is averaged out."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from tests.support.lives import Life
from uema.agent.common.optimiser import Optimiser, as_floats
from uema.agent.common.pacing import Pacing
from uema.agent.common.settings import OptimiserSettings, PacingSettings

USUAL = PacingSettings()


def shares(pacing, *curves, settings=USUAL):
    found = []
    for errors in zip(*curves, strict=True):
        pacing.observe({str(n): (error, 1) for n, error in enumerate(errors)}, settings)
        found.append(pacing.share(settings))
    return np.array(found)


def noisy(lessons, seed=0):
    return np.exp(0.3 * np.random.default_rng(seed).standard_normal(lessons))


def test_a_falling_error_keeps_all_updates_and_a_level_one_the_least_however_noisy():
    assert shares(Pacing(), 0.97 ** np.arange(100))[-1] > 0.99
    assert shares(Pacing(), noisy(600))[100:].mean() < USUAL.least + 0.08


def test_a_rise_of_any_one_error_brings_all_updates_back_at_once():
    pacing = Pacing()
    assert shares(pacing, np.ones(100), np.ones(100))[-1] == pytest.approx(USUAL.least, abs=0.01)
    assert shares(pacing, [1], [3])[0] == 1


def test_waking_holds_all_updates_for_its_patience_and_survives_a_restore():
    pacing, restored = Pacing(), Pacing()
    shares(pacing, np.ones(100))
    pacing.wake(USUAL)
    restored.restore(pacing.state())
    later = shares(restored, np.ones(USUAL.patience + 1))
    assert (later[:-1] == 1).all() and later[-1] < 1


def test_a_lesson_without_a_score_changes_nothing_and_pacing_can_be_turned_off():
    pacing = Pacing()
    pacing.observe({"asleep": (0, 0), "broken": (np.nan, 1)}, USUAL)
    assert pacing.state() == {}
    shares(pacing, np.zeros(100))
    assert len(list(pacing.thinned(range(40), USUAL))) == round(40 * USUAL.least)
    assert list(pacing.thinned(range(1), USUAL)) == [0]
    assert list(pacing.thinned(range(40), PacingSettings(least=1))) == list(range(40))


def test_a_life_makes_and_records_fewer_updates_once_no_progress_is_enough():
    def made(settings):
        life = Life({"mind.token_updates": 8, "sleep.asleep_ticks": 0} | settings).live(225)
        learned = life.organism.scheduler._learned
        counts = [n for m in life.moments if (n := m.metrics.get("learning.updates.body_model"))]
        assert sum(counts) == learned["body_model/adam/steps/network.forward_model.time_codes"]
        return counts

    never = {"components.pacing.full_progress": 1e9, "components.pacing.risen": 1e9}
    paced = made(never)
    assert paced[0] > paced[-1] and paced == sorted(paced, reverse=True)
    assert set(made(never | {"components.pacing.least": 1})) == {8}


def test_stepping_along_uncorrelated_axes_learns_what_inputs_that_are_alike_differ_in():
    def error_left(decorrelates):
        torch.manual_seed(0)
        network, truth = torch.nn.Linear(16, 8), torch.randn(16, 8)
        optimiser = Optimiser([network], ("weight",) * decorrelates)
        optimiser.settings = OptimiserSettings(weight_decay=0)
        inputs = torch.randn(800, 64, 1) + 0.03 * torch.randn(800, 64, 16)

        def loss(batch):
            return (network(batch) - batch @ truth).square().mean()

        for lesson in inputs.split(2):
            optimiser.descend(loss, lesson, 0.05)
        return float(loss(inputs).detach())

    assert error_left(True) < 0.2 * error_left(False)


def test_averaged_weights_lie_nearer_the_optimum_and_the_steps_go_on_undisturbed():
    def trained(averaging):
        torch.manual_seed(0)
        network = torch.nn.Linear(1, 200, bias=False)
        optimiser = Optimiser([network])
        optimiser.settings = OptimiserSettings(averaging=averaging, weight_decay=0)
        for _ in range(60):
            targets = torch.randn(10, 200, 1)
            optimiser.descend(lambda each: (network.weight - each).square().mean(), targets, 0.5)
        return network.weight.detach().numpy(), as_floats(optimiser.state()["lead/weight"])

    (plain, no_lead), (averaged, lead) = trained(1), trained(100)
    assert not no_lead.any() and averaged + lead == pytest.approx(plain, abs=0.01)
    assert averaged.std() < 0.5 * plain.std()


def test_an_optimiser_is_stored_in_half_the_room_and_goes_on_exactly():
    torch.manual_seed(0)
    first, lessons = torch.nn.Linear(16, 8), torch.randn(12, 3, 32, 16)

    def teach(network, optimiser, lessons):
        for lesson in lessons:
            optimiser.descend(lambda batch: (network(batch) - batch[:, :8]).norm(), lesson, 0.1)

    teach(first, optimiser := Optimiser([first], ("weight",)), lessons[:5])
    second, state = deepcopy(first), optimiser.state()
    (restored := Optimiser([second], ("weight",))).restore(state)
    teach(first, optimiser, lessons[5:])
    teach(second, restored, lessons[5:])
    assert torch.equal(first.weight, second.weight)
    assert {state[f"{kind}/weight"].itemsize for kind in ("mean", "square", "lead", "axes")} == {2}
    axes = as_floats(restored.state()["axes/weight"])
    assert axes.T @ axes == pytest.approx(np.eye(16), abs=0.01) and abs(axes).max() < 0.99
