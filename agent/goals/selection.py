"""Wellness and novelty pick the next goal among remembered outcomes."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from uema.agent.body_model.horizon_head import HorizonHead
from uema.agent.common.readings import Array, BodyPlan
from uema.agent.common.vocabulary import Kind
from uema.agent.goals.outcomes import NEVER, Remembered, kinds_of
from uema.agent.goals.sighting import line_of_sight
from uema.agent.goals.skin_geometry import SkinGeometry

#: A sight, or a place, is wanted when none has been for this many ticks. Otherwise a touch is.
DRIVES = {Kind.SIGHT: 520, Kind.PLACE: 600}
#: Ticks after which a goal is given up.
GOAL_TICKS = {Kind.NONE: 20, Kind.TOUCH: 60, Kind.SIGHT: 140, Kind.PLACE: 30}
#: An outcome this much less well is picked e times less often. So is one missed by this much more.
EASE, MISS = 0.05, {Kind.TOUCH: 0.15, Kind.SIGHT: 0.08, Kind.PLACE: 1.0}
#: Ticks in which a touch that came about, and a goal that was tried, become new again.
SATED_TICKS, TRIED_TICKS = 6000, 600
#: A place is wanted only as far as it moves a limb's end this many metres: never lying still.
FAR = 0.1
#: A touch is picked e times less often for this many setbacks, and for this many metres to go.
SETBACKS, NEAR = 1.25, 0.2
#: What a pursuit as second goal counts for, as a setback.
_SECOND_TRY = 0.3
#: How far a touch strays from what is remembered, in half ranges: at least, for each metre that it
#: was missed by, and at most. Of so many such postures one is tried, anew every so many ticks.
PLAY, BOLDNESS, BOLDEST = 0.08, 6.0, 0.7
IMAGINED, PLAY_TICKS = 256, 18


@dataclass(frozen=True)
class Goal:
    #: What the joints and the limbs' ends should read, and which limbs are concerned. The angles
    #: are NaN if only the ends matter.
    angles: Array
    ends: Array
    limbs: Array
    #: How far each joint strays from that for now.
    play: Array
    #: For a sight: the bearing from each eye that `seen_end` should have.
    bearing: Array
    seen_end: int = 0
    kind: int = Kind.NONE
    #: Its place among the outcomes, and the tick of that moment.
    outcome: int = -1
    remembered_tick: int = -1
    #: A second touch, for the limbs that the first leaves free.
    companion: int = -1
    ticks_left: int = 0

    @staticmethod
    def none(plan: BodyPlan, ticks: int = 0) -> "Goal":
        return Goal(
            np.zeros(len(plan.joint_limb), np.float32),
            np.zeros((len(plan.limb_ends), 3), np.float32),
            np.zeros(len(plan.limbs), bool),
            np.zeros(len(plan.joint_limb), np.float32),
            np.zeros(3, np.float32),
            ticks_left=ticks,
        )

    @staticmethod
    def place(plan: BodyPlan, angles: Array, ends: Array) -> "Goal":
        every_limb = np.ones(len(plan.limbs), bool)
        return replace(Goal.none(plan), angles=angles, ends=ends, limbs=every_limb, kind=Kind.PLACE)

    @staticmethod
    def place_of_ends(plan: BodyPlan, ends: Array) -> "Goal":
        """Only the learned body map can say which angles would bring the ends there."""
        return Goal.place(plan, np.full(len(plan.joint_limb), np.nan, np.float32), ends)


def pick(
    memory: Remembered,
    geometry: SkinGeometry,
    ends: Array,
    misses: Array,
    by_wellness: bool,
    tick: int,
    random: np.random.Generator,
) -> Goal:
    """A draw by appeal. `ends` and `misses` are those of the present."""
    plan = geometry.plan
    kinds = np.where(memory.ticks == NEVER, -1, kinds_of(geometry))
    remembered = {k: np.flatnonzero(kinds == k) for k in Kind}
    since = {k: tick - memory.last_tried[remembered[k]].max(initial=NEVER) for k in DRIVES}
    due = [k for k in DRIVES if since[k] >= DRIVES[k]]
    kind = next((k for k in (*due, Kind.TOUCH, Kind.PLACE) if len(remembered[k])), Kind.NONE)
    if kind == Kind.NONE:
        return Goal.none(plan, GOAL_TICKS[kind])
    known = remembered[kind]
    appeal = by_wellness * memory.ease[known] / EASE - memory.miss[known] / MISS[kind]
    appeal += random.gumbel(size=len(known))
    if kind == Kind.TOUCH:
        appeal += _novelty(memory, geometry, known, tick) - misses[known] / NEAR
    else:
        way = np.linalg.norm(memory.ends[known] - ends, axis=-1).max(1, initial=0)
        appeal += (4 if kind == Kind.PLACE else 1) * np.log((way / FAR).clip(1e-3, 1))
    outcome = int(known[appeal.argmax()])
    memory.last_tried[outcome] = tick
    goal = replace(
        Goal.place(plan, memory.angles[outcome].copy(), memory.ends[outcome].copy()),
        kind=kind,
        outcome=outcome,
        remembered_tick=int(memory.ticks[outcome]),
        ticks_left=GOAL_TICKS[kind],
    )
    if kind == Kind.PLACE:
        return goal
    if kind == Kind.SIGHT:
        limb = int(memory.seen_limb[outcome])
        limbs = np.isin(np.arange(len(plan.limbs)), [0, limb])
        return replace(goal, limbs=limbs, seen_end=limb - 1, bearing=line_of_sight(memory.tallies))
    return _with_company(goal, memory, geometry, known, appeal)


def _with_company(
    goal: Goal, memory: Remembered, geometry: SkinGeometry, known: Array, appeal: Array
) -> Goal:
    """A touch, and the most appealing other one that the remaining limbs can try meanwhile."""
    plan, outcome = geometry.plan, goal.outcome
    memory.setbacks[outcome] += 1
    limbs = np.isin(np.arange(len(plan.limbs)), [0, *geometry.pair_limbs[outcome]])
    uses = geometry.pair_limbs[known]
    spare = (~limbs[uses] | (uses == 0)).all(1) & (uses[:, 0] > 0)
    if not spare.any():
        return replace(goal, limbs=limbs)
    second = int(known[spare][appeal[spare].argmax()])
    memory.last_tried[second] = memory.last_tried[outcome]
    memory.setbacks[second] += _SECOND_TRY
    others = ~limbs & np.isin(np.arange(len(limbs)), geometry.pair_limbs[second])
    angles = np.where(others[plan.joint_limb], memory.angles[second], goal.angles)
    return replace(goal, angles=angles, limbs=limbs | others, companion=second)


def _novelty(memory: Remembered, geometry: SkinGeometry, touches: Array, tick: int) -> Array:
    """Low for what was had or tried of late, for what keeps failing, and for clumsy limbs."""
    had = ((tick + 1 - memory.last_had[touches]) / SATED_TICKS).clip(max=1)
    tried = ((tick + 1 - memory.last_tried[touches]) / TRIED_TICKS).clip(max=1)
    limbs, touched = geometry.pair_limbs[touches].T
    # A limb is deft if it has found its way about the trunk, which cannot come to meet it.
    successes = 1 + np.bincount(limbs, (memory.miss[touches] == 0) & (touched == 0))
    deft = (2 * successes[limbs] / successes.max()).clip(max=1)
    return np.asarray(np.log(had**4 * tried**3 * deft**5) - memory.setbacks[touches] / SETBACKS)


def played_with(
    goal: Goal,
    memory: Remembered,
    geometry: SkinGeometry,
    horizon_head: HorizonHead,
    random: np.random.Generator,
) -> Goal:
    """A touch with its joints a little astray: the worse it was missed, the farther.

    Many such postures are imagined, and the one is tried in which the two would come nearest.
    """
    if goal.kind != Kind.TOUCH:
        return goal
    size = min(PLAY + BOLDNESS * float(memory.miss[goal.outcome]), BOLDEST)
    plays = size * random.standard_normal((IMAGINED, len(goal.angles)), np.float32)
    # The trunk often cannot go where it is imagined to, so it strays alike in all of them.
    on_trunk = geometry.plan.joint_limb == 0
    plays[:, on_trunk] = plays[0, on_trunk]
    parts = horizon_head.parts(torch.tensor((goal.angles + plays).clip(-1, 1)))
    palm, patch = geometry.patch_places(parts, geometry.pairs[goal.outcome]).unbind(1)
    return replace(goal, play=plays[int((palm - patch).norm(dim=1).argmin())])
