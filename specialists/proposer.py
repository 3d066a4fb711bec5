"""A specialist's search for the movement of its own motors."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.graph import Graph
from uema.agent.common.readings import Array, Arrays
from uema.agent.goals.delegation import Subgoal
from uema.agent.goals.search import descend, foresee
from uema.agent.goals.skin_geometry import points_on
from uema.specialists.specialist import Specialist

#: Subgoals are padded to a multiple of this many points, so that one graph serves them all.
_POINTS = 4


class Proposer:
    """Runs the root's search on one specialist's senses and model."""

    def __init__(self, specialist: Specialist, uses_graphs: bool) -> None:
        self.specialist = specialist
        graph, name = partial(Graph, enabled=uses_graphs), f"the specialist {specialist.name}"
        self._context = graph(f"the senses of {name}", self._context_of, specialist)
        self._mismatch = graph(f"the search of {name}", self._mismatch_of, specialist.horizon_head)

    def propose(
        self, subgoal: Subgoal, senses: Arrays, otherwise: Array, is_handed_down: bool
    ) -> tuple[Array, float]:
        """`otherwise` with the specialist's motors sent where its own model says, and how far from
        the subgoal it expects to stay: from 0 to 1. One that `is_handed_down` has been searched for
        in `otherwise` already, and so this search starts there."""
        specialist, points = self.specialist, subgoal.points
        rows, domain = specialist.selection.rows, specialist.domain
        now = {name: senses[name][own] for name, own in rows.items()}
        now["body_context"] = self._context(now)
        chosen = np.arange(max(-(-len(points.parts) // _POINTS), 1) * _POINTS)
        is_own = (chosen < len(points.parts)) & domain.parts[points.parts.take(chosen, mode="wrap")]
        chosen %= len(points.parts)
        wanted = {
            "angles": subgoal.angles[rows["proprioception"]],
            "joint_weights": specialist.own_joints / subgoal.joint_unit,
            "parts": np.searchsorted(rows["parts"], points.parts[chosen]) * is_own,
            "along": points.along[chosen],
            "places": points.places[chosen],
            "point_weights": is_own / points.units[chosen],
        }
        misses = []

        def predicted(goals: Array) -> Array:
            misses.append(mismatch := self._mismatch(now, wanted, goals))
            return np.asarray(mismatch)

        sensed, proposal = rows["pose"], otherwise.copy()
        given = (specialist.plan, now, specialist.own_motors, otherwise[:, sensed], subgoal.effort)
        rounds, guess = (1, otherwise[0, sensed]) if is_handed_down else (3, None)
        proposal[:, sensed] = descend(*given, predicted, rounds, guess)
        return proposal, math.tanh(np.linalg.norm(misses[-1][0]) / 5)

    def _context_of(self, senses: dict[str, Tensor]) -> Tensor:
        batch = {name: each[None] for name, each in senses.items()}
        return self.specialist.planning_state(batch).context[0]

    def _mismatch_of(
        self, now: dict[str, Tensor], wanted: dict[str, Tensor], goals: Tensor
    ) -> Tensor:
        angles, poses = foresee(self.specialist.horizon_head, self.specialist.plan, now, goals)
        gaps = points_on(poses[:, wanted["parts"]], wanted["along"]) - wanted["places"]
        joints = (angles - wanted["angles"]) * wanted["joint_weights"]
        return torch.cat([joints, (gaps * wanted["point_weights"][:, None]).flatten(1)], 1)
