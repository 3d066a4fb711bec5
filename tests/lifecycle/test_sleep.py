"""When sleep comes and ends, and what it does for the body and for memory."""

import numpy as np
import pytest
import torch

from tests.support.contexts import HOME
from tests.support.lives import Life, unbroken_sleep
from uema.agent.common.settings import ReplaySettings
from uema.agent.common.stages import Stage
from uema.agent.learning.lesson_data import UpdateConfig
from uema.agent.settings import AgentSettings
from uema.lifecycle.config.development_settings import SleepSettings
from uema.lifecycle.organism.sleep import SleepCycle
from uema.lifecycle.training import replay_indices
from uema.lifecycle.training.replay_indices import ReplayStats


def days(ticks, capacity=1.0, surprise=1.0, pain_at=(), **settings):
    sleep_cycle, rules = SleepCycle(), SleepSettings(awake_ticks=1000, asleep_ticks=100, **settings)
    row = {"capacity": np.array([capacity]), "surprise": np.float32(surprise)}
    return [
        (event.tick, event.details.get("cause", "sleep"))
        for tick in range(ticks)
        for event in sleep_cycle.advance(
            row | {"tick": tick, "pain": np.array(tick in pain_at)}, rules, 0
        )
    ]


def test_sleep_comes_by_the_rhythm_and_sooner_when_tired_or_surprised():
    assert (
        days(2150)
        == days(2150, surprise=np.nan)
        == [(1000, "sleep"), (1100, "rested"), (2100, "sleep")]
    )
    assert days(750, capacity=0.8) == [(pytest.approx(700, abs=1), "sleep")]
    # t / 1000 + 0.2 * 3 t / 1000 = 1, and sleep leaves no surprise over for the next day.
    assert [tick for tick, _ in days(1400, surprise=4)] == pytest.approx([625, 725, 1350], abs=1)
    assert days(1001, capacity=0.5, surprise=4, pressure=0) == [(1000, "sleep")]
    assert days(251, capacity=0.3) == [(250, "sleep")]


def test_pain_breaks_sleep_and_the_rest_of_it_is_made_up():
    story = [(1000, "sleep"), (1031, "pain"), (1051, "sleep"), (1120, "rested")]
    assert days(1500, pain_at=[500, 1030]) == story


def test_sleep_restores_the_body_faster_than_rest():
    capacity = []
    for asleep in (False, True):
        world = Life().organism.world
        world.muscles.capacity = np.full(44, 0.5)
        for _ in range(100):
            world.act(np.zeros(44), asleep)
        capacity.append(world.muscles.capacity.mean())
    assert capacity == pytest.approx(
        [1 - 0.5 * np.exp(-5 / 40), 1 - 0.5 * np.exp(-25 / 40)], abs=0.02
    )


def chosen(stats, now, asleep):
    config = UpdateConfig(AgentSettings(), now, Stage.COHERENCE, asleep)
    return replay_indices.draw_indices(config, stats, [(0, now)], 0, {})


def lived(stats, start, stop):
    """Goals from tick 10,000 on, a sleep every 5,000 ticks, and one great surprise."""
    for now in range(start + 100, stop + 1, 100):
        ticks = np.arange(now - 100, now)
        rows = {
            "settled": ticks % 5000 >= 500,
            "goal": ticks >= 10_000,
            "surprise": 9.0 * (ticks == 3333),
        }
        stats = stats.with_lesson(rows, now, 5400)
    return stats


def test_only_sleep_reaches_back_over_the_whole_life_and_the_next_day_rehearses_it():
    stats, old = lived(ReplayStats.empty(), 0, 100_000), 100_000 - ReplaySettings().recent_ticks
    awake, asleep = chosen(stats, 100_000, False), chosen(stats, 100_000, True)
    for kind in ("slots", "frames", "body"):
        by_day, by_night = getattr(awake, kind), getattr(asleep, kind)
        assert len(by_day) == len(by_night) and by_day.min() >= old > by_night.min()
        assert (by_night % 5000 >= 500).all()
    assert ((asleep.body <= 3333) & (asleep.body + 17 >= 3333)).sum() >= 16
    assert (asleep.slots < 10_000).mean() > 0.6

    next_day = lived(stats.having_slept_on(asleep, 100_000), 100_000, 102_000)
    again = chosen(next_day, 102_000, False).body
    assert set(again[again < old]) <= set(asleep.body) and (again < old).mean() > 0.25
    assert chosen(lived(next_day, 102_000, 106_000), 106_000, False).body.min() >= old


@unbroken_sleep()
def test_sleep_makes_the_same_updates_as_waking_and_renews_stale_patterns():
    sleep = {"sleep.awake_ticks": 190, "sleep.asleep_ticks": 70}
    life = Life(sleep | {"mind.updates": 6, "components.pacing.least": 1}).live(170)
    learned = life.organism.scheduler._learned
    learned["memory/weights/patterns"] = np.full_like(learned["memory/weights/patterns"], 9)
    slept, sleepless = life.live(1).branch().live(120), life.branch({"lesions.sleep": 1})
    sleepless.change({"mind.memory_patterns": 32}).live(54)
    assert slept["asleep"][190:260].all() and not sleepless["asleep"].any()
    memory = slept.organism.components.memory
    assert (memory.patterns.abs() < 9).all() and (memory.ticks < 100).any()
    assert not torch.isin(memory.ticks, torch.arange(190, 263)).any()
    steps = [
        each.organism.scheduler._learned["causal/adam/steps/source"]
        for each in (slept, sleepless.live(66))
    ]
    assert steps[0] == steps[1] > 0


def test_old_slots_are_replayed_with_the_homes_that_their_things_have_now():
    life = Life().live(140)
    components, ticks = life.organism.components, torch.arange(100, 140)
    recorded, (kept, renewed) = torch.tensor(life["slots"][100:]).float(), (1, 2)
    components.perception.since[:], components.perception.since[renewed] = 0, 120
    components.encoder.home[:, 1:3] = 0.75
    changed = (
        replayed := components.encoder.refresh(
            recorded, ticks[:, None] >= components.perception.since
        )
    ) != recorded
    assert (replayed[:, kept, HOME] == 0.75).all() and changed.sum() == changed[..., HOME].sum()
    assert changed[:, renewed].any(1).tolist() == (ticks >= 120).tolist()
    assert not changed[:, ~components.encoder.active].any()
