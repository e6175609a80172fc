"""Links between the words of sentences and of their translations, in any order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_STEM = 4


@dataclass(frozen=True)
class SentencePair:
    """Both sides are folded, so that equal words are equal strings."""

    words: tuple[str, ...]
    translation: tuple[str, ...]


def link_chances(pairs: Sequence[SentencePair]) -> list[NDArray[np.float64]]:
    """For each pair, `(translation words, words)`: the chance of each link."""
    stems = [([w[:_STEM] for w in p.translation], [w[:_STEM] for w in p.words]) for p in pairs]
    n_translated = Counter(stem for translated, _ in stems for stem in set(translated))
    n_said = Counter(stem for _, said in stems for stem in set(said))
    together = Counter((t, s) for ts, ss in stems for t in set(ts) for s in set(ss))
    chances = []
    for translated, said in stems:
        dice = np.array(
            [[2 * together[t, s] / (n_translated[t] + n_said[s]) for s in said] for t in translated]
        )
        chances.append(dice**4 / (dice**4).sum(axis=1, keepdims=True))
    return chances
