"""The specialists' lesson: they are examined, learn or rest, and are born, woken and retired."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.horizon_head import PlanningState
from uema.agent.body_model.model import BodyModel
from uema.agent.common.devices import CPU, Device
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays, BodyPlan
from uema.agent.common.saved_state import load_weights, under, weights_of
from uema.agent.knowledge import Stage
from uema.agent.learning.exam import Metrics
from uema.agent.learning.lesson import BodySequences, Lesson
from uema.agent.settings import SEATS
from uema.agent.slots.perception import as_tensors
from uema.specialists import mastery
from uema.specialists.domains import Couplings, Domain
from uema.specialists.inheritance import inherit
from uema.specialists.mastery import Trial
from uema.specialists.specialist import Phase, Specialist, new_status, roster_from

ROOT = 0
#: A master wakes at this many times its error on mastering, or of its parent's present error.
RISEN, OVERTAKEN = 1.6, 1.5
#: Below this confidence a specialist is of no use, and after so many patiences it is retired.
USELESS, GRACE = 0.2, 3
#: Patiences for which the motors of a retired one are given to no other.
MOURNING = 10
#: The root learns on while a limb lies unused, so each such lesson adds this much to its doubt.
UNPROVEN = 1.01
#: A specialist is fine-tuned: its learning rate is this share of the root's highest.
_PACE = 0.25


@dataclass(frozen=True)
class SpecialistUpdateConfig:
    """The settings that a lesson was set under."""

    enabled: bool = False
    most: int = 0
    depth: int = 0
    updates: int = 0
    mastery: float = 0.0
    patience: int = 1
    #: By seat.
    silenced: Array = field(default_factory=lambda: np.zeros(SEATS, bool))


@dataclass
class News:
    changes: list[dict[str, Any]] = field(default_factory=list)
    marks: Metrics = field(default_factory=dict)


class SpecialistTrainer:
    def __init__(self, plan: BodyPlan, width: int, device: Device = CPU) -> None:
        self.plan, self.width, self.device, self.couplings = plan, width, device, Couplings(plan)
        self.roster: dict[int, Specialist] = {}
        #: The root's marks, and how many specialists have been born.
        self.record, self.born = mastery.empty_record(len(plan.joint_limb)), 0
        #: By generation and motor: lessons for which no specialist may be born for it.
        self.barred = np.zeros((SEATS, len(plan.motors)), int)

    @torch.no_grad()
    def learn(
        self,
        root: BodyModel,
        lesson: Lesson,
        sequences: BodySequences | None,
        settings: SpecialistUpdateConfig,
    ) -> News:
        """Call it before the root has learned from the lesson's fresh ticks."""
        news, terms = News(), lesson.terms
        if not len(self.plan.joint_limb):
            return news
        fresh = as_tensors({n: c for n, c in lesson.fresh.items() if n in _FELT})
        self.couplings.update(fresh)
        if terms.stage < Stage.COHERENCE or not settings.enabled:
            return news
        streams = RandomStreams(terms.seed, terms.reseed)
        if trial := Trial.of(fresh):
            at = {name: column[trial.ticks] for name, column in fresh.items()}
            now = PlanningState(
                at["body_context"], trial.before, at["parts"], at["target"], at["pose"]
            )
            self.record = mastery.with_marks(self.record, trial.marks(root.horizon_head, now))
            examined = {ROOT: self.record[-1]}
            for specialist in list(self.roster.values()):
                self._examine(specialist, trial, at, examined, settings, news)
            self.barred = (self.barred - 1).clip(min=0)
            self._spawn(root, now, at, settings, streams, news)
        updates = 0
        for id, specialist in self.roster.items():
            status = specialist.status
            learns = status.phase == Phase.LEARNING and not settings.silenced[status.seat]
            if learns and sequences:
                random = streams.stream(f"specialist {id}", terms.tick)
                rate = _PACE * terms.learning_rate
                updates += specialist.train_on(
                    sequences, settings.updates, rate, random, self.device
                )
        news.marks["learning.specialist_updates"] = (updates, 1)
        return news

    def _examine(
        self,
        specialist: Specialist,
        trial: Trial,
        at: dict[str, Tensor],
        examined: dict[int, Array],
        settings: SpecialistUpdateConfig,
        news: News,
    ) -> None:
        """`examined` holds the marks of this lesson by id, and gets this one's if it was in use."""
        status, own, rows = (
            specialist.status,
            specialist.domain.joints,
            specialist.selection.rows,
        )
        rival, joints = examined.get(status.parent), rows["proprioception"]
        if rival is None or not mastery.in_use(rival[:, own]):
            if status.parent == ROOT:
                status.parent_error = (UNPROVEN * status.parent_error).clip(max=1)
            return
        narrowed = Trial(
            trial.ticks, trial.targets[..., rows["pose"]], trial.before[:, joints],
            trial.after[:, joints],
        )  # fmt: skip
        marks = examined[status.id] = np.zeros_like(rival)
        marks[:, joints] = narrowed.marks(
            specialist.horizon_head, specialist.planning_state(specialist.selection.of(at))
        )
        # A silent specialist foretells no change, and so its parent comes to take its share over.
        silenced, rate = settings.silenced[status.seat], 1 / settings.patience
        status.error += rate * (marks[int(silenced)] - status.error)
        status.parent_error += rate * (rival[0] - status.parent_error)
        odds, guess = specialist.odds(), float(marks[1:, own].sum(1).min())
        confidence = float((odds / (1 + odds)).mean())
        news.marks |= {
            f"specialist.{status.id}.error": (float(marks[0, own].sum()), guess),
            f"specialist.{status.id}.parent_error": (float(rival[0, own].sum()), guess),
            f"specialist.{status.id}.confidence": (confidence, 1),
        }
        if not silenced:
            status.record = mastery.with_marks(status.record, marks)
            self._review(specialist, confidence, settings, news)

    def _review(
        self,
        specialist: Specialist,
        confidence: float,
        settings: SpecialistUpdateConfig,
        news: News,
    ) -> None:
        status, patience = specialist.status, settings.patience
        record = status.record[..., specialist.domain.joints]
        status.useless_lessons = (status.useless_lessons + 1) * (confidence < USELESS)
        change: tuple[str, dict[str, float]] | None = None
        if status.useless_lessons >= GRACE * patience:
            change = "retired", {"confidence": confidence, "lessons": status.useless_lessons}
            self.barred[status.depth - 1, specialist.domain.motors] = MOURNING * patience
            del self.roster[status.id]
            for child in self.roster.values():
                if child.status.parent == status.id:
                    child.status.parent = status.parent
        elif status.phase == Phase.MASTERED:
            error = mastery.relative_error(record[-patience:])
            if error > RISEN * status.mastered_error or confidence < 1 / (1 + OVERTAKEN):
                figures = {"error": error, "mastered_error": status.mastered_error}
                change = "woke", figures | {"confidence": confidence}
                status.phase = Phase.LEARNING
                status.record = mastery.empty_record(len(status.error))
        elif confidence > 1 / (1 + OVERTAKEN) and (
            evidence := mastery.evidence_of_mastery(record, patience, settings.mastery)
        ):
            change = "mastered", evidence | {"confidence": confidence}
            status.phase, status.mastered_error = Phase.MASTERED, evidence["error"]
            specialist.optimiser = None
        if change:
            evidence = {name: round(value, 4) for name, value in change[1].items()}
            named = {"id": status.id, "part": specialist.name}
            news.changes.append(named | {"change": change[0], "evidence": evidence})

    def _spawn(
        self,
        root: BodyModel,
        now: PlanningState,
        at: dict[str, Tensor],
        settings: SpecialistUpdateConfig,
        streams: RandomStreams,
        news: News,
    ) -> None:
        """At most one birth in a lesson. The root's domains come first."""
        if len(self.roster) >= settings.most or np.isnan(self.record[-2 * settings.patience]).any():
            return
        masters = [
            each
            for each in self.roster.values()
            if each.status.phase == Phase.MASTERED and each.status.depth < settings.depth
        ]
        limbs = self._vacant(None)
        # A seat is kept for each limb that has no specialist yet.
        has_room = len(self.roster) + len(limbs) < settings.most
        for parent in (None, *(masters if has_room else ())):
            record = parent.status.record if parent else self.record
            for domain in self._vacant(parent) if parent else limbs:
                marks = record[..., domain.joints]
                if found := mastery.evidence_of_mastery(marks, settings.patience, settings.mastery):
                    child = self._bear(domain, parent, settings, streams)
                    if parent:
                        usual = parent.planning_state(parent.selection.of(at))
                        rows = parent.selection.rows
                        inherit(child, parent.horizon_head, parent.encoders, rows, usual)
                    else:
                        inherit(child, root.horizon_head, root.encoders, None, now)
                    child.encoders.update_statistics(child.selection.of(at))
                    news.changes.append(_announcement(child, self.plan) | {"evidence": found})
                    return

    def _vacant(self, parent: Specialist | None) -> list[Domain]:
        depth = parent.status.depth if parent else 0
        taken = self.barred[depth] > 0
        for each in self.roster.values():
            taken |= each.domain.motors & (each.status.depth == depth + 1)
        found = self.couplings.domains(parent.domain if parent else None)
        return [domain for domain in found if not (domain.motors & taken).any()]

    def _bear(
        self,
        domain: Domain,
        parent: Specialist | None,
        settings: SpecialistUpdateConfig,
        streams: RandomStreams,
    ) -> Specialist:
        self.born += 1
        seat = min(set(range(SEATS)) - {each.status.seat for each in self.roster.values()})
        above = parent.status if parent else None
        error = (above.record if above else self.record)[-settings.patience :, 0].mean(0)
        descent = (above.id, seat, above.depth + 1) if above else (ROOT, seat, 1)
        status = new_status(self.born, *descent, error)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(streams.stream("specialist weights", self.born).integers(2**32)))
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

    def restore(self, state: Arrays) -> None:
        load_weights(self.couplings, state, "couplings/")
        self.roster = roster_from(state, self.plan, self.width, self.roster, learns=True)
        self.born = int(state["born"])
        self.record, self.barred = state["record"].copy(), state["barred"].copy()


_FELT = (
    "settled",
    "body_context",
    "pose",
    "target",
    "executed",
    "proprioception",
    "parts",
    "touch",
)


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
