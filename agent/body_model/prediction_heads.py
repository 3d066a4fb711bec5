"""A head for each sense: from its final token and the command, to how its token will change."""

import torch
from torch import Tensor, nn

from uema.agent.common.layers import BatchedMLP, soft_clip

#: Commands are mostly far below their limit of 1.
_COMMAND_SCALE = 4.0
_LEANING, _RECENT = 0.8, 0.3


def trends_of(tokens: Tensor) -> Tensor:
    """(batch, tick, sense, 2, width): each token's last change, and its distance from its mean
    so far in the window."""
    counts = torch.arange(1, tokens.shape[1] + 1, device=tokens.device)
    so_far = tokens.cumsum(1) / counts[:, None, None]
    return torch.stack([tokens.diff(dim=1, prepend=tokens[:, :1]), tokens - so_far], -2).detach()


class PredictionHeads(nn.Module):
    """token[t + 1] - token[t] = usual_change * (MLP(final + a, command) + b) + weights . trends.

    a and b are linear in the token's trends, the command and the command's change. Through the
    forward model alone, those would take several times as many updates to learn.
    """

    #: (sense,): the root of the error of copying the last token.
    usual_change: Tensor

    def __init__(self, senses: int, motors: int, width: int) -> None:
        super().__init__()
        self.heads = BatchedMLP(senses, width + motors, 2 * width, 2 * width, width + 2)
        self.direct = nn.Parameter(torch.zeros(senses, 2 * (width + motors), 2 * width))
        self.register_buffer("usual_change", torch.full((senses,), 0.3))

    def forward(self, final: Tensor, trends: Tensor, motor: Tensor, executed: Tensor) -> Tensor:
        """(..., sense, width) changes, when the (..., motor) command follows the one `executed`.

        A head gives a change, and how far each of the token's trends will go on or turn back.
        """
        commands = torch.cat([motor, 2 * (motor - executed)], -1)[..., None, :]
        commands = soft_clip(2, _COMMAND_SCALE * commands).expand(*final.shape[:-1], -1)
        usual = self.usual_change[:, None]
        given = torch.cat([soft_clip(1, trends.flatten(-2) * (_RECENT / usual)), commands], -1)
        before, after = torch.einsum("...si,sio->...so", given, self.direct).chunk(2, -1)
        outputs: Tensor = self.heads(torch.cat([final + before, commands.chunk(2, -1)[0]], -1))
        change, leanings = outputs.split([final.shape[-1], 2], -1)
        carried_on: Tensor = (leanings[..., None] * trends).sum(-2)
        return carried_on.addcmul(change + after, usual)

    def loss(self, predicted: Tensor, change: Tensor) -> Tensor:
        """Squared error in units of copying's, so that no sense gains by changing less.

        The unit leans toward each (batch, tick, sense, width) window's own, or the wildest
        movements would be all that is learned.
        """
        errors: Tensor = (predicted - change).square().mean((1, 3))
        unit = self.usual_change.square().lerp(change.detach().square().mean((1, 3)), _LEANING)
        return (errors / unit).sum(1).mean()

    def update_statistics(self, change: Tensor) -> None:
        size = change.square().mean(-1).flatten(0, -2).mean(0).sqrt()
        self.usual_change = self.usual_change.lerp(size.clamp(min=0.02), 0.2)
