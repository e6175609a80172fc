"""Recognising the languages that field workers translate into, by name or code."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from unwritten_corpus.text import fold

_NAMED_IN = ("en", "es", "pt", "fr", "de", "it", "nl", "ru", "id", "zh", "ja")
"""The languages that most linguists work in."""
_WIDELY_USED = (
    *_NAMED_IN,
    *("uk", "pl", "cs", "hu", "fi", "sv", "da", "nb", "el", "tr", "ar", "fa", "he", "hi", "ur"),
    *("bn", "ne", "ko", "ms", "th", "vi", "my", "fil", "sw", "am", "af", "tpi", "bi"),
)
_OTHER_NAMES = ("castellano", "mandarin", "tagalog", "farsi", "pidgin", "汉语", "漢語", "英文")


def names_wide_language(name: str) -> bool:
    """For `Spanish`, `inglés`, `Tok Pisin` or `ft_русский`."""
    words = re.findall(r"[^\W\d_]+", _unaccented(name))
    pairs = map(" ".join, pairwise(words))
    return not _names().isdisjoint([*words, *pairs])


def is_wide_code(code: str) -> bool:
    """For `es`, `spa` or `en-GB`, in ISO 639."""
    from babel.core import get_global

    language = re.split("[-_]", fold(code))[0]
    alias = get_global("language_aliases").get(language, "")
    return language in _WIDELY_USED or alias in _WIDELY_USED


@cache
def _names() -> frozenset[str]:
    """Each language's name in itself and in those of `_NAMED_IN`."""
    from babel import Locale, localedata

    names = [*_OTHER_NAMES]
    for code in _WIDELY_USED:
        locales = [*_NAMED_IN, code] if localedata.exists(code) else _NAMED_IN
        names += [Locale(locale).languages.get(code, "") for locale in locales]
    return frozenset(map(_unaccented, filter(None, names)))


def _unaccented(name: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", fold(name)))
