"""UEMA's body schema: what belongs to the body is what moves as much as it is told to.

Membership is the correlation between the size of a thing's movement and the size that running
statistics expect. A felt part's is expected from the sizes of the commands. A seen object's is
expected from those of the limbs' commands and movements, once the gaze's effect is taken out.
"""

import torch
from torch import Tensor, nn

from uema.agent.perception.running_moments import RunningMoments
from uema.agent.perception.slot_attention import SIZE
from uema.agent.readings import BodyPlan

#: Ticks of statistics before which every part counts as the body's, and no object does.
LEAST_TICKS = 500
#: Membership from which a thing begins to count toward the extent of the self, and counts fully.
DOUBTFUL, SURE = 0.3, 0.55
#: Metres of a part's shift that are as much as a radian of its turn.
_LEVER = 0.1


class BodySchema(nn.Module):
    #: The membership of each part, and of each slot.
    parts: Tensor
    objects: Tensor

    def __init__(self, plan: BodyPlan, slots: int) -> None:
        super().__init__()
        self.is_gaze, self.on_limb = (
            torch.tensor(plan.gaze_motors),
            torch.tensor(plan.part_limb > 0),
        )
        motors, parts = len(plan.motors), len(plan.parts)
        self.gaze_flow = RunningMoments(int(self.is_gaze.sum()) + 2 * slots)
        self.sizes = RunningMoments(motors + parts + slots)
        # Where each kind lies among the sizes.
        commands, self._felt, self._seen = torch.arange(motors + parts + slots).split(
            [motors, parts, slots]
        )
        self._commands, self._gaze = (
            commands,
            torch.cat([commands[self.is_gaze], self._felt[~self.on_limb]]),
        )
        self._limbs = torch.cat([commands[~self.is_gaze], self._felt[self.on_limb]])
        self.register_buffer("parts", torch.ones(parts))
        self.register_buffer("objects", torch.zeros(slots))

    def update(self, efference: Tensor, parts: Tensor, slots: Tensor, pairs: Tensor) -> None:
        """Take in ticks in a row. `pairs` says which of them lead unbroken to the next."""
        if pairs.sum() < 2:
            return
        self.gaze_flow.update(torch.cat(self._flow(efference, slots), 1)[pairs])
        self.sizes.update(self.movement_sizes(efference, parts, slots)[pairs])
        if self.sizes.count >= LEAST_TICKS:
            self.parts, self.objects = self.membership(self.sizes.covariance)

    def movement_sizes(self, efference: Tensor, parts: Tensor, slots: Tensor) -> Tensor:
        """(tick - 1, motor + part + slot), as square roots, so that no jolt outweighs the rest."""
        gaze, flow = self._flow(efference, slots)
        moments, count = self.gaze_flow.covariance, gaze.shape[1]
        own = flow - gaze @ _regression(moments[:count, :count], moments[:count, count:])
        seen = own.unflatten(1, (-1, 2)).norm(dim=-1) * _in_view(slots)
        felt = (parts.diff(dim=0) / torch.tensor([_LEVER] * 3 + [1.0] * 6)).norm(dim=-1)
        return torch.cat([_speed(efference).abs(), felt, seen], 1).sqrt()

    def membership(self, covariance: Tensor) -> tuple[Tensor, Tensor]:
        """Of parts and of slots: how well what was learned holds in sizes of this covariance."""
        parts = self._agreement(covariance, self._felt, self._commands, self._commands[:0])
        # The first part is what the others' poses are felt against.
        parts[0] = 1.0
        return parts, self._agreement(covariance, self._seen, self._limbs, self._gaze)

    def extent(self, is_self: Tensor, disowned: float = 0.0) -> float:
        """The share of the limbs' parts that answer. An object that does may make up for one.

        The trunk is left out: it is shaken by the limbs more than it is moved by its own motors.
        """
        parts = self.parts[self.on_limb] if self.on_limb.any() else self.parts
        members = torch.cat([parts * (1 - disowned), self.objects[~is_self]])
        counted = ((members - DOUBTFUL) / (SURE - DOUBTFUL)).clamp(0, 1)
        return min(float(counted.sum()) / len(parts), 1.0)

    def _flow(self, efference: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
        shift = slots[..., :2].diff(dim=0) * _in_view(slots)[..., None]
        return _speed(efference)[:, self.is_gaze], shift.flatten(1)

    def _agreement(self, covariance: Tensor, of: Tensor, causes: Tensor, given: Tensor) -> Tensor:
        learned, found = _without(self.sizes.covariance, given), _without(covariance, given)
        weights = _regression(learned[causes][:, causes], learned[causes][:, of])
        shared = (weights * found[causes][:, of]).sum(0)
        expected = (weights * (found[causes][:, causes] @ weights)).sum(0)
        return (shared * (expected * found[of, of]).clamp(min=1e-14).rsqrt()).clamp(0, 1)


def _speed(efference: Tensor) -> Tensor:
    """How far each motor was told to move on each tick but the last."""
    return efference.chunk(3, 1)[0].diff(dim=0)


def _in_view(slots: Tensor) -> Tensor:
    return (slots[1:, :, SIZE] > 0) & (slots[:-1, :, SIZE] > 0)


def _regression(among: Tensor, between: Tensor) -> Tensor:
    ridge = torch.diag(0.02 * among.diagonal() + 1e-6)
    weights: Tensor = torch.linalg.solve(among + ridge, between)
    return weights


def _without(covariance: Tensor, given: Tensor) -> Tensor:
    return covariance - covariance[:, given] @ _regression(
        covariance[given][:, given], covariance[given]
    )
