"""A sheet to look at: the body, its view, its masks, and a rollout beside what then happened."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from uema.agent.body.portrait import ExternalCamera
from uema.agent.common.batches import LEAD_IN
from uema.agent.common.readings import Array
from uema.agent.world_model.scoring import IMAGINATION_TICKS
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.organism.organism import Organism
from uema.lifecycle.pictures import drawing

_WATCHED_TICKS, _EVERY = 60, 2


@torch.no_grad()
def draw(organism: Organism, path: Path) -> None:
    """Uses the organism up. Columns are a tenth of a second apart."""
    if not organism.world.plan.eyes:
        raise ValueError("this body has no eyes, so there is nothing to picture")
    window = LEAD_IN + 1 + IMAGINATION_TICKS
    subject = Subject(organism, _WATCHED_TICKS + window)
    world, components, episode, percept = (
        subject.world,
        subject.components,
        subject.episode,
        subject.percept,
    )
    shown = slice(-IMAGINATION_TICKS - 1, None, _EVERY)
    windows = subject.windows(
        percept.slots[-window:], episode.efference[-window:], IMAGINATION_TICKS, 1
    )
    imagined = torch.cat([windows.start, subject.rollout(windows, 1.0)[0]])[::_EVERY]
    masks = percept.masks[shown].reshape(-1, world.plan.eye_pixels, world.plan.eye_pixels)
    camera, is_self = ExternalCamera(world), np.asarray(components.labels.is_self)
    rows: dict[str, Iterable[Array]] = {
        "from outside": [camera.picture(pose, 192, 192) for pose in episode.poses[shown]],
        "left eye": episode.senses["eye_left"][shown],
        "slot masks,\nself hatched": [drawing.masks(mask, is_self, drawing.CELL) for mask in masks],
        "slots": drawing.decoded(percept.slots[shown].numpy()),
        "imagined": drawing.decoded(imagined.numpy()),
    }
    drawing.sheet(rows).save(path, "PNG")
