"""Cutting a translation into the words that are aligned."""

import regex

from unwritten_corpus.spelling.conventions import Conventions
from unwritten_corpus.spelling.marks import find_marks

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_HAS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_UNIT = regex.compile(
    rf"[\p{{Katakana}}ー]+|\p{{Hiragana}}+|(?:(?=[{_UNSPACED}])(?=[\p{{L}}\p{{N}}])\X)"
    rf"|(?:(?![{_UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}])+"
)
_CORE = regex.compile(r"[\p{L}\p{N}](?:.*[\p{L}\p{N}\p{M}])?")


def translation_words(text: str) -> list[str]:
    """What stands between spaces, cut further in scripts that have none. Nothing is left out."""
    if not _HAS_UNSPACED.search(text):
        return text.split()
    return [unit for stretch in text.split() for unit in _units(stretch)]


def translation_forms(text: str, conventions: Conventions) -> list[str]:
    """Each of `translation_words` in lower case, without the punctuation around it.

    What translates no speech has an empty form: a note, a label, or punctuation alone.
    """
    masked = text
    for found in find_marks(text, conventions):
        if found.meaning in ("note", "pause", "ignore", "unspelt"):
            masked = masked[: found.start] + " " * (found.end - found.start) + masked[found.end :]
    forms = []
    end = 0
    for word in translation_words(text):
        start = text.index(word, end)
        end = start + len(word)
        core = _CORE.search(masked[start:end])
        forms.append(core[0].lower().replace("’", "'") if core else "")
    return forms


def _units(stretch: str) -> list[str]:
    if not _HAS_UNSPACED.search(stretch):
        return [stretch]
    starts = [0, *[unit.start() for unit in _UNIT.finditer(stretch)][1:]]
    return [stretch[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
