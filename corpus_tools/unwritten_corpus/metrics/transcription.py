"""Character and word error rates, on lower-cased text with no punctuation, notes or marks."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from unwritten_corpus.metrics.bootstrap import Counts, Estimate, estimate, ratio
from unwritten_corpus.spelling import Conventions, is_unspaced, translation_words, written_words


def error_rates(
    drafts: Sequence[str], references: Sequence[str], conventions: Conventions
) -> dict[str, Estimate]:
    """`cer` and `wer`: all the edits, per 100 characters or words of the references.

    A character is a code point in NFC, or the space between two words. Where the references have no
    spaces, none is counted, and the words are those of ICU's dictionaries.
    """
    return estimate(_counts(drafts, references, conventions), _rates)


def character_errors(
    drafts: Sequence[str], references: Sequence[str], conventions: Conventions
) -> list[float]:
    """The `cer` of each draft on its own."""
    return [*map(float, _rates(_counts(drafts, references, conventions))["cer"])] if drafts else []


def _counts(drafts: Sequence[str], references: Sequence[str], conventions: Conventions) -> Counts:
    space = "" if is_unspaced(references) else " "

    def plain(text: str) -> str:
        return space.join("".join(word.letters) for word in written_words(text, conventions))

    counts = []
    for draft, reference in zip(map(plain, drafts), map(plain, references), strict=True):
        words = translation_words(reference)
        word_edits = Levenshtein.distance(translation_words(draft), words)
        counts.append(
            (Levenshtein.distance(draft, reference), len(reference), word_edits, len(words))
        )
    return np.array(counts, dtype=np.float64)


def _rates(sums: Counts) -> dict[str, Counts]:
    return {
        "cer": 100 * ratio(sums[..., 0], sums[..., 1]),
        "wer": 100 * ratio(sums[..., 2], sums[..., 3]),
    }
