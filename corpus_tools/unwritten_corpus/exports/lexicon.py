"""A lexicon of discovered words: how often each occurs, what it may mean, and where to hear it."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from unwritten_corpus.records import Interval, Tier
from unwritten_corpus.text import bare

_TRANSLATIONS = 3
_EXAMPLES = 3


@dataclass(frozen=True)
class LexiconEntry:
    """`translations` has the likeliest words, each with its Dice coefficient."""

    word: str
    count: int
    translations: list[tuple[str, float]]
    examples: list[Interval]


def build_lexicon(
    tokens: Iterable[Interval], translations: Mapping[str, str], links: Tier
) -> Iterator[LexiconEntry]:
    """The commonest word first.

    A likely translation is a word that occurs in the same utterances. Among equals, as for a word
    that is heard once, it is the one that `links` align to the most of its time.
    """
    by_word: dict[str, list[Interval]] = {}
    for token in (token for token in tokens if token.label):
        by_word.setdefault(token.label, []).append(token)
    written = {name: {*map(bare, text.split())} - {""} for name, text in translations.items()}
    n_written = Counter(word for words in written.values() for word in words)
    for word, occurrences in sorted(by_word.items(), key=lambda item: (-len(item[1]), item[0])):
        first_by_utterance = {token.utterance_id: token for token in reversed(occurrences)}
        translated = [name for name in first_by_utterance if written.get(name)]
        together = Counter(other for name in translated for other in written[name])
        aligned_s = _aligned_s(occurrences, links)
        dice = {
            other: 2 * n / (len(translated) + n_written[other]) for other, n in together.items()
        }
        ranks = [(-dice[other], -aligned_s.get(other, 0), other) for other in dice]
        likeliest = [(other, dice[other]) for *_, other in heapq.nsmallest(_TRANSLATIONS, ranks)]
        examples = list(reversed(first_by_utterance.values()))[:_EXAMPLES]
        yield LexiconEntry(word, len(occurrences), likeliest, examples)


def _aligned_s(tokens: Sequence[Interval], links: Tier) -> dict[str, float]:
    shared_s: dict[str, float] = {}
    for token in tokens:
        for link in links.get(token.utterance_id, ()):
            if (overlap_s := min(token.end_s, link.end_s) - max(token.start_s, link.start_s)) > 0:
                word = bare(link.label)
                shared_s[word] = shared_s.get(word, 0) + overlap_s
    return shared_s
