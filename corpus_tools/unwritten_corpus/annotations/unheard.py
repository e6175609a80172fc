"""The tier that offers a text's unheard sentences for the user to place."""

from collections.abc import Sequence
from itertools import groupby

from unwritten_corpus.annotations.document import Annotation
from unwritten_corpus.annotations.new_tiers import NewTier

NOT_HEARD = "not-heard"
"""It lacks our prefix, so later exports keep it, with whatever the user has done there."""

_LEAST_S = 0.5

Sentence = tuple[str, float | None, float | None]
"""A text, a start and an end. One that is not heard has no times."""


def unheard_tier(sentences: Sequence[Sentence]) -> NewTier:
    """They share the gap between their neighbours. With too little room, they start earlier."""
    annotations = []
    gap_start_s = 0.0
    n_done = 0
    for is_unheard, group in groupby(sentences, key=lambda sentence: sentence[1] is None):
        run = [*group]
        n_done += len(run)
        if not is_unheard:
            gap_start_s = run[-1][2] or 0.0
            continue
        gap_end_s = (sentences[n_done][1] or 0.0) if n_done < len(sentences) else gap_start_s
        each_s = max((gap_end_s - gap_start_s) / len(run), _LEAST_S)
        first_s = max(gap_end_s - each_s * len(run), 0.0)
        for k, (text, _, _) in enumerate(run):
            annotations.append(Annotation(first_s + k * each_s, first_s + (k + 1) * each_s, text))
    return NewTier(NOT_HEARD, annotations)
