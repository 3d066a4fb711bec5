"""What the slots have come to hold: of each toy, of the body, and of which is the self."""

from typing import SupportsFloat

import numpy as np
import torch

from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.common.slot_layout import SIZE
from uema.agent.world_model.scoring import DYNAMICS_TICKS
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.five_layers import information
from uema.lifecycle.assessment.read_outs import explained, told_apart
from uema.lifecycle.assessment.segmentation import overlaps
from uema.lifecycle.assessment.subject import Subject

_LEAST_TICKS = 30


def fineness(subject: Subject) -> Figures:
    """For each toy: what a linear probe of its slot misses of its true bearing and distance."""
    windows = subject.fresh_windows(DYNAMICS_TICKS, 4)
    error, copy = (
        each[:, -1, :, : subject.components.layout.seen].sum((0, 2))
        for each in (windows.errors(subject.rollout(windows)), windows.copy_errors())
    )
    precision = subject.components.valence.precision(subject.lesions.coherence)
    figures: Figures = {}
    for thing, slot in subject.toy_slots.items():
        toy, seen = (
            thing - FIRST_TOY,
            subject.percept.slots[:, slot, : subject.components.layout.seen],
        )
        in_view = np.any(subject.episode.true_masks == thing, (1, 2))
        if in_view.sum() < _LEAST_TICKS:
            continue
        found = explained(seen[in_view], subject.episode.toy_sights[in_view, toy])
        measures = {
            "probe_error": 1 - (found or 0.0),
            "mask_iou": subject.matching.iou[thing],
            "prediction_error": float(error[slot] / copy[slot]),
            "precision": float(precision[slot]),
        }
        name = subject.world.survey.toys[toy]
        figures |= {f"trial:fineness.{kind}.{name}": value for kind, value in measures.items()}
    return figures


def own_body(subject: Subject) -> Figures:
    """Whether the slots that are labelled self cover the body, and what any slots say of it."""
    if (truth := subject.episode.true_masks) is None:
        return {}
    seen, body = (
        subject.percept.slots[..., : subject.components.layout.seen],
        subject.matching.slots.get(BODY, []),
    )
    labelled = (subject.components.labels.is_self & subject.components.encoder.active).numpy()
    claimed, true = labelled[subject.percept.masks], truth.reshape(len(truth), -1) == BODY
    things = [*body, *subject.toy_slots.values()]
    visible = seen[:, things, SIZE] > 0
    is_body = (torch.arange(len(things)) < len(body)).expand_as(visible)[visible]
    measures = {
        "self_found": (claimed & true).sum() / max((claimed | true).sum(), 1),
        "body_mask": subject.matching.iou.get(BODY),
        "hand_position": explained(seen, subject.episode.hands),
        "body_against_toy": told_apart(seen[:, things][visible], is_body.numpy()[:, None]),
        "information": float(information(subject)[body].max()) if body else None,
    }
    return {f"trial:body.{name}": value for name, value in measures.items()}


def rivals(subject: Subject) -> Figures:
    """For each toy: by how many nats the body leads it, and whether it is labelled self.

    One that has no slot of its own ranks with the slot that holds most of it.
    """
    nats, body = information(subject), subject.matching.slots.get(BODY, [])
    if not body or subject.episode.true_masks is None:
        return {}
    # A mirror image may fill several slots, as the body does.
    counts = overlaps(
        subject.percept.masks, subject.episode.true_masks, subject.config.mind.slots
    ).sum(0)
    figures: Figures = {}
    for thing, name in enumerate(subject.world.survey.toys, start=FIRST_TOY):
        if not counts[:, thing : thing + 1].any():
            continue
        own = np.flatnonzero(counts.argmax(1) == thing).tolist() or [int(counts[:, thing].argmax())]
        measures: dict[str, SupportsFloat] = {
            "lead": nats[body].max() - nats[own].max(),
            "is_self": subject.components.labels.is_self[own].any(),
            "in_body_slot": own[0] in body,
        }
        figures |= {f"trial:rival.{kind}.{name}": float(value) for kind, value in measures.items()}
    return figures
