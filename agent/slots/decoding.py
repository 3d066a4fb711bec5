"""Slots as a picture. It needs only their common features, so it serves every encoder."""

import torch
from torch import Tensor

from uema.agent.common.slot_layout import GEOMETRY, HUE


def decode(seen: Tensor, side: int) -> Tensor:
    """A (..., side, side, 3) picture in [0, 1] of (..., slot, feature) slots, nearest in front."""
    steps = (torch.arange(side) + 0.5) * 2 / side - 1
    x, y, depth, size, width, height, slant = seen[..., GEOMETRY, None, None].unbind(-3)
    width, height = width.clamp(min=0.02), height.clamp(min=0.02)
    across, up = (steps - x) / width, (-steps[:, None] - y) / height
    lean = (slant * (width + height) / (width * height)).clamp(-0.95, 0.95)
    distance = (across**2 - 2 * lean * across * up + up**2) / (1 - lean**2)
    # The ellipse whose area is the slot's share of the view. The largest slot fills the rest.
    area = 4 * size.clamp(min=0) ** 2
    inside = distance * torch.pi * width * height * (1 - lean**2).sqrt() < area
    order = torch.where(inside, depth, 100 - size)
    red_green, yellow_blue, brightness = (5 * seen[..., HUE]).unbind(-1)
    logs = [red_green / 2 + yellow_blue / 3, yellow_blue / 3 - red_green / 2, -2 * yellow_blue / 3]
    colours = ((torch.stack(logs, -1) + brightness[..., None]).exp() / 2).clamp(0, 1)
    winners = order.min(-3).indices.flatten(-2)[..., None]
    return torch.unflatten(colours.take_along_dim(winners, -2), -2, (side, side))
