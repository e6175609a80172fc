"""The lexicon as spreadsheets."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from unwritten_corpus.lexicon.entries import Entry, Token, with_confidences
from unwritten_corpus.lexicon.morphology import Analysis
from unwritten_corpus.records import Utterance

Row = list[object]

_CONTEXT_WORDS = 10
_MAX_TRANSLATION_CHARS = 500
_N_AFFIX_EXAMPLES = 5


def lexicon_rows(entries: Iterable[Entry]) -> Iterator[Row]:
    yield [
        *("word", "input", "count", "translations", "examples"),
        *("spellings", "glosses", "suggested_parts", "suggested_relatives"),
    ]
    for entry in entries:
        spellings = Counter(token.text for token in entry.tokens)
        yield [
            entry.word,
            entry.source,
            len(entry.tokens),
            with_confidences(entry.translations),
            "; ".join(map(_place, entry.examples)),
            "" if set(spellings) == {entry.word} else _with_counts(spellings),
            _with_counts(Counter(token.gloss for token in entry.tokens if token.gloss)),
            " + ".join(entry.parts),
            "; ".join(entry.relatives),
        ]


def concordance_rows(
    entries: Iterable[Entry], utterances: Mapping[str, Utterance], said: Mapping[str, Sequence[str]]
) -> Iterator[Row]:
    """A row for each token. `said` has the words of each utterance, by position."""
    yield [
        *("word", "input", "utterance_id", "recording", "start_s", "end_s", "speaker"),
        *("before", "token", "after", "linked_to", "translation"),
    ]
    for entry in entries:
        for token in entry.tokens:
            item = utterances[token.utterance_id]
            words = said[item.id]
            k = token.position
            # The spaces in a word of sound are between its pseudo-phones.
            between = " | " if entry.source == "audio" else " "
            yield [
                entry.word,
                entry.source,
                item.id,
                item.media,
                token.start_s,
                token.end_s,
                item.speaker,
                between.join(words[max(k - _CONTEXT_WORDS, 0) : k]),
                token.text,
                between.join(words[k + 1 : k + 1 + _CONTEXT_WORDS]),
                " ".join(token.links or ()),
                shortened(item.translation),
            ]


def affix_rows(entries: Iterable[Entry], analyses: Mapping[str, Analysis]) -> Iterator[Row]:
    """The affixes that are on the most stems come first. Each example has another stem."""
    yield ["suggested_affix", "kind", "stems", "words", "examples"]
    words: dict[str, list[str]] = {}
    for entry in entries:
        for affix in dict.fromkeys(analyses[entry.word].affixes):
            words.setdefault(affix, []).append(entry.word)
    rows = []
    for affix, own in words.items():
        by_stem: dict[str, str] = {}
        for word in own:
            by_stem.setdefault(analyses[word].stem, word)
        examples = "; ".join(list(by_stem.values())[:_N_AFFIX_EXAMPLES])
        kind = "suffix" if affix.startswith("-") else "prefix"
        rows.append((affix.strip("-"), kind, len(by_stem), len(own), examples))
    yield from map(list, sorted(rows, key=lambda row: (-row[2], row[0])))


def shortened(text: str) -> str:
    """A long utterance's text would otherwise be repeated whole for each of its words."""
    if len(text) <= _MAX_TRANSLATION_CHARS:
        return text
    return f"{textwrap.wrap(text, _MAX_TRANSLATION_CHARS)[0]} …"


def _place(token: Token) -> str:
    if token.start_s is None:
        return token.utterance_id
    return f"{token.utterance_id} ({token.start_s:.2f}–{token.end_s:.2f} s)"


def _with_counts(counts: Counter[str]) -> str:
    return "; ".join(f"{text} ({n})" for text, n in counts.most_common())
