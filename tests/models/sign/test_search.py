from itertools import product

import pytest
import torch

from helpers.toy_signs import DIM, random_network
from unwritten_models.sign.networks import search
from unwritten_models.sign.networks.base import END, START
from unwritten_models.sign.settings import SearchSettings

DECODERS = ["joint", "rnn", "rnn-luong", "rnn-bahdanau"]


@torch.no_grad()
def beam_search(network, features, lengths, settings, cached=True):
    state = network.encode(features, lengths)
    return [best for best, *_ in search.beam_search(network, state, lengths, settings, cached)]


def problem(encoder, n_pieces):
    """Sharper than at random, so that the best sentence depends on the source."""
    network, n_scales = random_network(encoder, n_pieces)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter *= 3 if parameter.ndim > 1 else 1
    return network, torch.randn(6, n_scales, 7, DIM), torch.tensor([7, 2, 5, 1, 7, 3])


@pytest.mark.parametrize("beam", [1, 3, 10])
@pytest.mark.parametrize("encoder", DECODERS)
def test_cached_search_equals_uncached_and_a_search_of_each_source_alone(encoder, beam):
    network, features, lengths = problem(encoder, 9)
    settings = SearchSettings(beam, length_margin=3)
    found = beam_search(network, features, lengths, settings)
    assert found == beam_search(network, features, lengths, settings, cached=False)
    for k, length in enumerate(lengths):
        assert [found[k]] == beam_search(
            network, features[k, None, :, :length], length[None], settings
        )
        assert len(found[k]) <= 1.2 * length + 3
    assert len({*map(tuple, found)}) > 1


@pytest.mark.parametrize("penalty", [0, 1, 2])
@pytest.mark.parametrize("encoder", DECODERS)
@torch.no_grad()
def test_a_wide_beam_equals_exhaustive_search(encoder, penalty):
    network, features, lengths = problem(encoder, 2)
    state = network.encode(features, lengths)

    def scores(sentence):
        tokens = torch.tensor([[START, *sentence, END]]).repeat(len(lengths), 1)
        log_p = network.output(network.decode(tokens[:, :-1], state)).log_softmax(-1)
        return log_p.gather(2, tokens[:, 1:, None]).sum(dim=(1, 2)) / (len(sentence) + 1) ** penalty

    sentences = [list(s) for n in range(5) for s in product((3, 4), repeat=n)]
    best = torch.stack([scores(sentence) for sentence in sentences]).argmax(dim=0)
    settings = SearchSettings(64, penalty, length_ratio=0, length_margin=4)
    assert beam_search(network, features, lengths, settings) == [sentences[k] for k in best]
