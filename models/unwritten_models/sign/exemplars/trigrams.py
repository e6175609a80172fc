"""Which word follows which, in the training sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_DISCOUNT = 0.75


class Trigrams:
    """Interpolated absolute discounting. Sentences come with their start and end tokens."""

    def __init__(self, sentences: Iterable[Sequence[int]], n_tokens: int) -> None:
        self._n_tokens = n_tokens
        self._followers: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        self._known: dict[tuple[int, ...], NDArray[np.float32]] = {}
        for sentence in sentences:
            for place in range(1, len(sentence)):
                for start in range(max(0, place - 2), place + 1):
                    self._followers[tuple(sentence[start:place])][sentence[place]] += 1

    def after(self, history: Sequence[int]) -> NDArray[np.float32]:
        """The probability of each token."""
        context = tuple(history[-2:])
        if context not in self._followers:
            return self.after(context[1:])
        if context not in self._known:
            followers = self._followers[context]
            shorter = self.after(context[1:]) if context else np.float32(1 / self._n_tokens)
            counts = np.zeros(self._n_tokens, np.float32)
            counts[[*followers]] = np.array([*followers.values()]) - _DISCOUNT
            spared = _DISCOUNT * len(followers)
            chances = (counts + spared * shorter) / followers.total()
            self._known[context] = np.asarray(chances, np.float32)
        return self._known[context]

    def cost(self, sentence: Sequence[int]) -> float:
        """Minus the log probability."""
        places = range(1, len(sentence))
        return -float(np.log([self.after(sentence[:k])[sentence[k]] for k in places]).sum())
