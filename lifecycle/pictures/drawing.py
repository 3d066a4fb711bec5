"""Masks, slots and sheets of frames as images."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from uema.agent.common.readings import Array

#: Okabe and Ito's colours, which most colour-blind readers can tell apart, and a few more.
SLOT_COLOURS = np.array([
    (20, 24, 33), (226, 230, 237), (230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66),
    (0, 114, 178), (213, 94, 0), (204, 121, 167), (110, 110, 110), (120, 60, 160),
    (140, 90, 40), (170, 220, 130), (130, 20, 50), (255, 190, 170), (20, 80, 70),
], np.uint8)  # fmt: skip
CELL, _MARGIN, _GAP = 96, 110, 3


def enlarged(frame: Array, pixels: int) -> Image.Image:
    how = Image.Resampling.NEAREST if len(frame) < pixels else Image.Resampling.LANCZOS
    return Image.fromarray(frame).resize((pixels, pixels), how)


def masks(mask: Array, self_label: Array, pixels: int) -> Array:
    """Each slot in its colour. Those labelled self are hatched and outlined."""
    rows = np.arange(pixels) * len(mask) // pixels
    slots = mask[rows][:, rows].astype(int)
    image = SLOT_COLOURS[np.where(slots, 1 + (slots - 1) % (len(SLOT_COLOURS) - 1), 0)]
    own = (self_label > 0)[slots] & (slots > 0)
    stripes = np.add.outer(np.arange(pixels), np.arange(pixels)) % 8 < 2
    image[own & stripes] = image[own & stripes] // 2 + 127
    image[own & ~ndimage.binary_erosion(own, iterations=2, border_value=1)] = SLOT_COLOURS[0]
    return np.asarray(image)


def decoded(slots: Array, pixels: int = CELL) -> Array:
    """(..., pixels, pixels, 3) bytes: what (..., slot, feature) slots see."""
    import torch

    from uema.agent.slots.decoding import decode

    # On tensors this small, further threads only spin.
    torch.set_num_threads(1)
    return (255 * decode(torch.tensor(slots).float(), pixels)).byte().numpy()


def sheet(rows: Mapping[str, Iterable[Array]], captions: Sequence[str] = ()) -> Image.Image:
    """Labelled rows of frames, under the captions of the columns."""
    frames, step, top = [list(row) for row in rows.values()], CELL + _GAP, 18 * bool(captions)
    size = (_MARGIN + max(map(len, frames)) * step, top + len(rows) * step)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    for column, caption in enumerate(captions):
        pen.text((_MARGIN + column * step + 2, 2), caption, "black", font_size=12)
    for row, name in enumerate(rows):
        pen.text((6, top + row * step + CELL // 3), name, "black", font_size=13)
        for column, frame in enumerate(frames[row]):
            image.paste(enlarged(frame, CELL), (_MARGIN + column * step, top + row * step))
    return image
