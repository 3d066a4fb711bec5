"""Which seen things move with the limbs: an arm, a held tool, a toy on a cord.

A slot's shift is expected from the shifts of the limbs' parts, once the gaze's effect is taken out.
Ticks are scored before they are learned: with so many causes, any shift fits those learned from.
"""

import torch
from torch import Tensor, nn

from uema.agent.common.readings import BodyPlan
from uema.agent.common.running_moments import RunningMoments, regression
from uema.agent.common.slot_layout import SIZE

#: Ticks before anything is expected, and for which it is remembered, since a cord can be untied.
_LEAST_TICKS, _MEMORY = 500, 2400
#: A greater shift in one tick is a jump of the mask.
_GREATEST_SHIFT = 0.1
#: The turn of the trunk's parts in one tick, in radians, that halves that tick's weight.
_STEADY = 0.02
#: Brings metres to about the size of radians.
_PER_METRE = 10


class SeenMembership(nn.Module):
    """membership[slot] = corr(shift expected from the limbs, shift found), from 0 to 1."""

    def __init__(self, plan: BodyPlan, slots: int) -> None:
        super().__init__()
        self.is_gaze = torch.tensor(plan.gaze_motors)
        #: A body without limbs is all one limb.
        self.on_limb = torch.tensor((plan.part_limb > 0) | ~plan.part_limb.any())
        widths = [int(self.is_gaze.sum() + 9 * (~self.on_limb).sum()), 3 * int(self.on_limb.sum())]
        columns = torch.arange(sum(widths) + 2 * slots)
        self._gaze, self._limbs, self._shifts = columns.split([*widths, 2 * slots])
        self.flows = RunningMoments(len(columns), memory=_MEMORY)
        self.agreement = RunningMoments(slots, 2, memory=_MEMORY)

    def update(self, speeds: Tensor, parts: Tensor, slots: Tensor, pairs: Tensor) -> Tensor:
        """Gives each slot's membership. `speeds` are the motors', as commanded."""
        flows = self._flows(speeds, parts, slots)[pairs]
        if self.flows.count >= _LEAST_TICKS:
            self.agreement.update(self._expected_and_found(flows, _in_view(slots)[pairs]))
        self.flows.update(flows)
        is_judged = self.agreement.count >= _LEAST_TICKS
        return _correlation(self.agreement.covariance) * is_judged

    def tried(self, speeds: Tensor, parts: Tensor, slots: Tensor, delay: int) -> Tensor:
        """Each slot's membership on these ticks alone, with the limbs `delay` ticks late."""
        flows = self._flows(speeds, parts, slots)
        flows[:, self._limbs] = flows[:, self._limbs].roll(delay, 0)
        both = self._expected_and_found(flows, _in_view(slots))
        return _correlation(torch.stack([each.T.cov() for each in both]))

    def _flows(self, speeds: Tensor, parts: Tensor, slots: Tensor) -> Tensor:
        """(tick - 1, gaze + limbs + shifts). The gaze's effect is least known while it sweeps."""
        shifts = slots[..., :2].diff(dim=0).clamp(-_GREATEST_SHIFT, _GREATEST_SHIFT)
        trunk, limbs = (parts[:, which].diff(dim=0) for which in (~self.on_limb, self.on_limb))
        kinds = (trunk, _PER_METRE * limbs[..., :3], shifts * _in_view(slots)[..., None])
        flows = torch.cat([speeds[:, self.is_gaze], *(kind.flatten(1) for kind in kinds)], 1)
        sweep: Tensor = trunk[..., 3:].flatten(1).norm(dim=1, keepdim=True)
        return flows / (1 + sweep / _STEADY)

    def _expected_and_found(self, flows: Tensor, in_view: Tensor) -> Tensor:
        """(slot, tick and axis, 2) shifts that are not the gaze's. An unseen slot has neither."""
        learned, gaze, limbs = self.flows.covariance, self._gaze, self._limbs
        by_gaze = regression(learned[gaze][:, gaze], learned[gaze])
        own = flows - flows[:, gaze] @ by_gaze
        rest = (learned - learned[:, gaze] @ by_gaze)[limbs]
        expected = own[:, limbs] @ regression(rest[:, limbs], rest[:, self._shifts])
        both = torch.stack([expected, own[:, self._shifts]], -1).unflatten(1, (-1, 2))
        return torch.where(in_view[..., None, None], both, 0).transpose(0, 1).flatten(1, 2)


def _in_view(slots: Tensor) -> Tensor:
    return (slots[1:, :, SIZE] > 0) & (slots[:-1, :, SIZE] > 0)


def _correlation(covariance: Tensor) -> Tensor:
    spreads = covariance[:, 0, 0] * covariance[:, 1, 1]
    return (covariance[:, 0, 1] * spreads.clamp(min=1e-20).rsqrt()).clamp(0, 1)
