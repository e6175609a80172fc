"""From what a transcriber typed to words and letters.

>>> [word.letters for word in written_words("Ta’a [laughs] mi:.", Conventions())]
[('t', 'a', "'", 'a'), ('m', 'i:')]

A word's `position`, in every table, is its index in `written_words` or `translation_words`.
"""

from unwritten_corpus.spelling.conventions import (
    DEFAULT_MARKS,
    GRIKO_2018,
    Conventions,
    Meaning,
    checked_change,
)
from unwritten_corpus.spelling.letters import WrittenWord
from unwritten_corpus.spelling.sentences import form_of, is_no_speech, letters_of, written_words
from unwritten_corpus.spelling.spacing import is_unspaced
from unwritten_corpus.spelling.translations import translation_forms, translation_words

__all__ = [
    "DEFAULT_MARKS",
    "GRIKO_2018",
    "Conventions",
    "Meaning",
    "WrittenWord",
    "checked_change",
    "form_of",
    "is_no_speech",
    "is_unspaced",
    "letters_of",
    "translation_forms",
    "translation_words",
    "written_words",
]
