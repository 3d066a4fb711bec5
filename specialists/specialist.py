"""One specialist: encoders of its own senses, its own forward model, and its status."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.body_model.horizon_head import HORIZON, KNOTS, HorizonHead, PlanningState
from uema.agent.body_model.sense_encoders import SenseEncoders
from uema.agent.common.batches import BodySequences, floats
from uema.agent.common.devices import to_device_of
from uema.agent.common.lesson import Lesson
from uema.agent.common.optimiser import Optimiser
from uema.agent.common.pacing import Pacing
from uema.agent.common.readings import Array, Arrays, BodyPlan
from uema.agent.common.saved_state import (
    load_weights,
    record_arrays,
    record_from,
    under,
    weights_of,
    within,
)
from uema.specialists.domains import Domain, Selection
from uema.specialists.mastery import IN_USE, empty_record
from uema.specialists.settings import SpecialistSettings

_BATCH = 128


class Phase(IntEnum):
    """A specialist that has mastered its domain makes no updates."""

    LEARNING = 0
    MASTERED = 1


@dataclass
class SpecialistStatus:
    """A specialist's place in the tree of minds, and its errors so far."""

    id: int
    parent: int
    #: Its place in the recorded columns, and its generation: 1 for a child of the root.
    seat: int
    depth: int
    #: Its errors on the lessons that used it, since it last began to learn.
    record: Array
    #: (joint,) running errors on fresh ticks: its own, and its parent's on the same.
    error: Array
    parent_error: Array
    phase: int = Phase.LEARNING
    #: Its relative error on mastering, and lessons in a row in which it has been of little use.
    mastered_error: float = 0.0
    useless_lessons: int = 0


class Specialist(nn.Module):
    """A small mind for one domain: sense encoders and a `HorizonHead`, for its own readings
    alone."""

    def __init__(
        self, whole: BodyPlan, domain: Domain, width: int, status: SpecialistStatus
    ) -> None:
        super().__init__()
        self.domain, self.status, self.selection = domain, status, Selection(whole, domain)
        plan = self.plan = self.selection.plan
        self.name = domain.name(whole)
        self.encoders = SenseEncoders(plan, width)
        self.horizon_head = HorizonHead(plan, len(self.encoders.by_sense), width)
        #: Which of the motors and of the joints that it senses are its own.
        self.own_motors, self.own_joints = plan.motor_limb > 0, plan.joint_limb > 0
        #: Only while it learns.
        self.optimiser: Optimiser | None = None
        self.pacing = Pacing()
        #: In the copy that acts: the arrays that its weights were last loaded from.
        self._loaded: list[Array] = []
        #: How often they have been loaded.
        self.loads = 0

    def planning_state(self, senses: dict[str, Tensor]) -> PlanningState:
        """From a batch of its selected senses."""
        context = self.horizon_head.context(self.encoders(self.encoders.features(senses)))
        return PlanningState.of(context, senses)

    def odds(self) -> Array:
        """For each of its motors: its confidence over its parent's, which is 1 / error for both."""
        joints = self.domain.joint_of[self.domain.motors]
        return np.asarray(
            (self.status.parent_error[joints] + 1e-5) / (self.status.error[joints] + 1e-5)
        )

    def train_on(
        self, sequences: BodySequences, settings: SpecialistSettings, lesson: Lesson
    ) -> int:
        """Learn from the sequences in which it moved. Returns the updates made."""
        trajectory = floats(self.selection.of(sequences.trajectory, 2))
        angles = trajectory["proprioception"][..., 0]
        moves = (angles[:, HORIZON:] - angles[:, :-HORIZON])[
            ..., to_device_of(angles, self.own_joints)
        ]
        used = torch.nonzero(moves.square().mean((1, 2)) > IN_USE**2)[:, 0]
        if not len(used):
            return 0
        senses = floats(self.selection.of(sequences.senses, 2))
        random = lesson.random(f"specialist {self.status.id}")

        def loss(_update: int) -> Tensor:
            sequence = used[to_device_of(used, random.integers(len(used), size=_BATCH))]
            tick = to_device_of(used, random.integers(senses["pose"].shape[1], size=_BATCH))
            targets = torch.stack([trajectory["target"][sequence, tick + k] for k in KNOTS], 1)
            now = self.planning_state({name: s[sequence, tick] for name, s in senses.items()})
            later, head = (sequence, tick + HORIZON), self.horizon_head
            error = head.loss(now, targets, angles[later])
            return error + head.map_loss(angles[later], trajectory["parts"][later])

        self.optimiser = self.optimiser or Optimiser([self])
        shared = lesson.settings.components
        self.optimiser.settings = shared.optimiser
        updates = list(self.pacing.thinned(range(settings.updates), shared.pacing))
        with lesson.device.hosting(self.optimiser):
            self.encoders.update_statistics({n: s[used].flatten(0, 1) for n, s in senses.items()})
            self.optimiser.descend(loss, updates, settings.pace * lesson.learning_rate)
        return len(updates)

    def state(self) -> Arrays:
        return (
            under("domain", record_arrays(self.domain))
            | under("status", record_arrays(self.status))
            | weights_of(self, "weights/")
            | under("adam", self.optimiser.state() if self.optimiser else {})
            | under("pacing", self.pacing.state())
        )

    def take(self, state: Arrays, learns: bool) -> None:
        self.status = record_from(self.status, within("status", state))
        self.pacing.restore(within("pacing", state))
        weights = list(within("weights", state).values())
        if list(map(id, weights)) != list(map(id, self._loaded)):
            load_weights(self, state, "weights/")
            self.loads += 1
        self._loaded = [] if learns else weights
        self.optimiser = None
        if learns and (moments := within("adam", state)):
            self.optimiser = Optimiser([self])
            self.optimiser.restore(moments)


def new_status(id: int, parent: int, seat: int, depth: int, error: Array) -> SpecialistStatus:
    """It starts half as sure as its parent, whose `doubt` this is, and has to earn the rest."""
    return SpecialistStatus(
        id, parent, seat, depth, empty_record(len(error)), 2 * error, error.copy()
    )


def roster_from(
    state: Arrays, plan: BodyPlan, width: int, built: dict[int, Specialist], learns: bool
) -> dict[int, Specialist]:
    """The specialists of a saved state, by id. Those that are already `built` are used again."""
    roster = {}
    for id in state["ids"].tolist():
        own = within(str(id), state)
        known, saved = built.get(id), within("domain", own)
        if known is None or not all(
            np.array_equal(a, getattr(known.domain, n)) for n, a in saved.items()
        ):
            with torch.random.fork_rng(devices=[]):
                known = Specialist(
                    plan, Domain(**saved), width, new_status(id, 0, 0, 0, np.zeros(0))
                )
        known.take(own, learns)
        roster[id] = known
    return roster
