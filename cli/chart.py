"""A curve in the terminal, in braille dots."""

import shutil

import numpy as np

from uema.cli.printing import brief
from uema.lifecycle.reports.curves import Points, binned

#: The bit of each dot in a braille letter, by row and column.
_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


def chart(title: str, points: Points, rows: int = 10) -> list[str]:
    columns = max(min(shutil.get_terminal_size().columns, 120) - 12, 20)
    if not (known := binned(points, 2 * columns)):
        return [f"{title}: no values"]
    ticks, values = np.array(known).T
    lived = [(tick, value) for tick, value in points if value is not None]
    first, last = lived[0][0], lived[-1][0]
    low, high = float(values.min()), float(values.max())
    line = np.interp(np.linspace(first, last, 2 * columns), ticks, values)
    heights = np.rint((high - line) / (high - low or 1) * (4 * rows - 1))
    before, levels = np.r_[heights[0], heights[:-1]], np.arange(4 * rows)[:, None]
    dots = (levels >= np.minimum(heights, before)) & (levels <= np.maximum(heights, before))
    letters = np.einsum("rycx,yx->rc", dots.reshape(rows, 4, columns, 2), _DOTS)
    labels = [f"{high:.3g}", *[""] * (rows - 2), f"{low:.3g}"]
    return [
        f"{title}, last {brief(lived[-1][1])}",
        *(
            f"{label:>9} │{''.join(chr(0x2800 + bits) for bits in row)}"
            for label, row in zip(labels, letters.tolist(), strict=True)
        ),
        f"{'tick':>9} └{first:<{columns // 2}}{last:>{columns - columns // 2}}",
    ]
