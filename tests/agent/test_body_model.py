"""UEMA's networks: causality, the encoders, persistent memory and the self state."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.support.lives import Life
from uema.agent.body_model import acting
from uema.agent.body_model.model import BodyModel, Window, Wiring
from uema.agent.body_model.self_state import Condition, condition_of
from uema.agent.body_model.settings import BodyModelSettings
from uema.agent.body_model.training import BodyTraining
from uema.agent.common.batches import as_tensors
from uema.agent.common.devices import CPU
from uema.agent.common.optimiser import Optimiser
from uema.agent.learning.device_cache import DeviceCache
from uema.agent.settings import SEATS
from uema.lifecycle.training.replay import Replay


@pytest.fixture(scope="module")
def life():
    return Life({"sleep.asleep_ticks": 0, "stages.force_every": None, "mind.blocks": 2}).live(150)


@pytest.fixture
def model(life):
    """With random weights throughout, so that no path is closed by starting at zero."""
    torch.manual_seed(0)
    model = BodyModel(life.organism.world.plan, life.organism.config.mind)
    model.encoders.update_statistics(readings(life, 0, 150))
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    return model


def readings(life, start, stop):
    return as_tensors(life.read(life.organism.scheduler.readings, start, stop))


def test_in_a_lesson_no_later_tick_reaches_an_earlier_prediction(life, model):
    senses, ticks = readings(life, 60, 64), 4
    tokens = model.encoders(model.encoders.features(senses))[None].detach()
    condition = [each[None].clone() for each in vars(condition_of(senses)).values()]
    events, retained, motor = torch.randn(1, 10, 16), torch.randn(1, 16), torch.rand(1, ticks, 44)

    def predictions(tokens, wear, load, motor, specialists, events=events, retained=retained):
        elapsed = torch.arange(1.0, 11)[None]
        condition = Condition(wear, load, None)
        now = model(Window(tokens, condition, events, elapsed, retained, specialists), Wiring())
        changes = model.heads(now.final, now.trends, motor, 0 * motor).flatten(2)
        return torch.cat([changes, now.self_state], -1)[0]

    inputs = [tokens, *condition[:2], motor, torch.rand(1, ticks, 8, 3)]
    before = predictions(*inputs)
    for changed in range(len(inputs)):
        for tick in range(ticks):
            altered = [each.clone() for each in inputs]
            altered[changed][0, tick] += 0.3 * torch.rand_like(altered[changed][0, tick])
            moved = (predictions(*altered) != before).any(1).tolist()
            # A command and the specialists' state are for their own tick. All else reaches on.
            assert moved == [t == tick if changed >= 3 else t >= tick for t in range(ticks)]
    assert (predictions(*inputs, events=-events) != before).any(1).all()
    assert (predictions(*inputs, retained=-retained) != before).any(1).all()


def test_a_replayed_window_holds_only_events_from_before_it(life, model):
    sent = Replay(life, life.organism.scheduler.readings, life.organism.components, CPU).sequences(
        np.array([20, 60, 110])
    )
    sequences = sent.unpacked(defaultdict(lambda: DeviceCache("cpu")))
    with torch.no_grad():
        training = BodyTraining(model, sequences, Wiring(), BodyModelSettings())
        every = model.encoders(model.encoders.features(readings(life, 0, 150)))
    starts = torch.tensor([[sequence, first] for sequence in range(3) for first in range(1, 9)])
    window = training._window(None, starts)
    firsts = torch.tensor([20, 60, 110])[starts[:, 0]] + starts[:, 1]
    when = torch.tensor(life["event_ticks"])[firsts + model.window - 1]
    assert (window.elapsed >= 1).all() and (window.elapsed == firsts[:, None] - when).all()
    # They are encoded anew, by the encoders as they now are.
    torch.testing.assert_close(window.events, every[when, model.memory.sense_of], atol=1e-4, rtol=0)


@torch.no_grad()
def test_awake_only_memory_and_self_state_carry_anything_past_the_window(life, model):
    def last_tokens(wiring, flash):
        carry, idle = acting.at_birth(model), {"specialist_state": torch.zeros(SEATS, 3)}
        for tick in range(14):
            senses = {name: each[0] for name, each in readings(life, 50 + tick, 51 + tick).items()}
            senses["eye_left"] *= 0.2 if flash and tick == 3 else 1
            when = torch.tensor(tick), torch.tensor(tick > 0)
            carry, _, output = acting.step(model, None, senses | idle, carry, *when, wiring)
        return output["final"]

    for wiring, carries in ((Wiring(0, 0), False), (Wiring(1, 0), True), (Wiring(0, 1), True)):
        assert torch.equal(last_tokens(wiring, False), last_tokens(wiring, True)) != carries


def test_short_spans_hold_what_is_recent_and_long_ones_what_was_rare(model):
    carry, tokens = acting.at_birth(model), 0.1 * torch.randn(300, 5, 16)
    tokens[40, 0] += 2
    for tick, token in enumerate(tokens):
        carry = acting.slid_on(model, carry, token, torch.tensor(tick), torch.tensor(True))
    short, long = carry["events/ticks"].view(2, 5)
    assert long[0] == 40 and torch.equal(carry["events/tokens"][5], tokens[40, 0])
    assert (short > 260).all() and (short < 300 - model.window).all()


def test_the_touch_token_tells_where_and_how_hard_whatever_else_is_in_the_batch(model):
    encoder = model.encoders.by_sense["touch"]
    forces = torch.zeros(5, len(encoder.network.identifiers), 3)
    forces[1, 7, 0], forces[2, 90, 0], forces[3, 7, 0], forces[4, :50, 0] = 1, 1, 2, 1
    tokens = encoder(forces)
    assert torch.pdist(tokens).min() > 1e-3
    alone = torch.cat([encoder(each[None]) for each in forces])
    torch.testing.assert_close(alone[:4], tokens[:4], atol=1e-5, rtol=0)
    torch.testing.assert_close(
        encoder(forces.repeat(20, 1, 1)), tokens.repeat(20, 1), atol=1e-5, rtol=0
    )


def test_the_guard_punishes_collapse(life, model):
    features = model.encoders.features(readings(life, 4, 150))
    optimiser = Optimiser([model.encoders])
    for _ in range(80):
        optimiser.step(model.encoders.guard(model.encoders(features), features), 1e-2)
    tokens = model.encoders(features)
    collapsed = tokens.mean(0).expand_as(tokens)
    assert model.encoders.guard(collapsed, features) > 3 * model.encoders.guard(tokens, features)


@torch.no_grad()
def test_a_forecast_starts_from_the_measurement_only_if_grounded(life, model):
    now, state = condition_of(readings(life, 80, 81)), torch.randn(1, 16)
    worn, targets = replace(now, wear=now.wear + 0.2), now.target[:, None].repeat(1, 20, 1)
    model.self_state.usual_change[:] = 0
    for condition in (now, worn):
        grounded, learned = (
            model.self_state.forecast(state, condition, targets, flag)[0] for flag in (True, False)
        )
        assert torch.equal(grounded[:, -1], condition.wear)
        assert torch.equal(learned[:, -1], model.self_state.learned_present(state))


@torch.no_grad()
def test_a_later_command_does_not_change_an_earlier_forecast(life, model):
    now, targets = condition_of(readings(life, 80, 81)), torch.rand(1, 20, 44)
    state, later = torch.randn(1, 16), targets.clone()
    later[:, 12:] += 0.3
    first, second = (model.self_state.forecast(state, now, t, True)[0] for t in (targets, later))
    assert (first != second).any(-1)[0].tolist() == [False, False, False, True, True]


@pytest.mark.parametrize("mode", ["feed", "learn"])
def test_in_learn_mode_the_self_state_trains_and_is_not_fed(life, mode):
    branch = life.branch({"self_state": mode}).live(50)
    before, after = (each.organism.components.body_model.network for each in (life, branch))
    assert not torch.equal(before.self_state.present.weight, after.self_state.present.weight)
    twin = branch.branch()
    with torch.no_grad():
        twin.organism.components.body_model.network.self_state.readout.bias += 1
    errors = [each.live(2)["token_error"][-1] for each in (branch, twin)]
    assert np.array_equal(*errors) == (mode == "learn")
