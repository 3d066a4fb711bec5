"""Measures of what a life has lately done, read from its own recording."""

import numpy as np

from uema.agent.body.survey import FIRST_TOY
from uema.agent.common.readings import Array
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.subject import Subject

PHASES = ("baseline", "connected", "disconnected")


def pain(subject: Subject) -> Figures:
    """Over the last two minutes."""
    now = subject.organism.tick
    rows = subject.organism.past.read(["pain"], max(now - subject.ticks // 2, 0), now)
    return {"trial:pain": float(rows["pain"].max(1).mean(dtype=float)) if now else None}


def mobile(subject: Subject) -> Figures:
    """The schedule's two ticks connect and disconnect. A phase is scored over half that time:
    the last of the baseline, the last of the connection, and the first after it."""
    world, schedule = subject.world, sorted(change.tick for change in subject.config.schedule)
    tied = [
        (n, toy) for n, toy in enumerate(subject.config.scene.all_toys) if toy.motion == "tethered"
    ]
    if len(schedule) != 2 or not tied or subject.organism.model:
        return {}
    (on, off), (number, toy) = schedule, tied[0]
    span, slot = (off - on) // 2, subject.toy_slots.get(FIRST_TOY + number)
    if on < span or subject.organism.tick < off + span or span < 2:
        return {}
    limb = world.survey.part_limb[world.model.body(toy.tied_to).id]
    figures: Figures = {}
    for phase, start in zip(PHASES, (on - span, off - span, off), strict=True):
        rows = subject.organism.past.read(
            ["pose", "asleep", "slot_membership"], start, start + span
        )
        figures[f"trial:mobile.preference.{phase}"] = preference(
            rows["pose"], ~rows["asleep"], world.plan.motor_limb, limb
        )
        figures[f"trial:mobile.membership.{phase}"] = slot and rows["slot_membership"][-1, slot]
    return figures


def preference(pose: Array, awake: Array, motor_limb: Array, limb: int) -> float:
    """The log of how much a limb's joints move while awake, over how much the other limbs' do."""
    speeds = np.abs(np.diff(pose.astype(float), axis=0))[awake[1:]].sum(0) + 1e-9
    others = (motor_limb > 0) & (motor_limb != limb)
    return float(np.log(speeds[motor_limb == limb].mean() / speeds[others].mean()))
