"""The specialists at work: each feels its own limb, keeps a goal, and proposes a movement."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays, BodyPlan, Readings
from uema.agent.common.saved_state import record_arrays, record_from, under, within
from uema.agent.goals.delegation import Subgoal
from uema.agent.settings import REPORTED, SEATS, LesionSettings
from uema.specialists.own_goals import OwnGoals, OwnWellness
from uema.specialists.proposer import Proposer
from uema.specialists.settings import LessonSettings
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
        self._proposer: Proposer | None = None
        self._settings, self._uses_graphs, self._limbs = LessonSettings(), False, OwnWellness([])
        self.seats = _Seats(*np.zeros((3, SEATS), np.float32))

    def configure(self, settings: LessonSettings, uses_graphs: bool) -> None:
        self.enabled, self._settings, self._proposer = settings.specialists.enabled, settings, None
        self._uses_graphs = uses_graphs

    def take(self, saved: Arrays) -> None:
        """Act on what the last lesson made of the specialists."""
        self.roster = roster_from(saved, self.plan, self.width, self.roster, learns=False)
        self.goals = {
            id: self.goals.get(id) or OwnGoals.none(each) for id, each in self.roster.items()
        }
        self._limbs = OwnWellness(list(self.roster.values()))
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
        if not self.roster or not self.enabled:
            return reports
        seats, wellness = self._limbs.seats, self._limbs.wellness(readings)
        for (id, each), well in zip(self.roster.items(), wellness.tolist(), strict=True):
            self.goals[id].note(each, readings, well, tick, settled)
        share = self.seats.share[seats]
        reports[seats] = np.array([share, 1 - wellness, self.seats.miss[seats] * (share > 0)]).T
        return reports

    def blend(
        self,
        own: Array,
        babbling: Array,
        subgoal_for: Callable[[Array], Subgoal],
        senses: Arrays,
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
            subgoals[id] = subgoals[each.status.parent]
            if not subgoals[id].motors[each.domain.motors].any():
                random = streams.stream(f"goals {id}", tick)
                subgoals[id] = self.goals[id].subgoal(each, senses, random, tick)
        heard = {id: subgoals[id] for id, e in self.roster.items() if not silenced[e.status.seat]}
        proposals = self._present_proposer().propose(heard, subgoals[0], senses, own)
        for id, each in self.roster.items():
            seat, sensed = each.status.seat, each.selection.rows["pose"]
            goals = babbling[:, sensed]
            if id in heard:
                goals, self.seats.miss[seat] = proposals[id]
                self.seats.blended[seat] = weights[seat, each.domain.motors].mean()
            blended[:, sensed] += weights[seat, sensed] * goals
        return np.asarray(blended)

    def _present_proposer(self) -> Proposer:
        specialists = list(self.roster.values())
        if not self._proposer or self._proposer.specialists != specialists:
            self._proposer = Proposer(specialists, self._settings, self._uses_graphs)
        self._proposer.follow()
        return self._proposer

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
