from typing import get_args

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers.toy_signs import DIM, STRIDE, WIDTHS, random_network
from unwritten_models.sign.networks import neighbourhoods
from unwritten_models.sign.networks.base import START
from unwritten_models.sign.settings import Architecture

ARCHITECTURES = get_args(Architecture)


def contains(wide, narrow):
    (j, width), (k, pivot_width), stride = wide[:2], narrow, wide[2]
    return set(range(k * stride, k * stride + pivot_width)) <= set(
        range(j * stride, j * stride + width)
    )


@given(
    st.integers(1, 12),
    st.sets(st.integers(1, 20), min_size=1, max_size=4).map(sorted),
    st.integers(1, 5),
)
def test_neighbourhoods_equal_a_brute_force_containment_check(n, widths, stride):
    wanted = [
        [contains((j, width, stride), (k, widths[0])) for width in widths for j in range(n)]
        for k in range(n)
    ]
    assert neighbourhoods.surrounding(n, widths, stride).tolist() == wanted
    assert neighbourhoods.extended(n, widths, stride).tolist() == [
        [True] * n + row[n:] for row in wanted
    ]


def test_the_papers_pivot_has_three_neighbours_of_width_12_and_five_of_width_16():
    _, twelve, sixteen = neighbourhoods.surrounding(10, WIDTHS, STRIDE)[6].view(3, 10)
    assert twelve.nonzero()[:, 0].tolist() == [4, 5, 6]
    assert sixteen.nonzero()[:, 0].tolist() == [2, 3, 4, 5, 6]


@torch.no_grad()
def test_joint_equals_torchs_own_layer_masked_over_all_three_scales():
    network, _ = random_network("joint")
    ours, n = network.encoder.layer, 9
    literal = torch.nn.TransformerEncoderLayer(32, 2, 48, 0, "gelu", batch_first=True)
    for kind in ("weight", "bias"):
        joined = torch.cat(
            [getattr(ours.attention.query, kind), getattr(ours.attention.key_value, kind)]
        )
        getattr(literal.self_attn, f"in_proj_{kind}").copy_(joined)
    literal.self_attn.out_proj.load_state_dict(ours.attention.output.state_dict())
    literal.linear1.load_state_dict(ours.feed_forward[0].state_dict())
    literal.linear2.load_state_dict(ours.feed_forward[2].state_dict())
    barred = torch.zeros(3 * n, 3 * n, dtype=torch.bool)
    for k in range(n):
        for j in range(n):
            barred[k, n + j], barred[k, 2 * n + j] = not k - 2 <= j <= k, not k - 4 <= j <= k
    segments = torch.randn(2, 3, n, 32)
    found = network.encoder(segments, torch.ones(2, n, dtype=torch.bool))
    torch.testing.assert_close(found, literal(segments.flatten(1, 2), barred)[:, :n])


@pytest.mark.parametrize("shared_positions", [True, False])
@pytest.mark.parametrize("encoder", ARCHITECTURES)
@torch.no_grad()
def test_padding_and_batch_company_never_change_an_output(encoder, shared_positions):
    network, n_scales = random_network(encoder, shared_positions=shared_positions)
    features, lengths = torch.randn(3, n_scales, 12, DIM), torch.tensor([1, 12, 5])
    tokens = torch.tensor([[START, 4, 7, 3]]).repeat(3, 1)
    together = network.decode(tokens, network.encode(features, lengths))
    for k, length in enumerate(lengths):
        alone = network.decode(
            tokens[:1, :3], network.encode(features[k, None, :, :length], length[None])
        )
        torch.testing.assert_close(together[k, :3], alone[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("encoder", [name for name in ARCHITECTURES if not name.startswith("rnn")])
def test_every_scale_reaches_the_output(encoder):
    network, n_scales = random_network(encoder)
    features = torch.randn(1, n_scales, 6, DIM, requires_grad=True)
    hidden = network.decode(torch.tensor([[START]]), network.encode(features, torch.tensor([6])))
    network.output(hidden)[0, 0, 3].backward()
    assert (features.grad.abs().sum(dim=(0, 2, 3)) > 1e-6).all()


@torch.no_grad()
def test_the_attention_that_is_plotted_stays_in_the_neighbourhood():
    network, _ = random_network("sequential")
    weights = network.inter_scale_attention(0.1 * torch.randn(1, 3, 7, DIM), torch.tensor([7]))[0]
    assert torch.equal(weights.flatten(1) > 0, neighbourhoods.surrounding(7, WIDTHS, STRIDE))
    torch.testing.assert_close(weights.sum(dim=(1, 2)), torch.ones(7))
