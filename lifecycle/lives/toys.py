"""One index for each toy of a life.

A row holds the toys in the order of that tick's scene. A life's toys are numbered in the order in
which it first met them, which follows from its history, and so is never stored.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uema.agent.body.columns import THINGS
from uema.agent.common.columns import distinct
from uema.agent.common.vocabulary import BUILT_IN_BODY
from uema.agent.scene_settings import SceneSettings
from uema.storage.lineage import Lineage
from uema.storage.ticks import NEVER

#: Oldest first: the first tick of each scene, and the names of the toys that settings give it.
Scenes = list[tuple[int, tuple[str, ...]]]


def scenes_of(lineage: Lineage) -> Scenes:
    """Up to the lineage's tick, on which the last may only just have been set."""
    scene, found = dict(lineage.life.config["scene"]), []
    for event in reversed(Lineage.of(lineage.home, lineage.life).events(["intervention"])):
        changes = event.details.get("changes", {}).items()
        undone = {key[6:]: pair["from"] for key, pair in changes if key.startswith("scene.")}
        if undone and event.lived <= lineage.tick:
            found.append((event.tick, scene))
        scene = scene | undone
    found.append((0, scene))
    from_file = lineage.life.config["body"]["model"] != BUILT_IN_BODY
    return [(t, SceneSettings.model_validate(each).toy_names(from_file)) for t, each in found[::-1]]


def scene_spans(scenes: Scenes, start: int, stop: int) -> Iterator[tuple[slice, tuple[str, ...]]]:
    """Each scene that was lived in among those ticks, with its rows, counted from `start`."""
    ends = [*(tick for tick, _ in scenes[1:]), NEVER]
    for (first, toys), end in zip(scenes, ends, strict=True):
        if (first := max(first, start)) < (end := min(end, stop)):
            yield slice(first - start, end - start), toys


class ToyIndex:
    """Moves toys from their places in a scene to their places in a life of `ticks` ticks."""

    def __init__(self, scenes: Scenes, ticks: int, places: int) -> None:
        """The axis keeps at least the `places` that a row has."""
        self._scenes = scenes
        met = dict.fromkeys(toy for _, toys in scene_spans(scenes, 0, ticks) for toy in toys)
        self._index = {toy: index for index, toy in enumerate(met)}
        self.names = tuple(met)
        self.labels = distinct([*met, *(f"unused {n}" for n in range(len(met), places))])

    def placed(self, rows: NDArray[Any], start: int, axis: int, blank: float) -> NDArray[Any]:
        """Rows from tick `start` on, whose `axis` runs over the toys."""
        shape = (*rows.shape[:axis], len(self.labels), *rows.shape[axis + 1 :])
        placed = np.full(shape, blank, rows.dtype)
        source, target = rows.swapaxes(1, axis), placed.swapaxes(1, axis)
        for span, indices in self._spans(start, len(rows)):
            target[span, indices] = source[span, : len(indices)]
        return placed

    def recode(self, rows: NDArray[Any], start: int) -> None:
        """Change, in place, rows from tick `start` on that hold the codes of `truth_mask`."""
        for span, indices in self._spans(start, len(rows)):
            if list(indices) != list(range(len(indices))):
                codes, is_toy = rows[span], rows[span] >= len(THINGS)
                codes[is_toy] = len(THINGS) + np.array(indices)[codes[is_toy] - len(THINGS)]

    def _spans(self, start: int, count: int) -> Iterator[tuple[slice, Sequence[int]]]:
        for span, toys in scene_spans(self._scenes, start, start + count):
            yield span, [self._index[toy] for toy in toys]
