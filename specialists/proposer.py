"""The specialists' search for the movements of their own motors."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.graph import Graph
from uema.agent.common.readings import Array, Arrays
from uema.agent.goals.delegation import Subgoal
from uema.agent.goals.search import Search, descend, foresee
from uema.agent.goals.skin_geometry import points_on
from uema.specialists.settings import LessonSettings
from uema.specialists.specialist import Specialist
from uema.specialists.stack import Sizes, Stack, rounded_up

#: Subgoals are padded to a multiple of this many points, so that one graph serves them all.
_POINTS = 4


class Proposer:
    """Runs the root's search for all specialists at once, each on its own senses and model."""

    def __init__(
        self, specialists: Sequence[Specialist], settings: LessonSettings, uses_graphs: bool
    ) -> None:
        self.specialists, self._rounds = specialists, settings.components.intention.search_rounds
        sizes = Sizes.of(specialists, settings.specialists.most)
        self.stack = Stack(specialists[0].plan, settings.mind.token_width, sizes)
        graph = partial(Graph, enabled=uses_graphs)
        self._context = graph("the specialists' senses", self.stack.context, self.stack)
        self._mismatch = graph(
            "the specialists' search", self._mismatch_of, self.stack.horizon_head
        )
        self._loads = [-1] * len(specialists)

    def follow(self) -> None:
        """Take up the weights that have changed."""
        for row, each in enumerate(self.specialists):
            if self._loads[row] != each.loads:
                self.stack.take(row, each)
                self._loads[row] = each.loads

    def propose(
        self, subgoals: Mapping[int, Subgoal], handed_down: Subgoal, senses: Arrays, own: Array
    ) -> dict[int, tuple[Array, float]]:
        """For each one that has a subgoal, by id: the (tick, sensed motor) goals `own`, with its
        motors sent where its model says, and how far from the subgoal it expects to stay, from 0
        to 1. What is `handed_down` has been searched for in `own`, so that search starts there."""
        stack, sizes = self.stack, self.stack.sizes
        now = stack.selected(senses)
        now["body_context"] = self._context(now)
        now.pop("touch", None)
        otherwise = own[:, stack.receptors["pose"]].swapaxes(0, 1)
        commanded, start = np.zeros(now["target"].shape, bool), now["target"].astype(float)
        effort, rounds = np.ones(sizes.rows), np.zeros(sizes.rows, int)
        asked = {
            row: subgoals[each.status.id]
            for row, each in enumerate(self.specialists)
            if each.status.id in subgoals
        }
        for row, subgoal in asked.items():
            motors = self.specialists[row].own_motors
            commanded[row, : len(motors)] = motors
            effort[row], rounds[row] = subgoal.effort, self._rounds
            if subgoal is handed_down:
                start[row], rounds[row] = otherwise[row, 0], 1
        search = Search(commanded, otherwise, start, effort, rounds, sizes.own_motors)
        predicted = partial(self._mismatch, now, self._wanted(asked))
        goals, left = descend(stack.plan, now, search, predicted)
        return {
            each.status.id: (goals[row, :, : len(each.own_motors)], float(np.tanh(left[row] / 5)))
            for row, each in enumerate(self.specialists)
            if row in asked
        }

    def _wanted(self, subgoals: Mapping[int, Subgoal]) -> Arrays:
        """(row, ...) each. What is not a specialist's own has no weight."""
        receptors, sizes = self.stack.receptors, self.stack.sizes
        count = rounded_up([1, *(len(each.points.parts) for each in subgoals.values())], _POINTS)
        angles, joint_weights = np.zeros((2, sizes.rows, 1, sizes.joints))
        along, places = np.zeros((2, sizes.rows, 1, count, 3))
        parts = np.zeros((sizes.rows, 1, count, sizes.parts))
        units = np.ones((sizes.rows, 1, count, 1))
        for row, subgoal in subgoals.items():
            each, points = self.specialists[row], subgoal.points
            at, own = (row, 0, slice(len(points.parts))), each.selection.rows["parts"]
            angles[row] = subgoal.angles[receptors["proprioception"][row]]
            joint_weights[row, 0, : len(each.own_joints)] = each.own_joints / subgoal.joint_unit
            along[at], places[at], units[at] = points.along, points.places, points.units[:, None]
            parts[at][:, : len(own)] = points.parts[:, None] == own
        return {
            "angles": angles,
            "joint_weights": joint_weights,
            "parts": parts,
            "along": along,
            "places": places,
            "units": units,
        }

    def _mismatch_of(
        self, now: dict[str, Tensor], wanted: dict[str, Tensor], goals: Tensor
    ) -> Tensor:
        angles, poses = foresee(self.stack.horizon_head, self.stack.plan, now, goals)
        gaps = points_on(wanted["parts"] @ poses, wanted["along"]) - wanted["places"]
        weights = wanted["parts"].sum(-1, keepdim=True) / wanted["units"]
        joints = (angles - wanted["angles"]) * wanted["joint_weights"]
        return torch.cat([joints, (gaps * weights).flatten(2)], 2)
