"""Entries for discovered words, in speech or text whose words nobody has marked."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from unwritten_corpus.lexicon.entries import N_TRANSLATIONS, Entry, Token

_UNSEEN_UTTERANCES = 2


def discovered_entries(
    source: str, tokens: Sequence[Token], translations: Mapping[str, Collection[str]]
) -> Iterator[Entry]:
    """A likely translation is a word of `translations` that occurs in the same utterances.

    Its confidence is their Dice coefficient, as if each had once been seen without the other.
    Among equals, as for a word that is heard once, the tokens' links decide.
    """
    by_word: dict[str, list[Token]] = {}
    for token in (token for token in tokens if token.text):
        by_word.setdefault(token.text, []).append(token)
    written = {token.utterance_id: translations.get(token.utterance_id, ()) for token in tokens}
    n_written = Counter(word for words in written.values() for word in words)
    for word, uses in by_word.items():
        translated = {token.utterance_id for token in uses if written[token.utterance_id]}
        together = Counter(other for name in translated for other in written[name])
        dice = {
            other: 2 * n / (len(translated) + n_written[other] + _UNSEEN_UTTERANCES)
            for other, n in together.items()
        }
        linked: dict[str, float] = {}
        for token in uses:
            for other, chance in (token.links or {}).items():
                linked[other] = linked.get(other, 0) + chance
        ranks = [(-dice[other], -linked.get(other, 0), other) for other in dice]
        likeliest = [(other, dice[other]) for *_, other in heapq.nsmallest(N_TRANSLATIONS, ranks)]
        yield Entry(word, source, uses, likeliest)
