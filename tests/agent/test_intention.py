"""Outcomes, goals and the search, on the real body."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.support.contexts import context, mimo
from uema.agent.body.observer import REACH_FROM, REACH_TICKS, REACH_WITHIN, Observer
from uema.agent.body.rooms import build_room
from uema.agent.body.world import World
from uema.agent.body_model.horizon_head import HORIZON, KNOTS, HorizonHead, PlanningState
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.batches import as_tensors
from uema.agent.common.optimiser import Optimiser
from uema.agent.common.random_streams import RandomStreams
from uema.agent.goals import sighting
from uema.agent.goals.drives import NoveltyDrive, WellnessDrive
from uema.agent.goals.goal import Goal
from uema.agent.goals.intention import Intention
from uema.agent.goals.percept import Percept
from uema.agent.goals.place import PlaceGoals
from uema.agent.goals.planner import Planner, Pursuit
from uema.agent.goals.sight import SightGoals
from uema.agent.goals.skin_geometry import SkinGeometry
from uema.agent.goals.touch import TouchGoals
from uema.agent.settings import AgentSettings, BodySettings, SceneSettings
from uema.lifecycle.assessment.policies import by_babbling
from uema.lifecycle.assessment.servo import by_servo


def room():
    return World(build_room(SceneSettings(), 100), BodySettings(eye_pixels=8), None)


@pytest.fixture(scope="module")
def babbled():
    """Readings and true self-touches of babbling at twice its usual size."""
    world, moments = room(), []
    plan, observer, babbling = (
        world.plan,
        Observer(world.survey),
        Babbling(world.plan, RandomStreams(0)),
    )
    for tick in range(1200):
        moments.append((world.sense(eyes_open=False)[0], observer.self_touches(world.data)))
        goal = (2 * babbling.goals(tick, 1) - plan.rest).clip(-1, 1)
        world.act(commands_toward(plan, goal, world.muscles.target)[0])
    return SkinGeometry(plan), *zip(*moments, strict=True)


def planning_state(readings):
    felt = as_tensors(
        {
            name: np.stack([r.by_column()[name] for r in readings])
            for name in readings[0].by_column()
        }
    )
    return PlanningState(
        torch.zeros(len(readings), 24), felt["proprioception"][..., 0], felt["parts"],
        felt["target"], felt["pose"],
    )  # fmt: skip


def test_a_touch_that_is_felt_is_mostly_a_true_one(babbled):
    geometry, readings, truths = babbled
    by_hands = np.flatnonzero(geometry.pair_limbs[:, 0] <= 2)
    hands, patches = geometry.pair_limbs[by_hands, 0] - 1, geometry.pairs[by_hands, 1]
    felt = np.stack([geometry.misses(each)[by_hands] == 0 for each in readings])
    true = np.stack(truths)[:, hands, patches]
    assert felt.sum() > 10 and true[felt].mean() > 0.7 and true.mean() < 0.02


def test_the_servo_reaches_with_nothing_learned_and_no_angles():
    world = room()
    ends, babble = world.survey.hands(), by_babbling(world, Babbling(world.plan, RandomStreams(3)))
    start = world.state()
    for tick in range(20):
        world.act(babble(tick))
    places, felt = world.data.xpos[ends], world.posture.feel(world.data)[world.plan.limb_ends, :3]
    world.restore(start)
    servo, distances = by_servo(world, felt), []
    for tick in range(REACH_TICKS):
        distances.append(np.linalg.norm(world.data.xpos[ends] - places, axis=1))
        world.act(servo(tick))
    assert np.min(distances, 0).max() < REACH_WITHIN and distances[0].max() > REACH_FROM


def test_the_search_reaches_a_place_through_a_learned_model_and_not_an_untrained_one(babbled):
    geometry, readings, _ = babbled
    plan, lived = geometry.plan, planning_state(readings[:1100])
    torch.manual_seed(0)
    horizon_head = HorizonHead(plan, 1, 24)
    model = SimpleNamespace(horizon_head=horizon_head, self_state=None)
    planner = Planner(model, plan, AgentSettings())

    @torch.no_grad()
    def distance_left():
        world, goal = room(), planning_state(readings[1150:1151])
        ends = goal.parts[0, plan.limb_ends, :3].numpy()
        wanted = Goal.place_of_ends(plan, ends)
        for _ in range(6):
            now = world.sense(eyes_open=False)[0].by_column() | {"body_context": np.zeros(24)}
            pursuit = Pursuit(planner, PlaceGoals(context("place")), wanted, now, None)
            goals = pursuit.best(np.tile(plan.rest, (6, 1)))
            for command in commands_toward(plan, goals, world.muscles.target):
                world.act(command)
        return np.linalg.norm(now["parts"][plan.limb_ends, :3] - ends, axis=1).mean()

    untrained, optimiser = distance_left(), Optimiser([horizon_head])
    for _ in range(600):
        at = torch.randint(1100 - HORIZON, (64,))
        now = PlanningState(*(each[at] for each in vars(lived).values()))
        targets = torch.stack([lived.target[at + knot] for knot in KNOTS], 1)
        loss = horizon_head.loss(now, targets, lived.angles[at + HORIZON])
        optimiser.step(loss + horizon_head.map_loss(now.angles, now.parts), 5e-3)
    assert distance_left() < min(0.05, untrained / 2)


def percept(readings, tick):
    return Percept(tick, readings, False, True, None, None, None, None, 1.0, 0.0, {})


def intention(**settings):
    kinds = {"touch": TouchGoals, "sight": SightGoals, "place": PlaceGoals}
    spaces = [kind(context(name, **settings)) for name, kind in kinds.items()]
    return Intention(spaces, HorizonHead(mimo(), 1, 8))


@torch.no_grad()
def picks(intention, readings, **settings):
    """How often each (space, outcome) is picked."""
    given, chosen = context("wellness", **settings), Counter()
    drives = [WellnessDrive(given), NoveltyDrive(context("novelty", **settings))]
    before = intention.state()
    for draw in range(200):
        intention.restore(before)
        if intention.renew(percept(readings, 1000), drives, given.settings, 0, RandomStreams(draw)):
            chosen[intention.space.name, intention.goal.outcome] += 1
    intention.restore(before)
    return chosen


def test_wellness_picks_the_goal_and_never_the_place_where_it_lies(babbled):
    mind, here = intention(), babbled[1][0]
    memory, (well, painful, still) = mind.memories[2], range(3)
    memory.ticks[:3], memory.ends[:3] = 1, here.senses["parts"][mimo().limb_ends, :3]
    memory.ends[[well, painful]] += 0.1
    memory.ease[[well, painful]] = -0.02, -0.5
    assert picks(mind, here) == {("place", well): 200}
    for indifferent in ({"mind": {"goals": "random"}}, {"components": {"wellness": {"weight": 0}}}):
        at_random = picks(mind, here, **indifferent)
        assert not at_random["place", still] and 70 < at_random["place", painful] < 130


def test_a_touch_that_was_just_had_gives_way_to_one_that_was_not(babbled):
    mind = intention()
    memory = mind.memories[0]
    memory.ticks[:2], memory.miss[:2], memory.last_had[0] = 1, 0, 900
    assert picks(mind, babbled[1][0]) == {("touch", 1): 200}


def test_a_space_that_is_due_goes_first_and_one_that_is_switched_off_never(babbled):
    def picked(place_tried, **components):
        mind = intention(components=components)
        for memory in mind.memories[::2]:
            memory.ticks[0] = 1
        mind.memories[2].last_tried[0] = place_tried
        return [space for space, _ in picks(mind, babbled[1][0])]

    off = {"enabled": False}
    assert picked(400) == picked(900, touch=off) == picked(900, place={"every": 100}) == ["place"]
    assert picked(401) == picked(0, place=off) == ["touch"]
    assert picked(0, place=off, touch=off) == []


def test_the_nearest_miss_is_kept_with_its_readings(babbled):
    geometry, readings, _ = babbled
    space = TouchGoals(context("touch"))
    memory, misses = space.nothing_yet(), []
    for tick, each in enumerate(readings[:200]):
        space.observe(percept(each, tick), memory, -1, False)
        misses.append(geometry.misses(each))
    for touch in range(len(geometry.pairs)):
        when = memory.ticks[touch]
        assert misses[when][touch] <= np.min(misses, 0)[touch] + 3e-4
        assert (memory.angles[touch] == readings[when].senses["proprioception"][:, 0]).all()


@pytest.mark.parametrize("mislabelled", [0, 400])
def test_the_line_of_sight_is_learned_beside_a_limb_that_is_always_there(mislabelled):
    """For the first `mislabelled` ticks the whole view is taken for the self."""
    random, tallies = np.random.default_rng(0), sighting.no_tallies()
    axis = np.array([0.6, 0.0, 0.8])
    for tick in range(2500):
        hand = np.array([0.1, 0.03, 0.1]) + 0.06 * random.standard_normal(3)
        seen = np.linalg.norm(np.cross(hand, axis)) < 0.025 and hand @ axis > 0
        seen |= tick < mislabelled
        sighting.tally(tallies, np.stack([hand, (0, 0.1, 0)]), np.array([0.04, 0.04]), float(seen))
    assert np.degrees(np.arccos(sighting.line_of_sight(tallies) @ axis)) < 4
