"""A sheet to look at: the body, its view, its masks, and a rollout beside what then happened."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from uema.agent.perception.slot_attention import SEEN, decode
from uema.agent.prediction.scoring import IMAGINATION_TICKS, Windows
from uema.agent.prediction.slot_dynamics import LEAD_IN
from uema.agent.readings import Array
from uema.lifecycle.assessment.assess import fresh_look
from uema.lifecycle.organism import Organism

_CELL, _MARGIN, _GAP = 96, 90, 3
_WATCHED_TICKS, _EVERY = 60, 2
_COLOURS = np.array([
    (0, 0, 0), (225, 225, 225), (230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66),
    (0, 114, 178), (213, 94, 0), (204, 121, 167), (110, 110, 110), (120, 60, 160),
], np.uint8)  # fmt: skip


@torch.no_grad()
def draw(organism: Organism, path: Path) -> None:
    """Uses the organism up. Columns are a tenth of a second apart."""
    if not organism.world.plan.eyes:
        raise ValueError("this body has no eyes, so there is nothing to picture")
    window = LEAD_IN + 1 + IMAGINATION_TICKS
    world, knowledge, clip, percept = fresh_look(organism, _WATCHED_TICKS + window)
    shown = slice(-IMAGINATION_TICKS - 1, None, _EVERY)
    windows = Windows(percept.slots[None, -window:], clip.efference[None, -window:])
    imagined = torch.cat([windows.start, windows.rollout(knowledge, 1.0)[0]])[::_EVERY]
    masks = percept.masks[shown].reshape(-1, world.plan.eye_pixels, world.plan.eye_pixels)
    eye = clip.senses["eye_left"][shown]
    rows = {
        "from outside": [world.portrait(pose, 2 * _CELL) for pose in clip.poses[shown]],
        "left eye": eye,
        "slot masks": _COLOURS[masks % len(_COLOURS)],
        "self": np.where(knowledge.labels.is_self.numpy()[masks, None], eye, eye // 4),
        "slots": _decoded(percept.slots[shown]),
        "imagined": _decoded(imagined),
    }
    step = _CELL + _GAP
    sheet = Image.new("RGB", (_MARGIN + len(eye) * step, len(rows) * step), "white")
    for row, (name, frames) in enumerate(rows.items()):
        ImageDraw.Draw(sheet).text((6, row * step + _CELL // 2 - 6), name, "black", font_size=13)
        for column, frame in enumerate(frames):
            cell = Image.fromarray(frame).resize((_CELL, _CELL), Image.Resampling.BOX)
            sheet.paste(cell, (_MARGIN + column * step, row * step))
    sheet.save(path, "PNG")


def _decoded(slots: torch.Tensor) -> Array:
    return (255 * decode(slots[..., :SEEN], _CELL)).byte().numpy()
