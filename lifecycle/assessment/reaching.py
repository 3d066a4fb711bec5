"""Reaching: the whole agent is given places for its limbs' ends, and two seconds.

The places are those of a moment of fresh babbling. Its joint angles are withheld: the motors are
servos, and would reach those angles with nothing learned.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from uema.agent.body.observer import REACH_FROM, REACH_TICKS, REACH_WITHIN, Observer
from uema.agent.body.world import World
from uema.agent.body_model.horizon_head import HORIZON
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.batches import as_tensors
from uema.agent.common.readings import Array
from uema.agent.common.saved_state import Part, restore_parts, save_parts
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.agent.goals.goal import Goal
from uema.agent.goals.intention import Intention
from uema.agent.goals.planner import Pursuit
from uema.agent.mind import Mind
from uema.agent.settings import AgentSettings
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.policies import by_babbling, by_mind
from uema.lifecycle.assessment.servo import by_servo
from uema.lifecycle.assessment.subject import Subject

_TICKS_BETWEEN, _TICKS_A_TRIAL = 16, 80
_NAMES = (
    *("skills.reach", "skills.reach_servo", "skills.reach_babbling", "skills.reach_still"),
    *("skills.reach_seconds", "skills.reach_servo_seconds"),
    *("intention.gain_predicted", "intention.gain_achieved", "intention.stillness_best"),
)


class _Eager(Intention):
    def babbles(self, tick: int, settings: AgentSettings) -> bool:
        return False


class _Directed(Mind):
    """A mind whose goal is set from outside."""

    pursuit: Pursuit | None = None

    def direct(self, goal: Goal) -> None:
        self.intention.goal = replace(goal, ticks_left=REACH_TICKS + 1)

    def _intend(self, *given: Any, **options: Any) -> Pursuit | None:
        self.pursuit = super()._intend(*given, **options)
        return self.pursuit


def reaching(subject: Subject) -> Figures:
    """Each trial starts from babbling. The baselines start from the very same moment."""
    world, mind = subject.new_world(), subject.new_mind(_Directed)
    plan, hands = world.plan, Observer(world.survey).hand_ends
    if (
        not subject.organism.development.stage.runs("goals")
        or not hands
        or not len(plan.joint_limb)
    ):
        return dict.fromkeys(_NAMES)
    mind.intention = _Eager(mind.intention.spaces, mind.intention.model)
    trials = [_trial(subject, world, mind, n) for n in range(subject.ticks // _TICKS_A_TRIAL)]
    ticks, planning = (np.ma.masked_invalid(each) for each in zip(*trials, strict=True))
    arrived = ticks < REACH_TICKS
    seconds = TICK_SECONDS * ticks[:, :2][..., hands].mean((0, 2))
    shares = arrived[..., hands].mean((0, 2))
    means = [*shares.tolist(), *seconds.tolist(), *planning.mean(0).tolist()]
    by_limb = {"reach": arrived[:, 0].mean(0), "reach_seconds": TICK_SECONDS * ticks[:, 0].mean(0)}
    return dict(zip(_NAMES, means, strict=True)) | {
        f"skills.{name}.{limb}": value
        for name, values in by_limb.items()
        for limb, value in zip(plan.limbs[1:], values.tolist(), strict=True)
    }


def _trial(
    subject: Subject, world: World, mind: _Directed, number: int
) -> tuple[Array, list[float]]:
    """(policy, limb) ticks until each end arrived, for the agent, the servo, babbling and holding
    still: NaN for one that began too near. And the figures of the first plan."""
    plan, episode, streams, ends = (
        world.plan,
        subject.episode,
        subject.streams,
        world.survey.hands(),
    )
    agent, start = by_mind(world, mind), (number + 1) * (_TICKS_BETWEEN + REACH_TICKS)
    mind.direct(Goal.none(plan))
    for tick in range(start - _TICKS_BETWEEN, start):
        world.act(agent(tick))
    babbled = episode.senses["parts"][:, plan.limb_ends, :3].astype(np.float32)

    def distances(places: Array) -> Array:
        """Places are relative to the body's root, which may move."""
        gaps = world.posture.in_world(world.data, places) - world.data.xpos[ends]
        return np.asarray(np.linalg.norm(gaps, axis=-1))

    far = distances(babbled) >= REACH_FROM
    # The limbs take turns to be sure of a goal that is far enough.
    moments = np.flatnonzero(far[:, number % len(ends)])
    ticks = np.full((4, len(ends)), np.nan)
    if not len(moments):
        return ticks, [np.nan] * 3
    moment = streams.stream("reach", number).choice(moments)
    places = babbled[moment]
    if streams.stream("intention lesion", number).random() >= world.lesions.intention:
        mind.direct(Goal.place_of_ends(plan, places))
    parts: dict[str, Part] = {"world": world, "mind": mind}
    before = save_parts(parts)
    agent(start)
    resolve = subject.config.components.action.resolve
    planning = _one_plan(world, mind.pursuit, resolve) if mind.pursuit else [np.nan] * 3
    babble = by_babbling(world, Babbling(plan, streams, "between reaches"))
    servo, still = by_servo(world, places), np.zeros(len(plan.motors), np.float32)
    policies = (agent, servo, babble, lambda _tick: still)
    ticks[:, far[moment]] = REACH_TICKS
    # The agent comes last, so that the next trial starts from where it got to.
    for policy, arrival in reversed(list(zip(policies, ticks, strict=True))):
        restore_parts(parts, before)
        for tick in range(REACH_TICKS):
            world.act(policy(start + tick))
            near = distances(places) <= REACH_WITHIN
            arrival[near] = arrival[near].clip(max=tick)
    return ticks, planning


def _one_plan(world: World, pursuit: Pursuit, resolve: float) -> list[float]:
    """Whether a plan promises to beat holding still, whether it does, and whether layer 4 would
    rather hold still. A planner can promise a gain every time, and deliver none."""
    target, before = world.muscles.target, world.state()
    still = np.tile(target.astype(np.float32), (HORIZON, 1))
    plans, achieved = np.stack([pursuit.best(still), still]), []
    for commands in commands_toward(world.plan, plans, target):
        world.restore(before)
        for command in commands:
            world.act(command)
        felt = as_tensors(world.sense(eyes_open=False)[0].senses)
        mismatch = pursuit.space.residual(
            pursuit.goal, felt["proprioception"][None, :, 0], felt["parts"][None]
        )
        achieved.append(float(mismatch.norm()))
    predicted, worth = (
        np.linalg.norm(pursuit.predicted(plans), axis=1),
        pursuit.worth(plans, resolve),
    )
    return [
        float(predicted[0] < predicted[1]),
        achieved[0] < achieved[1],
        float(worth[1] > worth[0]),
    ]
