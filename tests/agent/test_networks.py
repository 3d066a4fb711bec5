"""The quicker forms of attention, tanh and distance give what the plain ones do."""

import pytest
import torch

from uema.agent.common.layers import Attention, SelfAttention, only, soft_clip
from uema.agent.slots.pixel_tokens import distance_query, keys


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("tokens", [5, 20])
@pytest.mark.parametrize("hiding", ["nothing", "the future", "some of each"])
def test_a_large_batch_attends_as_its_members_do_alone(tokens, hiding):
    batch, readable = torch.randn(16, tokens, 8), torch.rand(16, 1, 1, tokens) < 0.5
    readable[..., 0] = True
    bias = {
        "nothing": None,
        "the future": only(torch.ones(tokens, tokens, dtype=torch.bool).tril()),
        "some of each": only(readable),
    }[hiding]
    within, across = SelfAttention(8), Attention(8)

    def both(rows):
        own = bias[rows] if hiding == "some of each" else bias
        return within(batch[rows], own) + across(batch[rows].flip(1), batch[rows], own)

    alone = torch.cat([both(slice(row, row + 1)) for row in range(16)])
    torch.testing.assert_close(both(slice(None)), alone)


def test_values_are_held_within_their_bound_by_tanh():
    values = torch.tensor([-1e4, -3.0, 0.0, 0.01, 5.0, 1e4])
    torch.testing.assert_close(soft_clip(6, values), 6 * torch.tanh(values / 6))


def test_a_distance_query_scores_keys_by_squared_distance():
    points, places = torch.randn(2, 4, 3), torch.randn(2, 9, 3)
    torch.testing.assert_close(
        distance_query(points) @ keys(places).mT, torch.cdist(points, places) ** 2
    )
