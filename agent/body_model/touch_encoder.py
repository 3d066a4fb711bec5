"""UEMA's touch encoder: a network for each site, attention across sites, and a pooling query."""

import torch
from torch import Tensor, nn

from uema.agent.body_model.sense_encoder import SenseEncoder, Senses
from uema.agent.common.layers import HEADS, SelfAttention, layers, normalised, only, soft_clip
from uema.agent.common.readings import BodyPlan
from uema.agent.common.tracing import is_tracing

#: Most skin is untouched, so attention runs over this many of the most pressed sites. With
#: "nothing" they fill two vectors of a processor.
ATTENDED_SITES = 31
_WORTH_SORTING = 64
#: Weights in the gist: of a part being touched, of any force, and of one where the body rests.
_PART, _FORCE, _SUPPORT = 3.0, 0.3, 6.0
#: The onset of a touch cannot be foreseen, so it is kept in a small but clear part of the token.
_PART_GAIN = 8.0


class _AcrossSites(nn.Module):
    def __init__(self, sites: int, width: int) -> None:
        super().__init__()
        inner = HEADS * max(width // (2 * HEADS), 1)
        self.each_site = layers(3, inner, inner)
        self.identifiers = nn.Parameter(torch.randn(sites, inner))
        #: Always attended beside the touched sites, so that how many there are can be told.
        self.nothing = nn.Parameter(torch.randn(1, 1, inner))
        self.across = SelfAttention(inner, heads=2)
        self.widen = nn.Sequential(nn.Linear(inner, width), nn.GELU())
        self.pooling_query = nn.Parameter(torch.randn(width, HEADS) / width**0.5)
        self.pool, self.out = nn.Linear(HEADS * width, width), layers(width, 2 * width, width)

    def forward(self, forces: Tensor) -> Tensor:
        """On a CPU, ticks with few touched sites go through apart, and are spared the padding."""
        counts = (forces[..., 0] > 0).sum(1).clamp(max=ATTENDED_SITES)
        if not forces.is_cpu or is_tracing():
            pooled = self._pooled(forces, min(ATTENDED_SITES, forces.shape[1]))
        elif len(forces) < _WORTH_SORTING:
            pooled = self._pooled(forces, int(counts.max()))
        else:
            counts, order = counts.sort(stable=True)
            halves = zip(forces[order].chunk(2), counts.chunk(2), strict=True)
            pooled = torch.cat([self._pooled(f, int(c[-1])) for f, c in halves])[order.argsort()]
        pooled = self.pool(pooled)
        token: Tensor = pooled + self.out(pooled)
        return token

    def _pooled(self, forces: Tensor, count: int) -> Tensor:
        pressed, sites = forces[..., 0].topk(count, 1)
        rows = self.each_site(forces.take_along_dim(sites[..., None], 1))
        rows = rows + nn.functional.embedding(sites, self.identifiers)
        rows = torch.cat([self.nothing.expand(len(forces), -1, -1), rows], 1)
        touched = only(nn.functional.pad(pressed > 0, (1, 0), value=True))[:, None]
        rows = self.widen(rows + self.across(normalised(rows), touched[:, None]))
        weights = ((rows @ self.pooling_query).mT + touched).softmax(-1)
        return torch.matmul(weights, rows).flatten(1)


class TouchEncoder(SenseEncoder):
    """From (batch, skin site, 3) pressure and shear, as log(1 + force / TOUCH_UNIT), to a token."""

    guarded = 1.3
    on_part: Tensor

    def __init__(self, plan: BodyPlan, width: int) -> None:
        sites, parts = len(plan.skin_limb), len(plan.parts)
        network = _AcrossSites(sites, width)
        super().__init__(("touch",), (1, sites + parts), network, width, 3 * sites + parts)
        self.gains[-parts:] = _PART_GAIN
        on_part = torch.tensor(plan.patch_part[plan.skin_patch])[:, None] == torch.arange(parts)
        self.register_buffer("on_part", on_part.float(), persistent=False)
        self._sites = sites

    def table(self, senses: Senses) -> Tensor:
        """Whether each site, and each part, is touched."""
        pressure = 3 * senses["touch"][..., 0]
        return soft_clip(1, torch.cat([pressure, pressure @ self.on_part], 1))[:, None]

    def features(self, senses: Senses) -> Tensor:
        """Zero means untouched, so these readings are not standardised."""
        return senses["touch"] / 2

    def gist(self, features: Tensor) -> Tensor:
        """Which parts are touched, however seldom; and the forces, most of all where the body
        rests, since their slight shifts tell how it bears on its support."""
        sites = self._sites
        touched = (self.table({"touch": 2 * features}) - self.mean) * (self.variance + 0.01).rsqrt()
        forces = features * (_FORCE + _SUPPORT * self.mean[0, :sites, None])
        return torch.cat([forces.flatten(1), _PART * touched[:, 0, sites:]], 1)
