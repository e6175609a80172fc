"""Words with no counterpart of their own that go with a neighbour, as an article with its noun."""

import numpy as np

from unwritten_models.speech.text_links.grid import Floats, Side

TRUST = 0.65
"""Words also keep company for reasons that the other language does not share."""
_ROUNDS = 5
_PRIOR_NEIGHBOURS = 3.0
_PRIOR_HABITS = np.array([0.3, 0.3, 1.4])


def leanings(side: Side) -> Floats:
    """`(tokens, 2)`: the chances that each goes with the word before it, and with the word after.

    A word is called for by one neighbour, by the other, or by neither. Each type learns how often,
    from how well its neighbours predict it elsewhere in the corpus.
    """
    types = side.types
    n_tokens = np.bincount(types)[types]
    firsts = np.flatnonzero(side.sentences[:-1] == side.sentences[1:])
    seconds = firsts + 1
    keys = types[firsts] * len(side.words) + types[seconds]
    _, bigrams, n_bigrams = np.unique(keys, return_inverse=True, return_counts=True)
    n_elsewhere = n_bigrams[bigrams] - 1

    odds = np.zeros((len(side), 3))
    odds[:, 2] = 1
    for column, (word, neighbour) in enumerate([(seconds, firsts), (firsts, seconds)]):
        seen = n_elsewhere * len(side) / n_tokens[word] + _PRIOR_NEIGHBOURS
        odds[word, column] = seen / (n_tokens[neighbour] - 1 + _PRIOR_NEIGHBOURS)

    habits = _PRIOR_HABITS
    for _ in range(_ROUNDS):
        chances: Floats = habits * odds
        chances /= chances.sum(axis=1, keepdims=True)
        by_type = np.stack([np.bincount(types, column) for column in chances.T], axis=1)
        habits = by_type[types] - chances + _PRIOR_HABITS
    return chances[:, :2]


def with_neighbours(chances: Floats, leaning: Floats) -> Floats:
    """As far as a row of `chances` is unlinked, it takes the links of the rows that it leans on."""
    unlinked = np.maximum(1 - chances.sum(axis=1, keepdims=True), 0)
    borrowed = np.zeros_like(chances)
    borrowed[1:] += leaning[1:, :1] * chances[:-1]
    borrowed[:-1] += leaning[:-1, 1:] * chances[1:]
    joined: Floats = chances + TRUST * unlinked * borrowed
    return joined
