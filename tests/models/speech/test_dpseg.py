from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest

from helpers.planted_words import as_symbols, f_score, sentences, shuffle_symbols
from unwritten_models.speech.inputs import Unsegmented
from unwritten_models.speech.segmenters.dpseg import Prior, Sampler, annealing, dpseg
from unwritten_models.speech.segmenters.substrings import index_text


def joint_probability(utterances, prior, alphabet_size):
    """The model written out plainly: a sum over which tokens open a table."""

    def spelling(word):
        if not word:
            return prior.utterance_end
        length = prior.word_end * (1 - prior.word_end) ** (len(word) - 1)
        return (1 - prior.utterance_end) * length / alphabet_size ** len(word)

    def rest(seen, tables):
        if len(seen) == len(bigrams):
            return 1.0
        context, word = bigram = bigrams[len(seen)]
        unigram = tables.count(word) + prior.unigram_concentration * spelling(word)
        unigram /= len(tables) + prior.unigram_concentration
        total = prior.bigram_concentration * unigram * rest([*seen, bigram], [*tables, word])
        if bigram in seen:
            total += seen.count(bigram) * rest([*seen, bigram], tables)
        return total / (sum(left == context for left, _ in seen) + prior.bigram_concentration)

    bigrams = [bigram for words in utterances for bigram in pairwise(["", *words, ""])]
    return rest([], [])


def segmentations(text):
    for flags in product([False, True], repeat=len(text) - 1):
        cuts = [k for k, flag in enumerate(flags, start=1) if flag]
        yield tuple(cuts), [text[a:b] for a, b in pairwise([0, *cuts, len(text)])]


# Low concentrations and repeats make every count matter, and those within one step too.
@pytest.mark.parametrize(
    ("texts", "prior"),
    [
        (["abab", "aab"], Prior(2, 1, 0.5, 0.3)),
        (["aaaaa", "a"], Prior(1, 3, 0.3, 0.5)),
        (["aba", "ab", "ba"], Prior()),
    ],
)
def test_frequencies_match_the_exact_posterior(texts, prior):
    exact = {
        tuple(cuts for cuts, _ in choice): joint_probability(
            [words for _, words in choice], prior, len(set("".join(texts)))
        )
        for choice in product(*map(segmentations, texts))
    }
    sampler = Sampler([Unsegmented((), tuple(text)) for text in texts], 0, prior)
    seen = Counter()
    for _ in range(40_000):
        sampler.sweep()
        seen[tuple(map(tuple, sampler.cuts()))] += 1
    posterior = np.array(list(exact.values())) / sum(exact.values())
    frequencies = np.array([seen[cuts] for cuts in exact]) / seen.total()
    assert np.abs(frequencies - posterior).sum() / 2 < 0.025


def test_planted_words_are_found_unless_symbols_are_shuffled(monkeypatch):
    monkeypatch.setattr("unwritten_models.speech.segmenters.dpseg.SWEEPS", 300)
    corpus, true = as_symbols(sentences(200))
    assert f_score(dpseg(corpus, 0), true) > 0.7
    assert f_score(dpseg(shuffle_symbols(corpus), 0), true) < 0.35


def test_annealing_rises_to_one_in_ten_equal_steps():
    assert annealing(20) == [step / 10 for step in range(1, 11) for _ in range(2)]


def test_strings_share_a_number_only_if_equal():
    text = "abaababbaab"
    words = index_text([Unsegmented((), tuple(text))], 4).words
    pairs = {(text[i : i + k + 1], words[i, k]) for k in range(4) for i in range(len(text) - k)}
    assert len(pairs) == len({string for string, _ in pairs}) == len({n for _, n in pairs})
