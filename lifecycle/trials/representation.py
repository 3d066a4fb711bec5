"""What the slots have come to hold: of each toy, of the body, and of which is the self."""

from typing import SupportsFloat

import numpy as np
import torch

from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.perception.slot_attention import SEEN, SIZE
from uema.agent.prediction.scoring import DYNAMICS_TICKS
from uema.lifecycle.assessment.clip import Figures
from uema.lifecycle.assessment.look import Look
from uema.lifecycle.assessment.probes import explained, told_apart
from uema.lifecycle.assessment.segmentation import overlaps
from uema.lifecycle.assessment.things import information, windows_of

_LEAST_TICKS = 30


def fineness(look: Look) -> Figures:
    """For each toy: what a linear probe of its slot misses of its true bearing and distance."""
    windows = windows_of(look, DYNAMICS_TICKS, 4)
    error, copy = (
        each[:, -1, :, :SEEN].sum((0, 2))
        for each in (windows.errors(windows.rollout(look.knowledge, 0.0)), windows.copy_errors())
    )
    precision = look.knowledge.valence.precision(look.lesions.coherence)
    figures: Figures = {}
    for thing, slot in look.toy_slots.items():
        toy, seen = thing - FIRST_TOY, look.percept.slots[:, slot, :SEEN]
        in_view = np.any(look.clip.true_masks == thing, (1, 2))
        if in_view.sum() < _LEAST_TICKS:
            continue
        found = explained(seen[in_view], look.clip.toy_sights[in_view, toy])
        measures = {
            "probe_error": 1 - (found or 0.0),
            "mask_iou": look.matching.iou[thing],
            "prediction_error": float(error[slot] / copy[slot]),
            "precision": float(precision[slot]),
        }
        name = look.world.survey.toys[toy]
        figures |= {f"trial:fineness.{kind}.{name}": value for kind, value in measures.items()}
    return figures


def own_body(look: Look) -> Figures:
    """Whether the slots that are labelled self cover the body, and what any slots say of it."""
    if (truth := look.clip.true_masks) is None:
        return {}
    seen, body = look.percept.slots[..., :SEEN], look.matching.slots.get(BODY, [])
    labelled = (look.knowledge.labels.is_self & look.knowledge.attention.active).numpy()
    claimed, true = labelled[look.percept.masks], truth.reshape(len(truth), -1) == BODY
    things = [*body, *look.toy_slots.values()]
    visible = seen[:, things, SIZE] > 0
    is_body = (torch.arange(len(things)) < len(body)).expand_as(visible)[visible]
    measures = {
        "self_found": (claimed & true).sum() / max((claimed | true).sum(), 1),
        "body_mask": look.matching.iou.get(BODY),
        "hand_position": explained(seen, look.clip.hands),
        "body_against_toy": told_apart(seen[:, things][visible], is_body.numpy()[:, None]),
        "information": float(information(look)[body].max()) if body else None,
    }
    return {f"trial:body.{name}": value for name, value in measures.items()}


def rivals(look: Look) -> Figures:
    """For each toy: by how many nats the body leads it, and whether it is labelled self.

    One that has no slot of its own ranks with the slot that holds most of it.
    """
    nats, body = information(look), look.matching.slots.get(BODY, [])
    if not body or look.clip.true_masks is None:
        return {}
    # A mirror image may fill several slots, as the body does.
    counts = overlaps(look.percept.masks, look.clip.true_masks, look.config.mind.slots).sum(0)
    figures: Figures = {}
    for thing, name in enumerate(look.world.survey.toys, start=FIRST_TOY):
        if not counts[:, thing : thing + 1].any():
            continue
        own = np.flatnonzero(counts.argmax(1) == thing).tolist() or [int(counts[:, thing].argmax())]
        measures: dict[str, SupportsFloat] = {
            "lead": nats[body].max() - nats[own].max(),
            "is_self": look.knowledge.labels.is_self[own].any(),
            "in_body_slot": own[0] in body,
        }
        figures |= {f"trial:rival.{kind}.{name}": float(value) for kind, value in measures.items()}
    return figures
