"""The figures of the five layers: objects, self, dynamics, memory, imagination and valence."""

import numpy as np
import torch
from torch import Tensor

from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.world_model.scoring import DYNAMICS_TICKS, IMAGINATION_TICKS
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.read_outs import auc
from uema.lifecycle.assessment.segmentation import colour_clusterings, identity_switches, match
from uema.lifecycle.assessment.subject import Subject

#: A contact begins after this many ticks without it. Valence is read this many ticks before.
CLEAR_TICKS, FORESIGHT_TICKS = 4, 2
_MI_TICKS = 200


def _ratio(top: Tensor, bottom: Tensor) -> float:
    return float(top.sum() / bottom.sum())


def slots(subject: Subject) -> Figures:
    world, episode, percept, matching = (
        subject.world,
        subject.episode,
        subject.percept,
        subject.matching,
    )
    truth, slots, streams = episode.true_masks, subject.config.mind.slots, subject.streams
    if truth is None or not matching.iou:
        return {"slots.mean_iou": None, "slots.worst_iou": None}
    clusterings = colour_clusterings(
        episode.senses["eye_left"][::8], slots, streams.stream("k-means")
    )
    # The baseline gets the best of its tries, picked with Truth.
    by_colour = max((list(match(m, truth[::8], slots).iou.values()) for m in clusterings), key=sum)
    names = {BODY: "body"} | dict(enumerate(world.survey.toys, start=FIRST_TOY))
    figures: Figures = {
        "slots.mean_iou": float(np.mean(list(matching.iou.values()))),
        "slots.worst_iou": min(matching.iou.values()),
        "slots.identity_switches": identity_switches(percept.masks, truth, slots),
        "slots.colour_mean_iou": float(np.mean(by_colour)),
        "slots.colour_worst_iou": min(by_colour),
    }
    return figures | {f"slots.iou.{names[t]}": iou for t, iou in sorted(matching.iou.items())}


def information(subject: Subject, shift: int = 0) -> Tensor:
    """Nats by slot, with the limbs' commands taken from `shift` ticks away."""
    components, efference = subject.components, subject.episode.efference
    is_gaze, slots = components.context.is_gaze, subject.percept.slots
    copies = torch.where(is_gaze, efference, efference.roll(shift, 0))
    blocks = zip(copies.split(_MI_TICKS), slots.split(_MI_TICKS), strict=True)
    by_block = [components.information.nats(*block) for block in blocks]
    return torch.stack(by_block).mean(0)


