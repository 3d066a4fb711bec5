"""A head for each sense: from its final token and the command, to how its token will change."""

import torch
from torch import Tensor, nn

from uema.agent.networks import layers

#: Commands are mostly far below their limit of 1.
_COMMAND_SCALE = 4.0
_LEANING = 0.8


def trends_of(tokens: Tensor) -> Tensor:
    """(batch, tick, sense, 2, width): each token's last change, and its distance from its mean
    so far in the window."""
    so_far = tokens.cumsum(1) / torch.arange(1, tokens.shape[1] + 1)[:, None, None]
    return torch.stack([tokens.diff(dim=1, prepend=tokens[:, :1]), tokens - so_far], -2).detach()


class PredictionHeads(nn.Module):
    #: (sense,): the root of the error of copying the last token.
    usual_change: Tensor

    def __init__(self, senses: int, motors: int, width: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            layers(width + motors, 2 * width, 2 * width, width + 2) for _ in range(senses)
        )
        self.register_buffer("usual_change", torch.full((senses,), 0.3))

    def forward(self, final: Tensor, trends: Tensor, motor: Tensor) -> Tensor:
        """(..., sense, width) changes, when the (..., motor) command is executed.

        A head gives a change, and how far each of the token's trends will go on or turn back.
        """
        command = 2 * torch.tanh(_COMMAND_SCALE / 2 * motor)
        each = zip(self.heads, final.unbind(-2), strict=True)
        outputs = torch.stack([head(torch.cat([token, command], -1)) for head, token in each], -2)
        carried_on = (outputs[..., -2:, None] * trends).sum(-2)
        return outputs[..., :-2] * self.usual_change[:, None] + carried_on

    def loss(self, final: Tensor, trends: Tensor, motor: Tensor, change: Tensor) -> Tensor:
        """Squared error in units of copying's, so that no sense gains by changing less.

        The unit leans toward each (batch, tick, sense, width) window's own, or the wildest
        movements would be all that is learned.
        """
        errors: Tensor = (self(final, trends, motor) - change).square().mean((1, 3))
        unit = self.usual_change.square().lerp(change.detach().square().mean((1, 3)), _LEANING)
        return (errors / unit).sum(1).mean()

    def accustom(self, change: Tensor) -> None:
        size = change.square().mean(-1).flatten(0, -2).mean(0).sqrt()
        self.usual_change = self.usual_change.lerp(size.clamp(min=0.02), 0.2)
