"""The connected pieces of slots' masks, which tell when a slot holds two things, or two one."""

import numpy as np
import torch
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from uema.agent.common.readings import Array
from uema.agent.slots.pixel_tokens import keys, mean_of

#: Neighbouring pixels belong together if their depths differ by less than this.
DEPTH_EDGE = 0.15


class MaskPieces:
    """The connected pieces of each slot's mask, in (frame, pixel) masks."""

    def __init__(self, masks: Array, places: Array, slots: int, least_share: float) -> None:
        frames, pixels = masks.shape
        side = round(pixels**0.5)
        index = np.arange(masks.size).reshape(frames, side, side)
        first = np.concatenate([index[:, :, :-1].ravel(), index[:, :-1].ravel()])
        second = np.concatenate([index[:, :, 1:].ravel(), index[:, 1:].ravel()])
        owner, self.places = masks.ravel(), places.reshape(-1, 3)
        level = np.abs(self.places[first, 2] - self.places[second, 2]) < DEPTH_EDGE
        same = owner[first] == owner[second]
        joined = level & same
        graph = coo_matrix(
            (np.ones(joined.sum()), (first[joined], second[joined])), (masks.size,) * 2
        )
        count, self.piece = connected_components(graph, directed=False)

        self.touching = np.zeros((frames, slots, slots), bool)
        first, second = first[level & ~same], second[level & ~same]
        self.touching[first // pixels, owner[first], owner[second]] = True
        self.touching |= self.touching.transpose(0, 2, 1)

        sizes, group = np.append(np.bincount(self.piece), 0), np.empty(count, int)
        group[self.piece] = np.arange(masks.size) // pixels * slots + owner
        order = np.lexsort((-sizes[:-1], group))
        rank = np.arange(count) - np.searchsorted(group[order], group[order])
        self.largest = np.full((frames * slots, 2), -1)
        self.largest[group[order][rank < 2], rank[rank < 2]] = order[rank < 2]
        self.largest = self.largest.reshape(frames, slots, 2)
        biggest, next_biggest = sizes[self.largest].transpose(2, 0, 1)
        least = max(2, 3 * least_share * pixels)
        self.visible = biggest >= least
        self.in_two = (next_biggest >= least) & (next_biggest >= 0.2 * biggest)
        self.in_two[:, 0] = False

    def apart(self) -> Tensor:
        return torch.tensor(self.in_two.sum(0) / (self.visible.sum(0) + 2)).float()

    def adjoining(self) -> Tensor:
        """[i, j]: of the frames that show slot j, the share in which it adjoins slot i."""
        together = (self.touching & self.visible[:, None]).sum(0)
        return torch.tensor(together / (self.visible.sum(0) + 1)).float()

    def homes(self, slot: int) -> Tensor:
        """Moments of the slot's two pieces, told apart along the line that usually joins them."""
        places = torch.from_numpy(self.places)
        pairs = torch.stack([
            torch.stack([keys(places[self.piece == piece]).mean(0) for piece in pair])
            for pair in self.largest[self.in_two[:, slot], slot]
        ])  # fmt: skip
        gaps = mean_of(pairs[:, 0]) - mean_of(pairs[:, 1])
        line = torch.linalg.eigh(gaps.T @ gaps).eigenvectors[:, -1]
        return torch.where((gaps @ line > 0)[:, None, None], pairs, pairs.flip(1)).mean(0)
