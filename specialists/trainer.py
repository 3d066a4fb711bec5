"""The specialists' lesson: they are scored, learn or rest, and are born, woken and retired."""

from typing import Any

import numpy as np
from torch import Tensor

from uema.agent.body_model.component import BodyModelComponent
from uema.agent.body_model.horizon_head import PlanningState
from uema.agent.body_model.model import BodyModel
from uema.agent.common.component import Component, Context
from uema.agent.common.layers import seeded
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.optimiser import with_named_moments
from uema.agent.common.pacing import Pacing
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays, BodyPlan
from uema.agent.common.saved_state import load_weights, under, weights_of, within
from uema.agent.settings import SEATS
from uema.specialists import mastery
from uema.specialists.domains import Couplings, Domain
from uema.specialists.inheritance import inherit
from uema.specialists.mastery import Trial
from uema.specialists.settings import LessonSettings, SpecialistSettings
from uema.specialists.specialist import Phase, Specialist, new_status, roster_from

ROOT = 0
#: Patiences of too low a confidence after which a specialist is retired.
GRACE = 3
#: Patiences for which the motors of a retired one are given to no other.
BARRED = 10
#: The root learns on while a limb lies unused, so each such lesson adds this much to its doubt.
UNPROVEN = 1.01


class SpecialistTrainer(Component):
    """The specialists' side of a lesson. It comes before the body model's, so that the root too is
    scored on ticks that it has not learned from.

    A domain gets a specialist once its parent has mastered it. A specialist's confidence is
    1 / its error, over the sum of that and 1 / its parent's.
    """

    version = 2
    unfilled = ("record",)
    settings: SpecialistSettings

    def __init__(self, context: Context, root: BodyModelComponent) -> None:
        super().__init__(context)
        self.root, self.width = root, context.settings.mind.token_width
        self.couplings = Couplings(self.plan)
        self.roster: dict[int, Specialist] = {}
        #: The root's errors, and how many specialists have been born.
        self.record, self.born = mastery.empty_record(len(self.plan.joint_limb)), 0
        #: By generation and motor: lessons for which no specialist may be born for it.
        self.barred = np.zeros((SEATS, len(self.plan.motors)), int)
        self._metrics: dict[str, tuple[float, float]] = {}

    def update(self, lesson: Lesson) -> Metrics:
        assert isinstance(lesson.settings, LessonSettings)
        self.settings, self._silenced = lesson.settings.specialists, lesson.settings.silenced
        if not len(self.plan.joint_limb):
            return {}
        self.couplings.update(lesson.fresh)
        if not lesson.stage.runs("specialists") or not self.settings.enabled:
            return {}
        self._metrics, self._events = {}, lesson.events
        self._pacing = lesson.settings.components.pacing
        if trial := Trial.of(lesson.fresh):
            at = {
                name: column[trial.ticks] for name, column in lesson.fresh.items() if name in _FELT
            }
            now, root = PlanningState.of(at["body_context"], at), self.root.network
            self.record = mastery.with_errors(self.record, trial.errors(root.horizon_head, now))
            scored = {ROOT: self.record[-1]}
            for specialist in list(self.roster.values()):
                self._score(specialist, trial, at, scored)
            self.barred = (self.barred - 1).clip(min=0)
            self._spawn(root, now, at, lesson.streams)
        updates = sum(
            each.train_on(sequences, self.settings, lesson)
            for each in self.roster.values()
            if each.status.phase == Phase.LEARNING and not self._silenced[each.status.seat]
            if (sequences := lesson.body_sequences)
        )
        return self._metrics | {"learning.specialist_updates": updates}

    def _score(
        self,
        specialist: Specialist,
        trial: Trial,
        at: dict[str, Tensor],
        scored: dict[int, Array],
    ) -> None:
        """`scored` holds the errors of this lesson by id, and gets this one's if it was in use."""
        status, own, rows = (
            specialist.status,
            specialist.domain.joints,
            specialist.selection.rows,
        )
        rival, joints = scored.get(status.parent), rows["proprioception"]
        if rival is None or not mastery.in_use(rival[:, own]):
            if status.parent == ROOT:
                status.parent_error = (UNPROVEN * status.parent_error).clip(max=1)
            return
        narrowed = Trial(
            trial.ticks, trial.targets[..., rows["pose"]], trial.before[:, joints],
            trial.after[:, joints],
        )  # fmt: skip
        errors = scored[status.id] = np.zeros_like(rival)
        errors[:, joints] = narrowed.errors(
            specialist.horizon_head, specialist.planning_state(specialist.selection.of(at))
        )
        # A silent specialist foretells no change, and so its parent comes to take its share over.
        silenced, rate = self._silenced[status.seat], 1 / self.settings.patience
        status.error += rate * (errors[int(silenced)] - status.error)
        status.parent_error += rate * (rival[0] - status.parent_error)
        odds, guess = specialist.odds(), float(errors[1:, own].sum(1).min())
        error = float(errors[0, own].sum()), guess
        confidence = float((odds / (1 + odds)).mean())
        self._metrics |= {
            f"specialist.{status.id}.error": error,
            f"specialist.{status.id}.parent_error": (float(rival[0, own].sum()), guess),
            f"specialist.{status.id}.confidence": (confidence, 1),
        }
        if not silenced:
            status.record = mastery.with_errors(status.record, errors)
            if status.phase == Phase.LEARNING:
                specialist.pacing.observe({"error": error}, self._pacing)
            self._review(specialist, confidence)

    def _review(
        self,
        specialist: Specialist,
        confidence: float,
    ) -> None:
        status, patience = specialist.status, self.settings.patience
        record = status.record[..., specialist.domain.joints]
        status.useless_lessons = (status.useless_lessons + 1) * (confidence < self.settings.useless)
        change: tuple[str, dict[str, float]] | None = None
        if status.useless_lessons >= GRACE * patience:
            change = "retired", {"confidence": confidence, "lessons": status.useless_lessons}
            self.barred[status.depth - 1, specialist.domain.motors] = BARRED * patience
            del self.roster[status.id]
            for child in self.roster.values():
                if child.status.parent == status.id:
                    child.status.parent = status.parent
        elif status.phase == Phase.MASTERED:
            given = record, status.mastered_error, confidence, self.settings
            if figures := mastery.evidence_of_loss(*given):
                change = "woke", figures | {"confidence": confidence}
                status.phase = Phase.LEARNING
                status.record = mastery.empty_record(len(status.error))
        elif confidence > 1 / (1 + self.settings.overtaken) and (
            evidence := mastery.evidence_of_mastery(record, patience, self.settings.mastery)
        ):
            change = "mastered", evidence | {"confidence": confidence}
            status.phase, status.mastered_error = Phase.MASTERED, evidence["error"]
            # Its errors as a learner say nothing of whether it stays a master.
            status.record[: -2 * patience] = np.nan
            specialist.optimiser, specialist.pacing = None, Pacing()
        if change:
            evidence = {name: round(value, 4) for name, value in change[1].items()}
            named = {"id": status.id, "part": specialist.name}
            self._events.append(("specialist", named | {"change": change[0], "evidence": evidence}))

    def _spawn(
        self,
        root: BodyModel,
        now: PlanningState,
        at: dict[str, Tensor],
        streams: RandomStreams,
    ) -> None:
        """At most one birth in a lesson. The root's domains come first."""
        if (
            len(self.roster) >= self.settings.most
            or np.isnan(self.record[-2 * self.settings.patience]).any()
        ):
            return
        masters = [
            each
            for each in self.roster.values()
            if each.status.phase == Phase.MASTERED and each.status.depth < self.settings.depth
        ]
        limbs = self._vacant(None)
        # A seat is kept for each limb that has no specialist yet.
        has_room = len(self.roster) + len(limbs) < self.settings.most
        for parent in (None, *(masters if has_room else ())):
            record = parent.status.record if parent else self.record
            for domain in self._vacant(parent) if parent else limbs:
                errors = record[..., domain.joints]
                if found := mastery.evidence_of_mastery(
                    errors, self.settings.patience, self.settings.mastery
                ):
                    child = self._create(domain, parent, streams)
                    if parent:
                        usual = parent.planning_state(parent.selection.of(at))
                        rows = parent.selection.rows
                        inherit(child, parent.horizon_head, parent.encoders, rows, usual)
                    else:
                        inherit(child, root.horizon_head, root.encoders, None, now)
                    child.encoders.update_statistics(child.selection.of(at))
                    self._events.append(
                        ("specialist", _announcement(child, self.plan) | {"evidence": found})
                    )
                    return

    def _vacant(self, parent: Specialist | None) -> list[Domain]:
        depth = parent.status.depth if parent else 0
        taken = self.barred[depth] > 0
        for each in self.roster.values():
            taken |= each.domain.motors & (each.status.depth == depth + 1)
        found = self.couplings.domains(parent.domain if parent else None)
        return [domain for domain in found if not (domain.motors & taken).any()]

    def _create(
        self,
        domain: Domain,
        parent: Specialist | None,
        streams: RandomStreams,
    ) -> Specialist:
        self.born += 1
        seat = min(set(range(SEATS)) - {each.status.seat for each in self.roster.values()})
        above = parent.status if parent else None
        error = (above.record if above else self.record)[-self.settings.patience :, 0].mean(0)
        descent = (above.id, seat, above.depth + 1) if above else (ROOT, seat, 1)
        status = new_status(self.born, *descent, error)
        with seeded(streams, "specialist weights", self.born):
            child = self.roster[self.born] = Specialist(self.plan, domain, self.width, status)
        return child

    def state(self) -> Arrays:
        state = weights_of(self.couplings, "couplings/") | {
            "ids": np.array(list(self.roster), int),
            "born": np.array(self.born),
            "record": self.record.copy(),
            "barred": self.barred.copy(),
        }
        for id, specialist in self.roster.items():
            state |= under(str(id), specialist.state())
        return state

    def upgrade(self, state: Arrays, version: int) -> Arrays:
        for id, each in roster_from(state, self.plan, self.width, {}, learns=False).items():
            own = under(str(id), with_named_moments(within(str(id), state), each))
            state = {k: array for k, array in state.items() if not k.startswith(f"{id}/")} | own
        return state

    def restore(self, state: Arrays) -> None:
        load_weights(self.couplings, state, "couplings/")
        self.roster = roster_from(state, self.plan, self.width, self.roster, learns=True)
        self.born = int(state["born"])
        self.record, self.barred = state["record"].copy(), state["barred"].copy()


_FELT = ("body_context", "pose", "target", "executed", "proprioception", "parts", "touch")


def _announcement(child: Specialist, plan: BodyPlan) -> dict[str, Any]:
    status, domain = child.status, child.domain
    return {
        "id": status.id,
        "part": child.name,
        "change": "born",
        "parent": status.parent,
        "seat": status.seat,
        "senses": list(child.encoders.by_sense),
        "motors": [plan.motors[motor] for motor in np.flatnonzero(domain.motors)],
        "carried_by": [
            plan.motors[m] for m in np.flatnonzero(domain.sensed_motors & ~domain.motors)
        ],
        "parts": list(child.plan.parts),
        "skin_sites": len(child.plan.skin_limb),
    }
