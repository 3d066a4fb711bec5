"""UEMA's touch encoder: a network for each site, attention across sites, and a pooling query."""

import torch
from torch import Tensor, nn

from uema.agent.networks import HEADS, Attention, layers, normalised
from uema.agent.perception.sense_encoder import SenseEncoder, Senses
from uema.agent.readings import BodyPlan

#: Most skin is untouched, so attention runs over this many of the most pressed sites.
ATTENDED_SITES = 32
#: Weights in the gist: of a part being touched, of any force, and of one where the body rests.
_PART, _FORCE, _SUPPORT = 3.0, 0.3, 4.0
#: The onset of a touch cannot be foreseen, so it is kept in a small but clear part of the token.
_PART_GAIN = 4.0


class _AcrossSites(nn.Module):
    def __init__(self, sites: int, width: int) -> None:
        super().__init__()
        inner = HEADS * max(width // (2 * HEADS), 1)
        self.each_site = layers(3, inner, inner)
        self.identifiers = nn.Parameter(torch.randn(sites, inner))
        #: Always attended beside the touched sites, so that how many there are can be told.
        self.nothing = nn.Parameter(torch.randn(1, 1, inner))
        self.across = Attention(inner)
        self.widen = nn.Sequential(nn.Linear(inner, width), nn.GELU())
        self.pooling_query = nn.Parameter(torch.randn(1, 1, width))
        self.pool, self.out = Attention(width), layers(width, 2 * width, width)

    def forward(self, forces: Tensor) -> Tensor:
        batch, pressure = len(forces), forces[..., 0]
        count = min(int((pressure > 0).sum(1).max()), ATTENDED_SITES)
        pressed, sites = pressure.topk(count, 1)
        rows = self.each_site(forces[torch.arange(batch)[:, None], sites]) + self.identifiers[sites]
        rows = torch.cat([self.nothing.expand(batch, -1, -1), rows], 1)
        touched = nn.functional.pad(pressed > 0, (1, 0), value=True)[:, None, None]
        alike = normalised(rows)
        rows = self.widen(rows + self.across(alike, alike, touched))
        pooled = self.pool(self.pooling_query.expand(batch, -1, -1), rows, touched)[:, 0]
        token: Tensor = pooled + self.out(pooled)
        return token


class TouchEncoder(SenseEncoder):
    def __init__(self, plan: BodyPlan, width: int) -> None:
        sites, parts = len(plan.skin_limb), len(plan.parts)
        network = _AcrossSites(sites, width)
        super().__init__(("touch",), (1, sites + parts), network, width, 3 * sites + parts)
        self.gains[-parts:] = _PART_GAIN
        on_part = torch.tensor(plan.patch_part[plan.skin_patch])[:, None] == torch.arange(parts)
        self._regions, self._sites = torch.cat([torch.eye(sites), on_part], 1), sites

    def table(self, senses: Senses) -> Tensor:
        """Whether each site, and each part, is touched."""
        return torch.tanh(3 * senses["touch"][..., 0] @ self._regions)[:, None]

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