def self_and_world(subject: Subject) -> Figures:
    world, components, matching = subject.world, subject.components, subject.matching
    nats, null = information(subject), information(subject, subject.ticks // 2)
    seeing, body = components.encoder.active, matching.slots.get(BODY, [])

    def best(slots: list[int], of: Tensor = nats) -> float | None:
        return float(of[slots].max()) if slots else None

    def moving(motion: str) -> list[int]:
        toys = enumerate(world.survey.toys, start=FIRST_TOY)
        things = [thing for thing, name in toys if world.scene.motions.get(name) == motion]
        return [slot for thing in things for slot in matching.slots.get(thing, [])]

    labelled = components.labels.is_self & seeing
    matched = {slot for slots in matching.slots.values() for slot in slots}
    return {
        "self.body_rank": 1 + int((nats[seeing] > nats[body].max()).sum()) if body else None,
        "self.mi_body": best(body),
        "self.mi_tethered": best(moving("tethered")),
        "self.mi_self_moving": best(moving("drifting")),
        "self.mi_hanging": best(moving("hanging")),
        "self.mi_background": best(
            [s for s in seeing.nonzero()[:, 0].tolist() if s not in matched]
        ),
        "self.mi_body_shifted": best(body, null),
        "self.mi_felt": float(nats[0]),
        "self.precision": _ratio(labelled[body], labelled),
        "self.recall": float(labelled[body].float().mean()),
    }


def dynamics(subject: Subject) -> Figures:
    components, matching, windows = (
        subject.components,
        subject.matching,
        subject.fresh_windows(DYNAMICS_TICKS, 4),
    )
    error, copy = (
        windows.errors(subject.rollout(windows))[:, -1],
        windows.copy_errors()[:, -1],
    )
    # Only the limbs' commands come from another time: a wrong gaze would spoil any slot.
    other_time = windows.efference.roll(len(error) // 2, 0)
    swapped = torch.where(components.context.is_gaze, windows.efference, other_time)
    misled = windows.errors(
        components.dynamics.open_loop(windows, components.labels.is_self, swapped)
    )[:, -1]
    own, body = components.labels.is_self, matching.slots.get(BODY, [])
    return {
        "dynamics.vs_copy": _ratio(error, copy),
        "dynamics.vs_copy_seen": _ratio(
            error[..., : subject.components.layout.seen],
            copy[..., : subject.components.layout.seen],
        ),
        "dynamics.velocity_vs_copy": _ratio(windows.velocity_errors()[:, -1], copy),
        "dynamics.command_gain": _ratio(misled[:, own], error[:, own]) - 1,
        "dynamics.command_gain_seen": _ratio(
            misled[:, body, : subject.components.layout.seen],
            error[:, body, : subject.components.layout.seen],
        )
        - 1,
        "dynamics.coverage": _ratio(*components.dynamics.coverage(windows, own)),
    }


def completion(subject: Subject) -> Figures:
    """Each slot in turn is hidden whole, and filled in from the others."""
    components, mixing, slots = subject.components, subject.mixing, subject.percept.slots[::8]
    used, usual = (
        components.layout.changeable(slots).all(0),
        components.memory.mean.view_as(slots[0]),
    )
    completed = usual.lerp(components.memory.each_from_the_rest(slots, used), mixing)
    error = (completed - slots).square().mean(0) * used
    spread = slots.var(0, correction=0) * used
    return {
        "memory.completion": _ratio(error, spread),
        "memory.completion_seen": _ratio(
            error[:, : subject.components.layout.seen], spread[:, : subject.components.layout.seen]
        ),
    }


def imagination(subject: Subject) -> Figures:
    windows = subject.fresh_windows(IMAGINATION_TICKS, 20)
    baselines = (windows.copy_errors(), windows.errors(subject.percept.slots.mean(0)))

    def over_baseline(errors: Tensor, part: slice) -> float:
        by_tick = [each[..., part].sum((0, 2, 3)) for each in (errors, *baselines)]
        return _ratio(by_tick[0], by_tick[1].minimum(by_tick[2]))

    completed, bare = (windows.errors(subject.rollout(windows, m)) for m in (subject.mixing, 0.0))
    return {
        "imagination.vs_baseline": over_baseline(completed, slice(None)),
        "imagination.without_memory": over_baseline(bare, slice(None)),
        "imagination.vs_baseline_seen": over_baseline(
            completed, slice(subject.components.layout.seen)
        ),
        "imagination.without_memory_seen": over_baseline(
            bare, slice(subject.components.layout.seen)
        ),
    }


def precision(subject: Subject) -> Figures:
    """Alpha of the goal toy's slot, beside that of toys which neither reward nor hurt."""
    world, toys = subject.world, subject.toy_slots
    alpha, names = (
        subject.components.valence.precision(subject.lesions.coherence),
        world.survey.toys,
    )
    by_toy = {thing - FIRST_TOY: float(alpha[slot]) for thing, slot in toys.items()}
    goal = None if world.goal is None else by_toy.pop(world.goal, None)
    neutral = [value for toy, value in by_toy.items() if names[toy] not in world.scene.sharpness]
    return {
        "precision.goal": goal,
        "precision.neutral": float(np.mean(neutral)) if neutral else None,
    }


def valence(subject: Subject) -> Figures:
    """Contacts with toys that begin while nothing hurts: does valence know which are going to?"""
    episode = subject.episode
    valence = subject.components.valence(
        subject.percept.slots, episode.efference.roll(1, 0)
    ).numpy()
    onsets = np.array([
        tick
        for tick in range(CLEAR_TICKS, len(valence) - CLEAR_TICKS)
        if (episode.touching[tick] & ~episode.touching[tick - CLEAR_TICKS : tick].any(0)).any()
        and not episode.pain[tick - CLEAR_TICKS : tick].any()
    ], int)  # fmt: skip
    hurts = np.array([episode.pain[tick : tick + 2].any() for tick in onsets], bool)

    def foresight(scores: np.ndarray) -> float | None:
        return auc(*(scores[onsets[which] - FORESIGHT_TICKS] for which in (~hurts, hurts)))

    return {
        "valence.auc": foresight(valence),
        "valence.auc_shifted": foresight(np.roll(valence, len(valence) // 2)),
        "valence.painful_contacts": int(hurts.sum()),
        "valence.harmless_contacts": int((~hurts).sum()),
    }
