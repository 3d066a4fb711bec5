"""A newborn specialist gets the weights of its parent that bear on its own senses and motors."""

import numpy as np
import torch
from torch import Tensor, nn

from uema.agent.body_model.horizon_head import KNOTS, HorizonHead, PlanningState
from uema.agent.body_model.sense_encoders import SenseEncoders
from uema.agent.common.readings import Array
from uema.specialists.specialist import Specialist


def inherit(
    child: Specialist,
    horizon_head: HorizonHead,
    encoders: SenseEncoders,
    rows: dict[str, Array] | None,
    usual: PlanningState,
) -> None:
    """`rows` are the receptors that the parent gets, or None for all. What the child cannot sense
    is taken to be as it is on average in `usual`, which are moments of the parent's."""

    def among(column: str) -> Tensor:
        own = child.selection.rows[column]
        return torch.from_numpy(own if rows is None else np.searchsorted(rows[column], own))

    def spread(chosen: Tensor, blocks: int, size: int) -> Tensor:
        return (torch.arange(blocks)[:, None] * size + chosen).flatten()

    motors, joints, parts = among("pose"), among("proprioception"), among("parts")
    width, all_joints = usual.context.shape[1], usual.angles.shape[1]
    planned = spread(motors, len(KNOTS) + 1, usual.target.shape[1])
    context, angles = usual.context.mean(0), 2 * usual.angles.mean(0)
    no_plan, own = torch.zeros(horizon_head.direct.in_features), child.horizon_head

    own.read_tokens.weight.zero_()
    own.read_tokens.bias.copy_(context)
    _cut(own.direct, horizon_head.direct, joints, planned, no_plan)
    inputs = torch.cat([torch.arange(width), width + joints, width + all_joints + planned])
    _cut_layers(
        own.detour, horizon_head.detour, joints, inputs, torch.cat([context, angles, no_plan])
    )
    poses = (9 * parts[:, None] + torch.arange(9)).flatten()
    _cut_layers(own.body_map, horizon_head.body_map, poses, joints, angles)

    if "touch" in child.encoders.by_sense:
        touch = encoders.by_sense["touch"].network.state_dict()
        touch["identifiers"] = touch["identifiers"][among("touch")]
        child.encoders.by_sense["touch"].network.load_state_dict(touch)


def _cut_layers(
    own: nn.Sequential, whole: nn.Sequential, outputs: Tensor, inputs: Tensor, usual: Tensor
) -> None:
    first, middle, last = (layer for layer in whole if isinstance(layer, nn.Linear))
    own_first, own_middle, own_last = (layer for layer in own if isinstance(layer, nn.Linear))
    hidden = torch.arange(middle.in_features)
    _cut(own_first, first, hidden, inputs, usual)
    own_middle.load_state_dict(middle.state_dict())
    _cut(own_last, last, outputs, hidden, torch.zeros(len(hidden)))


def _cut(own: nn.Linear, whole: nn.Linear, outputs: Tensor, inputs: Tensor, usual: Tensor) -> None:
    own.weight.copy_(whole.weight[outputs][:, inputs])
    own.bias.copy_(whole(usual.index_fill(0, inputs, 0))[outputs])
