"""The lab's aligners."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from unwritten_models.speech.inputs import Alignment, Spoken


def syllables(corpus: Sequence[Spoken], seed: int) -> list[Alignment]:
    """Each word takes a share of the speech by its number of syllables."""
    return [_share_out(utterance) for utterance in corpus]


def _share_out(utterance: Spoken) -> Alignment:
    if not utterance.speech or not utterance.translation:
        return [[] for _ in utterance.translation]
    start = utterance.speech[0][0]
    end = utterance.speech[-1][1]
    so_far = list(accumulate(map(_count_syllables, utterance.translation), initial=0))
    edges = [start + (end - start) * count // so_far[-1] for count in so_far]
    return [[span] for span in pairwise(edges)]


def _count_syllables(word: str) -> int:
    return max(1, len(re.findall("[aeiouyàèéìòù]+", word.lower())))
