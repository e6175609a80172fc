"""Aligners that learn nothing: words keep their order and share out the time."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from unwritten_corpus.records import Span
from unwritten_models.speech.inputs import Alignment, Spoken


def proportional(corpus: Sequence[Spoken], seed: int) -> list[Alignment]:
    """The paper's baseline: each word takes a share of the utterance by its length in letters."""
    return [share_out(u.translation, [(0, u.n_frames)]) for u in corpus]


def pause_aware(corpus: Sequence[Spoken], seed: int) -> list[Alignment]:
    """The same shares, of the speech alone."""
    return [share_out(u.translation, u.speech) for u in corpus]


def random_cuts(corpus: Sequence[Spoken], seed: int) -> list[Alignment]:
    rng = np.random.default_rng(seed)
    alignments = []
    for utterance in corpus:
        n_words = len(utterance.translation)
        n_frames = utterance.n_frames
        cuts = sorted(rng.integers(n_frames + 1, size=max(n_words - 1, 0)).tolist())
        alignments.append(_lay_over([0, *cuts, n_frames][: n_words + 1], [(0, n_frames)]))
    return alignments


def share_out(words: Sequence[str], spans: Sequence[Span]) -> Alignment:
    """Edge k falls at floor(frames × letters so far / all letters), along `spans` end to end."""
    if not words:
        return []
    n_frames = sum(end - start for start, end in spans)
    letters = list(accumulate(map(len, words), initial=0))
    return _lay_over([n_frames * so_far // letters[-1] for so_far in letters], spans)


def _lay_over(edges: Sequence[int], spans: Sequence[Span]) -> Alignment:
    """Turn edges counted along `spans` into frames. A word that meets a pause skips it."""
    offsets = list(accumulate((end - start for start, end in spans), initial=0))
    return [
        [
            (start + max(first, before) - before, start + min(last, after) - before)
            for (start, _), (before, after) in zip(spans, pairwise(offsets), strict=True)
            if max(first, before) < min(last, after)
        ]
        for first, last in pairwise(edges)
    ]
