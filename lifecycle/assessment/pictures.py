"""A sheet to look at: the body, its view, its masks, and a rollout beside what then happened."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from uema.agent.body.portrait import Portraitist
from uema.agent.prediction.scoring import IMAGINATION_TICKS, Windows
from uema.agent.prediction.slot_dynamics import LEAD_IN
from uema.agent.readings import Array
from uema.lifecycle.assessment.look import Look
from uema.lifecycle.organism import Organism
from uema.lifecycle.pictures import drawing

_WATCHED_TICKS, _EVERY = 60, 2


@torch.no_grad()
def draw(organism: Organism, path: Path) -> None:
    """Uses the organism up. Columns are a tenth of a second apart."""
    if not organism.world.plan.eyes:
        raise ValueError("this body has no eyes, so there is nothing to picture")
    window = LEAD_IN + 1 + IMAGINATION_TICKS
    look = Look(organism, _WATCHED_TICKS + window)
    world, knowledge, clip, percept = look.world, look.knowledge, look.clip, look.percept
    shown = slice(-IMAGINATION_TICKS - 1, None, _EVERY)
    windows = Windows(percept.slots[None, -window:], clip.efference[None, -window:])
    imagined = torch.cat([windows.start, windows.rollout(knowledge, 1.0)[0]])[::_EVERY]
    masks = percept.masks[shown].reshape(-1, world.plan.eye_pixels, world.plan.eye_pixels)
    portraitist, is_self = Portraitist(world), np.asarray(knowledge.labels.is_self)
    rows: dict[str, Iterable[Array]] = {
        "from outside": [portraitist.picture(pose, 192, 192) for pose in clip.poses[shown]],
        "left eye": clip.senses["eye_left"][shown],
        "slot masks,\nself hatched": [drawing.masks(mask, is_self, drawing.CELL) for mask in masks],
        "slots": drawing.decoded(percept.slots[shown].numpy()),
        "imagined": drawing.decoded(imagined.numpy()),
    }
    drawing.sheet(rows).save(path, "PNG")
