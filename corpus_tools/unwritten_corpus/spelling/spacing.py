"""Telling a transcription that marks its words from one that does not."""

from collections.abc import Collection
from statistics import median

from unwritten_corpus.spelling.translations import translation_words

_LONGEST_USUAL_WORD = 20
"""Half the words of a list in a polysynthetic language are shorter."""

_FEWEST_WORDS = 1.5


def is_unspaced(texts: Collection[str]) -> bool:
    """Whether these are in a script with no spaces, or are mostly single long strings of letters.

    Neither a word list nor a language of long words is.
    """
    stretches = [stretch for text in texts for stretch in text.split()]
    n_units = sum(len(translation_words(text)) for text in texts)
    are_long = median([*map(len, stretches)] or [0]) > _LONGEST_USUAL_WORD
    are_single = len(stretches) < _FEWEST_WORDS * len(texts)
    # Words that are spaced in such a script have some two or three units each.
    return (are_long and are_single) or n_units > (2 if are_single else 6) * len(stretches)
