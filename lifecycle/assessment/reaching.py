"""Reaching: the whole agent is given a moment of fresh babbling as its goal, and two seconds."""

from dataclasses import replace
from typing import Any

import numpy as np

from uema.agent.action.babbling import Babbling, commands_toward
from uema.agent.action.evaluation import Situation
from uema.agent.action.goals import Goal
from uema.agent.action.intention import Pursuit
from uema.agent.body.observer import REACH_FROM, REACH_TICKS, REACH_WITHIN, Observer
from uema.agent.body.world import World
from uema.agent.chance import Chance
from uema.agent.embodiment import Embodiment
from uema.agent.mind import Mind
from uema.agent.parts import Part, restore_parts, save_parts
from uema.agent.perception.perceiver import as_tensors
from uema.agent.prediction.outlook import HORIZON
from uema.agent.readings import Array, Readings
from uema.agent.settings import MindSettings
from uema.lifecycle.assessment.clip import Clip, Figures
from uema.lifecycle.assessment.policies import by_babbling, by_mind

_TICKS_BETWEEN = 16
_NAMES = (
    *("skills.reach", "skills.reach_babbling", "skills.reach_still"),
    *("intention.gain_predicted", "intention.gain_achieved", "intention.stillness_best"),
)


class _Eager(Embodiment):
    def at_ease(self, tick: int, settings: MindSettings) -> bool:
        return False


class _Directed(Mind):
    """A mind whose goal is set from outside."""

    pursuit: Pursuit | None = None

    def direct(self, goal: Goal) -> None:
        carried = self.embodiment.carried
        goal = replace(goal, ticks_left=REACH_TICKS + 1)
        self.embodiment.carried = replace(carried, intention=replace(carried.intention, goal=goal))

    def _act(self, readings: Readings, now: Situation, *rest: Any, **options: Any) -> Any:
        self.pursuit = now.pursuit
        return super()._act(readings, now, *rest, **options)


def reaching(world: World, like: Mind, clip: Clip, trials: int, chance: Chance) -> Figures:
    """Each trial starts from babbling. The baselines start from the very same moment."""
    plan, observer = world.plan, Observer(world.survey)
    if not observer.hands or "proprioception" not in clip.senses:
        return dict.fromkeys(_NAMES)
    mind = _Directed(like.knowledge, like.settings, like.switches, like.chance)
    mind.embodiment = _Eager(like.knowledge)
    parts: dict[str, Part] = {"world": world, "mind": mind}
    agent, results = by_mind(world, mind), []
    babble = by_babbling(world, Babbling(plan, chance, "between reaches"))

    def keep_still(tick: int) -> Array:
        return np.zeros(len(plan.motors), np.float32)

    for trial in range(trials):
        start, hand = (trial + 1) * (_TICKS_BETWEEN + REACH_TICKS), trial % len(observer.hands)
        mind.direct(Goal.none(plan))
        for tick in range(start - _TICKS_BETWEEN, start):
            world.act(agent(tick))
        at = world.data.xpos[observer.hands[hand]]
        far = np.flatnonzero(np.linalg.norm(clip.hands[:, hand] - at, axis=1) >= REACH_FROM)
        if not len(far):
            continue
        moment = chance.stream("reach", trial).choice(far)
        angles = clip.senses["proprioception"][moment, :, 0].astype(np.float32)
        ends = clip.senses["parts"][moment, plan.limb_ends, :3].astype(np.float32)
        if chance.stream("intention lesion", trial).random() >= world.lesions.intention:
            mind.direct(Goal.place(plan, angles, ends))
        before, reached = save_parts(parts), []
        agent(start)
        planning = _one_plan(world, mind.pursuit) if mind.pursuit else [np.nan] * 3
        for policy in (keep_still, babble, agent):
            restore_parts(parts, before)
            nearest = np.inf
            for tick in range(start, start + REACH_TICKS):
                world.act(policy(tick))
                nearest = min(nearest, float(np.linalg.norm(at - clip.hands[moment, hand])))
            reached.append(nearest <= REACH_WITHIN)
        results.append([*reversed(reached), *planning])
    means = np.ma.masked_invalid(results).mean(0).tolist() if results else [None] * len(_NAMES)
    return dict(zip(_NAMES, means, strict=True))


def _one_plan(world: World, pursuit: Pursuit) -> list[float]:
    """Whether a plan promises to beat holding still, whether it does, and whether layer 4 would
    rather hold still. A planner can promise a gain every time, and deliver none."""
    search, target, before = pursuit.search, world.muscles.target, world.state()
    still = np.tile(target.astype(np.float32), (HORIZON, 1))
    plans, achieved = np.stack([search.best(still), still]), []
    for commands in commands_toward(world.plan, plans, target):
        world.restore(before)
        for command in commands:
            world.act(command)
        felt = as_tensors(world.sense(eyes_open=False)[0].senses)
        mismatch = search.mismatch(felt["proprioception"][None, :, 0], felt["parts"][None])
        achieved.append(float(mismatch.norm()))
    predicted, worth = search.predicted(plans).norm(dim=1), pursuit.worth(plans)
    return [
        float(predicted[0] < predicted[1]),
        achieved[0] < achieved[1],
        float(worth[1] > worth[0]),
    ]
