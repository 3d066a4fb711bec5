"""How slots learn which objects there are, from replayed clips and nothing else.

Palettes and homes follow stepwise EM on the likelihood of the pixels, at a rate that precision
scales slot by slot. Three moves change what the slots stand for. An idle slot is recruited where
the most is unexplained. A slot whose pixels keep lying apart is split, and two slots that never
come apart are merged: an object is what holds together.
"""

import numpy as np
import torch
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn

from uema.agent.common.readings import Array
from uema.agent.slots.colour_mixture import COLOUR_SPREAD, PALETTE, ColourMixtureEncoder, Glance
from uema.agent.slots.pixel_tokens import PixelTokens, keys, mean_of

SLOWEST_RATE = 0.03
#: Shares of the view: the least that is worth a slot, and what a faded slot has left.
WORTH_A_SLOT, FADED = 0.0012, 0.0002
#: Neighbouring pixels belong together if their depths differ by less than this.
DEPTH_EDGE = 0.15
#: Shares of frames in which a slot must lie in pieces to split, or two must adjoin to merge.
SPLIT_AT, MERGE_AT = 0.4, 0.85
#: Lessons of evidence that either move needs.
PATIENCE = 4


class SlotLearning(nn.Module):
    age: Tensor
    apart: Tensor
    adjoining: Tensor

    def __init__(self, slots: int) -> None:
        super().__init__()
        self.register_buffer("age", torch.zeros(slots))
        self.register_buffer("apart", torch.zeros(slots))
        self.register_buffer("adjoining", torch.zeros(slots, slots))

    def update(
        self,
        slots: ColourMixtureEncoder,
        tokens: PixelTokens,
        glance: Glance,
        precision: Tensor,
        random: np.random.Generator,
    ) -> list[int]:
        """Learn from a batch of frames. Returns the slots that now stand for something else."""
        self.age += slots.active
        rate = (precision * (1 / (self.age + 1)).clamp(min=SLOWEST_RATE)).clamp(max=0.5)
        _follow_pixels(slots, tokens, glance, rate)
        pieces = _Pieces(glance.mask.numpy(), tokens.place.numpy(), len(self.age))
        evidence = (1 / self.age.clamp(min=1)).clamp(min=0.1)
        self.apart.lerp_(pieces.apart(), evidence)
        self.adjoining.lerp_(pieces.adjoining(), torch.maximum(evidence, evidence[:, None]))
        changed = (
            self._recruit(slots, tokens, glance, random)
            or self._merge(slots)
            or self._split(slots, pieces)
        )
        self.age[changed] = self.apart[changed] = 0
        self.adjoining[changed] = self.adjoining[:, changed] = 0
        slots.prepare()
        return changed

    def _recruit(
        self,
        slots: ColourMixtureEncoder,
        tokens: PixelTokens,
        glance: Glance,
        random: np.random.Generator,
    ) -> list[int]:
        new = glance.unexplained > 0.5
        colour, place = glance.colour[new], tokens.place[new]
        recruited = []
        for slot in _idle(slots):
            if len(colour) < WORTH_A_SLOT * new.numel():
                break
            scaled = colour / torch.tensor(COLOUR_SPREAD)
            sample = scaled[random.integers(len(scaled), size=256)]
            commonest = sample[(torch.cdist(sample, sample) < 2).sum(1).argmax()]
            distance = (scaled - commonest).norm(dim=1)
            alike = distance < 3
            if alike.sum() < WORTH_A_SLOT * new.numel():
                break
            slots.palette[slot] = keys(colour[alike]).mean(0)
            slots.palette_share[slot] = torch.eye(PALETTE)[0]
            slots.home[slot] = keys(place[alike]).mean(0)
            slots.usual_share[slot] = alike.sum() / new.numel()
            colour, place = colour[distance > 4.5], place[distance > 4.5]
            recruited.append(slot)
        return recruited

    def _merge(self, slots: ColourMixtureEncoder) -> list[int]:
        share, tried = slots.usual_share, self.age >= PATIENCE
        # A toy always adjoins the table that it lies on, so far larger things are left alone.
        comparable = (share[:, None] >= share) & (share[:, None] < (8 * share).clamp(max=0.25))
        evidence = self.adjoining * (comparable & tried & tried[:, None])
        if evidence.max() < MERGE_AT:
            return []
        kept, freed = divmod(int(evidence.argmax()), len(share))
        weights = share[[kept, freed]] / share[[kept, freed]].sum()
        entries = (weights[:, None] * slots.palette_share[[kept, freed]]).flatten().topk(PALETTE)
        slots.palette[kept] = slots.palette[[kept, freed]].flatten(0, 1)[entries.indices]
        slots.palette_share[kept] = entries.values / entries.values.sum()
        slots.home[kept] = weights @ slots.home[[kept, freed]]
        share[kept] += share[freed]
        share[freed] = 0
        return [kept, freed]

    def _split(self, slots: ColourMixtureEncoder, pieces: "_Pieces") -> list[int]:
        evidence = self.apart * (self.age >= PATIENCE) * (slots.usual_share < 0.4)
        slot, idle = int(evidence.argmax()), _idle(slots)
        # The last idle slot is kept for something new.
        if evidence[slot] < SPLIT_AT or len(idle) < 2 or not pieces.in_two[:, slot].any():
            return []
        pair = [slot, idle[0]]
        slots.home[pair] = pieces.homes(slot)
        slots.palette[pair] = slots.palette[slot].clone()
        slots.palette_share[pair] = slots.palette_share[slot].clone()
        slots.usual_share[pair] = slots.usual_share[slot] / 2
        return pair


def _idle(slots: ColourMixtureEncoder) -> list[int]:
    """Slots never used come first, then those whose object has long been gone."""
    order = slots.usual_share.argsort(stable=True).tolist()
    return [slot for slot in order if slot and slots.usual_share[slot] < FADED]


def _follow_pixels(
    slots: ColourMixtureEncoder, tokens: PixelTokens, glance: Glance, rate: Tensor
) -> None:
    colour_keys = keys(glance.colour)
    fit = slots.colour_fit(colour_keys)
    fit *= (glance.attention / fit.sum(2))[:, :, None]
    pixels = glance.unexplained.numel()
    colours = (fit.flatten(1, 2) @ colour_keys).sum(0).view_as(slots.palette) / pixels
    places = (glance.attention @ keys(tokens.place)).sum(0) / pixels

    # Sums are mixed before they are normalised, so an unseen object keeps its look and its home.
    share = slots.usual_share[:, None]
    known = (share * slots.palette_share)[..., None] * slots.palette
    colours = known.lerp(colours, rate[:, None, None])
    places = (share * slots.home).lerp(places, rate[:, None])
    active, used = slots.active, slots.active[:, None] & (colours[..., 0] > 1e-9)
    slots.palette[used] = (colours / colours[..., :1])[used]
    weights = colours[..., 0] * used + 1e-20
    slots.palette_share[active] = (weights / weights.sum(1, keepdim=True))[active]
    slots.home[active] = (places / places[:, :1])[active]
    slots.usual_share[active] = places[active, 0].clamp(min=FADED / 10)


class _Pieces:
    """The connected pieces of each slot's mask, in (frame, pixel) masks."""

    def __init__(self, masks: Array, places: Array, slots: int) -> None:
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
        least = max(2, 3 * WORTH_A_SLOT * pixels)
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
