"""Names and loans: words that are spelt alike in both languages, but for their affixes."""

from collections.abc import Sequence

import numba
import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from unwritten_models.speech.text_links.grid import Floats, Indexes

LOAN_CHANCE = 0.03
ODDS_PER_LETTER = 6.0
_MISMATCH = 0.7
_MAX_LETTERS = 30
_SURE_LETTERS = 7

Spellings = tuple[NDArray[np.uint8], Indexes]


def likeness(left: Sequence[str], right: Sequence[str], pairs: tuple[Indexes, Indexes]) -> Floats:
    """For each pair of indexes, how much likelier than chance their spelling makes a link."""
    ours, theirs = _spellings(left), _spellings(right)
    shared = _shared_letters(ours, theirs, *pairs)
    n_left, n_right = ours[1][pairs[0]], theirs[1][pairs[1]]
    # Long words have more places at which to match by chance.
    n_places = (n_left - shared + 1) * (n_right - shared + 1)
    odds: Floats = (ODDS_PER_LETTER ** np.minimum(shared, _SURE_LETTERS) - 1) / n_places
    return LOAN_CHANCE * odds


def _spellings(words: Sequence[str]) -> Spellings:
    """In plain Latin letters, so that neither accents nor another script hide a loan."""
    plain = ["".join(filter(str.isalnum, anyascii(w).lower()))[:_MAX_LETTERS] for w in words]
    letters = np.array(plain, dtype=f"S{_MAX_LETTERS}").view(np.uint8).reshape(-1, _MAX_LETTERS)
    return letters, np.array([len(word) for word in plain], dtype=np.int64)


@numba.njit(cache=True)
def _shared_letters(
    left: Spellings,
    right: Spellings,
    left_words: Indexes,
    right_words: Indexes,
) -> Floats:
    """The score of the best local alignment (Smith and Waterman 1981), at 1 for a match."""
    best = np.zeros(len(left_words))
    scores = np.zeros((_MAX_LETTERS + 1, _MAX_LETTERS + 1))
    for pair in range(len(best)):
        ours, theirs = left_words[pair], right_words[pair]
        for i in range(left[1][ours]):
            for j in range(right[1][theirs]):
                step = 1.0 if left[0][ours, i] == right[0][theirs, j] else -_MISMATCH
                gap = max(scores[i, j + 1], scores[i + 1, j]) - _MISMATCH
                scores[i + 1, j + 1] = max(0.0, scores[i, j] + step, gap)
                best[pair] = max(best[pair], scores[i + 1, j + 1])
    return best
