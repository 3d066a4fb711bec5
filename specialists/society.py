"""The specialists' lesson: they are examined, learn or rest, and are born, woken and retired."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model import BodyModel
from uema.agent.chance import Chance
from uema.agent.devices import CPU, Device
from uema.agent.knowledge import Stage
from uema.agent.learning.exam import Marks
from uema.agent.learning.lesson import Lesson, Passages
from uema.agent.parts import load_weights, under, weights_of
from uema.agent.perception.perceiver import as_tensors
from uema.agent.prediction.outlook import Stance
from uema.agent.readings import Array, Arrays, BodyPlan
from uema.agent.settings import SEATS
from uema.specialists import mastery
from uema.specialists.domains import Couplings, Domain
from uema.specialists.inheritance import inherit
from uema.specialists.mastery import Trial
from uema.specialists.specialist import Phase, Specialist, new_standing, roster_from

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
class Charter:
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
    marks: Marks = field(default_factory=dict)


class Society:
    def __init__(self, plan: BodyPlan, width: int, device: Device = CPU) -> None:
        self.plan, self.width, self.device, self.couplings = plan, width, device, Couplings(plan)
        self.roster: dict[int, Specialist] = {}
        #: The root's marks, and how many specialists have been born.
        self.record, self.born = mastery.empty_record(len(plan.joint_limb)), 0
        #: By generation and motor: lessons for which no specialist may be born for it.
        self.barred = np.zeros((SEATS, len(plan.motors)), int)

    @torch.no_grad()
    def learn(
        self, root: BodyModel, lesson: Lesson, passages: Passages | None, charter: Charter
    ) -> News:
        """Call it before the root has learned from the lesson's fresh ticks."""
        news, terms = News(), lesson.terms
        if not len(self.plan.joint_limb):
            return news
        fresh = as_tensors({n: c for n, c in lesson.fresh.items() if n in _FELT})
        self.couplings.update(fresh)
        if terms.stage < Stage.COHERENCE or not charter.enabled:
            return news
        chance = Chance(terms.seed, terms.reseed)
        if trial := Trial.of(fresh):
            at = {name: column[trial.ticks] for name, column in fresh.items()}
            now = Stance(at["body_context"], trial.before, at["parts"], at["target"], at["pose"])
            self.record = mastery.with_marks(self.record, trial.marks(root.outlook, now))
            examined = {ROOT: self.record[-1]}
            for specialist in list(self.roster.values()):
                self._examine(specialist, trial, at, examined, charter, news)
            self.barred = (self.barred - 1).clip(min=0)
            self._spawn(root, now, at, charter, chance, news)
        updates = 0
        for id, specialist in self.roster.items():
            standing = specialist.standing
            learns = standing.phase == Phase.LEARNING and not charter.silenced[standing.seat]
            if learns and passages:
                random = chance.stream(f"specialist {id}", terms.tick)
                rate = _PACE * terms.learning_rate
                updates += specialist.practise(passages, charter.updates, rate, random, self.device)
        news.marks["learning.specialist_updates"] = (updates, 1)
        return news

    def _examine(
        self,
        specialist: Specialist,
        trial: Trial,
        at: dict[str, Tensor],
        examined: dict[int, Array],
        charter: Charter,
        news: News,
    ) -> None:
        """`examined` holds the marks of this lesson by id, and gets this one's if it was in use."""
        standing, own, rows = (
            specialist.standing,
            specialist.domain.joints,
            specialist.selection.rows,
        )
        rival, joints = examined.get(standing.parent), rows["proprioception"]
        if rival is None or not mastery.in_use(rival[:, own]):
            if standing.parent == ROOT:
                standing.rival_doubt = (UNPROVEN * standing.rival_doubt).clip(max=1)
            return
        narrowed = Trial(
            trial.ticks, trial.targets[..., rows["pose"]], trial.before[:, joints],
            trial.after[:, joints],
        )  # fmt: skip
        marks = examined[standing.id] = np.zeros_like(rival)
        marks[:, joints] = narrowed.marks(
            specialist.outlook, specialist.stance(specialist.selection.of(at))
        )
        # A silent specialist foretells no change, and so its parent comes to take its share over.
        silenced, rate = charter.silenced[standing.seat], 1 / charter.patience
        standing.doubt += rate * (marks[int(silenced)] - standing.doubt)
        standing.rival_doubt += rate * (rival[0] - standing.rival_doubt)
        odds, guess = specialist.odds(), float(marks[1:, own].sum(1).min())
        confidence = float((odds / (1 + odds)).mean())
        news.marks |= {
            f"specialist.{standing.id}.error": (float(marks[0, own].sum()), guess),
            f"specialist.{standing.id}.parent_error": (float(rival[0, own].sum()), guess),
            f"specialist.{standing.id}.confidence": (confidence, 1),
        }
        if not silenced:
            standing.record = mastery.with_marks(standing.record, marks)
            self._review(specialist, confidence, charter, news)

    def _review(
        self, specialist: Specialist, confidence: float, charter: Charter, news: News
    ) -> None:
        standing, patience = specialist.standing, charter.patience
        record = standing.record[..., specialist.domain.joints]
        standing.useless_lessons = (standing.useless_lessons + 1) * (confidence < USELESS)
        change: tuple[str, dict[str, float]] | None = None
        if standing.useless_lessons >= GRACE * patience:
            change = "retired", {"confidence": confidence, "lessons": standing.useless_lessons}
            self.barred[standing.depth - 1, specialist.domain.motors] = MOURNING * patience
            del self.roster[standing.id]
            for child in self.roster.values():
                if child.standing.parent == standing.id:
                    child.standing.parent = standing.parent
        elif standing.phase == Phase.MASTERED:
            error = mastery.relative_error(record[-patience:])
            if error > RISEN * standing.mastered_error or confidence < 1 / (1 + OVERTAKEN):
                figures = {"error": error, "mastered_error": standing.mastered_error}
                change = "woke", figures | {"confidence": confidence}
                standing.phase = Phase.LEARNING
                standing.record = mastery.empty_record(len(standing.doubt))
        elif confidence > 1 / (1 + OVERTAKEN) and (
            evidence := mastery.evidence_of_mastery(record, patience, charter.mastery)
        ):
            change = "mastered", evidence | {"confidence": confidence}
            standing.phase, standing.mastered_error = Phase.MASTERED, evidence["error"]
            specialist.optimiser = None
        if change:
            evidence = {name: round(value, 4) for name, value in change[1].items()}
            named = {"id": standing.id, "part": specialist.name}
            news.changes.append(named | {"change": change[0], "evidence": evidence})

    def _spawn(
        self,
        root: BodyModel,
        now: Stance,
        at: dict[str, Tensor],
        charter: Charter,
        chance: Chance,
        news: News,
    ) -> None:
        """At most one birth in a lesson. The root's domains come first."""
        if len(self.roster) >= charter.most or np.isnan(self.record[-2 * charter.patience]).any():
            return
        masters = [
            each
            for each in self.roster.values()
            if each.standing.phase == Phase.MASTERED and each.standing.depth < charter.depth
        ]
        limbs = self._vacant(None)
        # A seat is kept for each limb that has no specialist yet.
        has_room = len(self.roster) + len(limbs) < charter.most
        for parent in (None, *(masters if has_room else ())):
            record = parent.standing.record if parent else self.record
            for domain in self._vacant(parent) if parent else limbs:
                marks = record[..., domain.joints]
                if found := mastery.evidence_of_mastery(marks, charter.patience, charter.mastery):
                    child = self._bear(domain, parent, charter, chance)
                    if parent:
                        usual = parent.stance(parent.selection.of(at))
                        rows = parent.selection.rows
                        inherit(child, parent.outlook, parent.encoders, rows, usual)
                    else:
                        inherit(child, root.outlook, root.encoders, None, now)
                    child.encoders.accustom(child.selection.of(at))
                    news.changes.append(_announcement(child, self.plan) | {"evidence": found})
                    return

    def _vacant(self, parent: Specialist | None) -> list[Domain]:
        depth = parent.standing.depth if parent else 0
        taken = self.barred[depth] > 0
        for each in self.roster.values():
            taken |= each.domain.motors & (each.standing.depth == depth + 1)
        found = self.couplings.domains(parent.domain if parent else None)
        return [domain for domain in found if not (domain.motors & taken).any()]

    def _bear(
        self, domain: Domain, parent: Specialist | None, charter: Charter, chance: Chance
    ) -> Specialist:
        self.born += 1
        seat = min(set(range(SEATS)) - {each.standing.seat for each in self.roster.values()})
        above = parent.standing if parent else None
        doubt = (above.record if above else self.record)[-charter.patience :, 0].mean(0)
        descent = (above.id, seat, above.depth + 1) if above else (ROOT, seat, 1)
        standing = new_standing(self.born, *descent, doubt)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(chance.stream("specialist weights", self.born).integers(2**32)))
            child = self.roster[self.born] = Specialist(self.plan, domain, self.width, standing)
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
    standing, domain = child.standing, child.domain
    return {
        "id": standing.id,
        "part": child.name,
        "change": "born",
        "parent": standing.parent,
        "seat": standing.seat,
        "senses": list(child.encoders.by_sense),
        "motors": [plan.motors[motor] for motor in np.flatnonzero(domain.motors)],
        "carried_by": [
            plan.motors[m] for m in np.flatnonzero(domain.sensed_motors & ~domain.motors)
        ],
        "parts": list(child.plan.parts),
        "skin_sites": len(child.plan.skin_limb),
    }
