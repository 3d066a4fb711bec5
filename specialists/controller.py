"""The specialists at work: each feels its own limb, keeps a goal, and proposes a movement."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays, BodyPlan, Readings
from uema.agent.common.saved_state import record_arrays, record_from, under, within
from uema.agent.goals.delegation import Subgoal
from uema.agent.goals.search import descend, foresee
from uema.agent.goals.skin_geometry import points_on
from uema.agent.settings import REPORTED, SEATS, LesionSettings
from uema.specialists.own_goals import OwnGoals, wellness_of
from uema.specialists.specialist import Specialist, roster_from


@dataclass(frozen=True)
class _Seats:
    """(seat,) each, changed in place."""

    #: Its share of its motors in the last blend and on the last tick, and the mismatch it foresaw.
    blended: Array
    share: Array
    miss: Array


class SpecialistController:
    """goals = sum over minds of weight * proposal, motor by motor, with weight proportional to
    1 / running error. It is the acting mind's `Delegates`."""

    def __init__(self, plan: BodyPlan, width: int) -> None:
        self.plan, self.width, self.enabled = plan, width, True
        self.roster: dict[int, Specialist] = {}
        self.goals: dict[int, OwnGoals] = {}
        self.seats = _Seats(*np.zeros((3, SEATS), np.float32))

    def take(self, saved: Arrays) -> None:
        """Act on what the last lesson made of the specialists."""
        self.roster = roster_from(saved, self.plan, self.width, self.roster, learns=False)
        self.goals = {
            id: self.goals.get(id) or OwnGoals.none(each) for id, each in self.roster.items()
        }
        vacant = np.setdiff1d(range(SEATS), [each.status.seat for each in self.roster.values()])
        self.seats.blended[vacant] = self.seats.miss[vacant] = 0

    def silenced(self, lesions: LesionSettings) -> Array:
        """By seat. A silenced specialist's descendants fall silent with it."""
        ids = {int(word) for word in lesions.silence if word.isdecimal()}
        seats = np.zeros(SEATS, bool)
        for id, each in self.roster.items():
            if id in ids or each.name in lesions.silence or each.status.parent in ids:
                ids.add(id)
                seats[each.status.seat] = True
        return seats

    def report(self, readings: Readings, tick: int, settled: bool) -> Array:
        reports = np.zeros((SEATS, len(REPORTED)), np.float16)
        for id, each in self.roster.items() if self.enabled else ():
            well, seat = wellness_of(each, readings), each.status.seat
            self.goals[id].note(each, readings, well, tick, settled)
            share = self.seats.share[seat]
            reports[seat] = share, 1 - well, self.seats.miss[seat] * (share > 0)
        return reports

    def blend(
        self,
        own: Array,
        babbling: Array,
        subgoal_for: Callable[[Array], Subgoal],
        senses: dict[str, Tensor],
        lesions: LesionSettings,
        streams: RandomStreams,
        tick: int,
    ) -> Array:
        """Motor by motor, each specialist's goals are blended into what its parent has come to,
        and each of the two is weighed by the inverse of its running error."""
        self.seats.blended[:] = 0
        if not self.roster or not self.enabled:
            return own
        weights = np.zeros((SEATS, len(self.plan.motors)), np.float32)
        for each in self.roster.values():
            odds = each.odds()
            weights[:, each.domain.motors] /= 1 + odds
            weights[each.status.seat, each.domain.motors] = odds / (1 + odds)
        silenced, subgoals = self.silenced(lesions), {0: subgoal_for(own)}
        blended = own * (1 - weights.sum(0))
        for id, each in self.roster.items():
            seat, motors = each.status.seat, each.domain.motors
            subgoal = subgoals[each.status.parent]
            if not subgoal.motors[motors].any():
                subgoal = self.goals[id].subgoal(
                    each, senses, streams.stream(f"goals {id}", tick), tick
                )
            subgoals[id] = subgoal
            if silenced[seat]:
                proposal = babbling
            else:
                proposal, self.seats.miss[seat] = _proposal(each, subgoal, senses, own)
                self.seats.blended[seat] = weights[seat, motors].mean()
            blended += weights[seat] * proposal
        return np.asarray(blended)

    def heeded(self, followed: bool) -> Array:
        self.seats.share[:] = self.seats.blended * (followed and self.enabled)
        return self.seats.share.copy()

    def state(self) -> Arrays:
        state = record_arrays(self.seats)
        for id, goals in self.goals.items():
            state |= under(str(id), record_arrays(goals))
        return state

    def restore(self, state: Arrays) -> None:
        """The roster must have been taken first."""
        self.seats = record_from(self.seats, state)
        self.goals = {
            id: record_from(goals, within(str(id), state)) for id, goals in self.goals.items()
        }


def _proposal(
    specialist: Specialist, subgoal: Subgoal, senses: dict[str, Tensor], otherwise: Array
) -> tuple[Array, float]:
    """`otherwise` with the specialist's motors sent where its own model says, and how far from
    the subgoal it expects to stay: from 0 to 1."""
    selection, plan = specialist.selection, specialist.plan
    now, rows = specialist.planning_state(selection.of(senses)), selection.rows
    wanted = torch.tensor(subgoal.angles[specialist.domain.joints])
    joints = torch.from_numpy(np.flatnonzero(specialist.own_joints))
    mine = specialist.domain.parts[subgoal.points.parts]
    parts = torch.from_numpy(np.searchsorted(rows["parts"], subgoal.points.parts[mine]))
    along, places, units = (
        torch.tensor(each[mine], dtype=torch.float32)
        for each in (subgoal.points.along, subgoal.points.places, subgoal.points.units[:, None])
    )
    misses = []

    def predicted(goals: Array) -> Tensor:
        angles, poses = foresee(specialist.horizon_head, plan, now, goals)
        gaps = (points_on(poses[:, parts], along) - places) / units
        mismatch = torch.cat(
            [(angles[:, joints] - wanted) / subgoal.joint_unit, gaps.flatten(1)], 1
        )
        misses.append(mismatch[0])
        return mismatch

    sensed = rows["pose"]
    proposal = otherwise.copy()
    proposal[:, sensed] = descend(
        plan, now, specialist.own_motors, otherwise[:, sensed], subgoal.effort, predicted
    )
    return proposal, float(np.tanh(float(misses[-1].norm()) / 5))
