"""What kind of text a corpus is translated into, which decides how it is best scored."""

import unicodedata
from collections import Counter
from collections.abc import Collection

import regex

from unwritten_corpus.spelling import translation_words
from unwritten_corpus.spelling.patterns import UNSPACED

_LETTER = regex.compile(r"\p{L}")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_HAN = regex.compile(r"\p{Han}")
_NO_PART_OF_A_WORD = regex.compile(r"[\s\p{Terminal_Punctuation}\p{Quotation_Mark}¿¡…]")
_FULL_STOP = regex.compile(r"\p{Sentence_Terminal}\W*$")

_LEAST_UNSPACED_SHARE = 0.2
"""Of the letters. One Han character says as much as several Latin ones."""

_LEAST_HAN_SHARE = 0.9
_MOST_WORDS_BETWEEN_SPACES = 1.5
_LEAST_GLOSS_SHARE = 0.8
_LEAST_REPEATED_SHARE = 0.9


def tokenizer_for(texts: Collection[str]) -> str | None:
    """sacreBLEU's tokenizer for a script without spaces. None where spaces mark the words."""
    everything = " ".join(texts)
    n_unspaced = len(_UNSPACED.findall(everything))
    if n_unspaced <= _LEAST_UNSPACED_SHARE * len(_LETTER.findall(everything)):
        return None
    # Glosses, and text that has been segmented, have spaces in any script.
    n_stretches = len(everything.split())
    n_words = sum(len(translation_words(text)) for text in texts)
    if n_stretches >= 2 * len(texts) and n_words <= _MOST_WORDS_BETWEEN_SPACES * n_stretches:
        return None
    return "zh" if len(_HAN.findall(everything)) >= _LEAST_HAN_SHARE * n_unspaced else "char"


def headline_metric(texts: Collection[str]) -> str:
    """`accuracy` for isolated signs, `wer` for glosses and short phrases, and else `bleu4`."""
    texts = [text for text in texts if text.strip()]
    if not texts:
        return "bleu4"
    lengths = [len(translation_words(text)) for text in texts]
    mean_length = sum(lengths) / len(lengths)
    # The names of signs may be phrases, such as "thank you", but then each has several clips.
    n_repeated = sum(times for times in Counter(texts).values() if times > 1)
    if mean_length < (3 if n_repeated >= _LEAST_REPEATED_SHARE * len(texts) else 1.5):
        return "accuracy"
    are_glosses = sum(map(_is_glossed, texts)) >= _LEAST_GLOSS_SHARE * len(texts)
    are_short = 2 * sum(length >= 4 for length in lengths) < len(lengths)
    return "wer" if are_glosses or are_short else "bleu4"


def wording(sentence: str) -> str:
    """What two sentences share if they differ only in case, spacing and punctuation."""
    return str(_NO_PART_OF_A_WORD.sub("", unicodedata.normalize("NFC", sentence).casefold()))


def _is_glossed(text: str) -> bool:
    """Glosses are capitals with a few small prefixes. Captions in capitals have full stops."""
    n_capitals = sum(map(str.isupper, text))
    return n_capitals > sum(map(str.islower, text)) and not _FULL_STOP.search(text)
