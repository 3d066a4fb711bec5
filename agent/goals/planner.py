"""From a goal to movements for layer 4, and to what each candidate is worth for that goal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.model import BodyModel, Wiring
from uema.agent.body_model.self_state import STRIDE, Condition, condition_of
from uema.agent.body_model.wellness import forecast_wellness
from uema.agent.common.babbling import targets_along
from uema.agent.common.graph import Graph
from uema.agent.common.readings import Array, Arrays, BodyPlan
from uema.agent.goals.delegation import Subgoal
from uema.agent.goals.goal import Goal
from uema.agent.goals.search import Search, descend, foresee, held_for_horizon
from uema.agent.goals.space import GoalSpace
from uema.agent.settings import AgentSettings

#: What the body's map and the self state's forecast start from.
_STARTING = ("body_context", "proprioception", "parts", "target", "pose")


class Planner:
    """The body model's predictions of planned movements, from one tick's columns."""

    def __init__(self, model: BodyModel, plan: BodyPlan, settings: AgentSettings) -> None:
        self.plan, self.rounds = plan, settings.components.intention.search_rounds
        self._self_state, self._wiring = model.self_state, Wiring.of(settings, settings.lesions)
        self._batches = settings.mind.candidates + 2, len(plan.motors) + 1
        graph, head = partial(Graph, enabled=settings.uses_graphs), model.horizon_head
        self._foresee = graph("the horizon head", partial(foresee, head, plan), head)
        self._forecast = graph("the forecast of wellness", self._wellness, model.self_state)

    def foresee(self, now: Arrays, goals: Array) -> tuple[Tensor, Tensor]:
        """The (plan, joint) angles and (plan, part, 9) poses after (plan, tick, motor) goals."""
        start = {name: now[name][None] for name in _STARTING}
        (angles,), (parts,) = self._foresee(start, self._padded(goals)[None])
        return torch.from_numpy(angles[: len(goals)]), torch.from_numpy(parts[: len(goals)])

    def wellness(self, now: Arrays, goals: Array) -> Array:
        """(plan,): the mean that is forecast under each."""
        return np.asarray(self._forecast(now, self._padded(goals))[: len(goals)])

    def _padded(self, goals: Array) -> Array:
        """So that two graphs serve: one for a choice's candidates, and one for a search's
        trials."""
        size = min((each for each in self._batches if each >= len(goals)), default=len(goals))
        return np.asarray(held_for_horizon(goals)[np.arange(size) % len(goals)])

    def _wellness(self, now: dict[str, Tensor], goals: Tensor) -> Tensor:
        model, count = self._self_state, len(goals)
        targets = targets_along(self.plan, goals, now["target"], 2 * STRIDE)
        condition = Condition(
            *(each.expand(count, -1) for each in vars(condition_of(now)).values())
        )
        forecast = model.forecast(
            now["self_state"].expand(count, -1), condition, targets, self._wiring.grounded
        )
        return forecast_wellness(*forecast, model.sites).mean(1)


@dataclass(frozen=True)
class Pursuit:
    """A goal as seen from one tick."""

    planner: Planner
    space: GoalSpace
    goal: Goal
    #: The tick's readings, with its `body_context` and `self_state`.
    now: Arrays
    #: `Delegates.blend`, of which the first three arguments are left to give.
    blend: Callable[[Array, Array, Callable[[Array], Subgoal]], Array]

    def predicted(self, goals: Array) -> Array:
        """The mismatch that (plan, tick, motor) goals are expected to leave."""
        return self.space.residual(self.goal, *self.planner.foresee(self.now, goals)).numpy()

    def best(self, otherwise: Array) -> Array:
        """(tick, motor) goals: `otherwise`, with the goal's own motors sent where they do best."""
        motors, now = self.space.motors(self.goal), self.now
        effort, rounds = np.array([self.space.settings.effort]), np.array([self.planner.rounds])
        given = motors[None], otherwise[None], now["target"][None]
        search = Search(*given, effort, rounds, int(motors.sum()))
        felt = {name: now[name][None] for name in ("target", "pose")}
        best, _ = descend(self.space.plan, felt, search, lambda g: self.predicted(g[0])[None])
        return np.asarray(best[0])

    def subgoal(self, goals: Array) -> Subgoal:
        """The goal for one limb at a time, given that the others follow (tick, motor) `goals`."""
        return self.space.subgoal(
            self.goal, lambda: self.planner.foresee(self.now, goals[None])[1][0]
        )

    def proposals(self, otherwise: Array) -> Array:
        """(candidate, tick, motor) goals: the best movement found, and the same at half pace."""
        best = self.blend(self.best(otherwise), otherwise, self.subgoal)
        halfway = (best + self.now["target"]) / 2
        return np.stack([best, np.where(self.space.motors(self.goal), halfway, best)])

    def worth(self, candidates: Array, resolve: float) -> Array:
        """`resolve` times predicted nearness to the goal, plus forecast wellness, by candidate."""
        distance = np.linalg.norm(self.predicted(candidates), axis=1)
        nearness = (distance.max() - distance) / (distance.max() - distance.min() + 1e-6)
        nearness = 0.8 * nearness + 0.2 * (distance == distance.min())
        return np.asarray(resolve * nearness + self.planner.wellness(self.now, candidates))
