"""The ZeroSpeech Track 2 measures besides boundaries: token, type, coverage, NED and grouping."""

import random
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from unwritten_corpus.metrics.bootstrap import precision_recall
from unwritten_corpus.records import SIL, Interval, Span
from unwritten_corpus.segments import Word

_NED_SAMPLE = 3000
"""A larger class is sampled, since its pairs grow as the square of its size."""


@dataclass(frozen=True)
class Fragment:
    """A discovered word, with the span of gold phones that it covers and their labels.

    `gold_word` is the gold word that it overlaps most, if those are its phones.
    """

    word: Word
    phones: Span
    ngram: tuple[str, ...]
    gold_word: int | None

    @property
    def token(self) -> tuple[str, Span]:
        return self.word.utterance_id, self.phones


def transcribe(
    words: Iterable[Word], gold_words: Sequence[Interval], gold_phones: Sequence[Interval]
) -> list[Fragment]:
    """The fragments of one utterance. The evaluator drops a word that covers no phone."""
    phones = np.array([(p.start_s, p.end_s) for p in gold_phones])
    spoken = [word for word in gold_words if word.label != SIL and word.start_s < word.end_s]
    edges = np.array([(word.start_s, word.end_s) for word in spoken]).reshape(-1, 2)
    labels = [phone.label for phone in gold_phones]
    lengths_s, spoken_s = (np.diff(spans)[:, 0] for spans in (phones, edges))

    def overlaps(spans: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
        return np.minimum(spans[:, 1], end_s) - np.maximum(spans[:, 0], start_s)

    spellings = [
        tuple(labels[k] for k in np.flatnonzero(overlaps(phones, *span) > 0)) for span in edges
    ]
    fragments = []
    for word in words:
        shared = overlaps(phones, *word.times)
        touched = np.flatnonzero(shared > 0).tolist()
        kept = [
            k
            for k in touched
            if k not in (touched[0], touched[-1]) or _covers(shared[k], lengths_s[k])
        ]
        if kept:
            ngram = tuple(labels[k] for k in kept)
            shares = overlaps(edges, *word.times) / spoken_s
            nearest = int(shares.argmax()) if (shares > 0).any() else None
            is_word = nearest is not None and spellings[nearest] == ngram
            fragments.append(
                Fragment(word, (kept[0], kept[-1] + 1), ngram, nearest if is_word else None)
            )
    return fragments


def token_counts(
    fragments: Sequence[Fragment], gold_words: Sequence[Interval], gold_phones: Sequence[Interval]
) -> Sequence[int]:
    """Of one utterance: right, proposed, found and gold tokens, then covered and gold phones."""
    right = len({fragment.gold_word for fragment in fragments} - {None})
    proposed = len({fragment.word.times for fragment in fragments})
    speech = {k for k, phone in enumerate(gold_phones) if phone.label != SIL}
    covered = speech & {k for fragment in fragments for k in range(*fragment.phones)}
    return (
        right,
        proposed,
        right,
        sum(w.label != SIL for w in gold_words),
        len(covered),
        len(speech),
    )


def set_scores(name: str, right: int, proposed: int, gold: int) -> dict[str, float]:
    scores = precision_recall(name, np.array([right, proposed, right, gold], dtype=float))
    return {metric: float(value) for metric, value in scores.items()}


def corpus_scores(fragments: Sequence[Fragment], n_gold_types: int) -> dict[str, float]:
    """Type P, R and F; and where some class has a pair, NED and grouping P, R and F.

    The evaluator takes the pauses for one class, whose pairs swamp the rest. So NED and grouping
    are also given for the words alone, beside the share of words that have a class at all.
    """
    right = {fragment.ngram for fragment in fragments if fragment.gold_word is not None}
    scores = set_scores("type", len(right), len({f.ngram for f in fragments}), n_gold_types)
    scores |= _class_scores(fragments)
    if words := [fragment for fragment in fragments if not fragment.word.is_pause]:
        scores["grouped"] = 100 * sum(map(len, _classes(words))) / len(words)
    return scores | {f"word_{metric}": value for metric, value in _class_scores(words).items()}


def _classes(fragments: Sequence[Fragment]) -> list[list[Fragment]]:
    return _groups(fragments, (fragment.word.label or fragment.word for fragment in fragments))


def _class_scores(fragments: Sequence[Fragment]) -> dict[str, float]:
    classes = _classes(fragments)
    if not classes:
        return {}
    alike_in_class = _groups(fragments, ((f.word.label or f.word, f.ngram) for f in fragments))
    n_right = len(_paired(alike_in_class))
    n_proposed = len({fragment.token for members in classes for fragment in members})
    n_gold = len(_paired(_groups(fragments, (fragment.ngram for fragment in fragments))))
    return {"ned": _ned(classes)} | set_scores("grouping", n_right, n_proposed, n_gold)


def _covers(shared_s: float, length_s: float) -> bool:
    """A phone at a word's edge counts from 30 ms of it or, if it is short, from half."""
    if round(length_s * 1000) >= 60:
        return round(shared_s * 1000) >= 30
    return shared_s / length_s >= 0.5


def _groups(fragments: Sequence[Fragment], keys: Iterable[Hashable]) -> list[list[Fragment]]:
    """The groups of two or more that share a key."""
    groups: dict[Hashable, list[Fragment]] = {}
    for fragment, key in zip(fragments, keys, strict=True):
        groups.setdefault(key, []).append(fragment)
    return [members for members in groups.values() if len(members) > 1]


def _paired(groups: Iterable[Sequence[Fragment]]) -> set[tuple[str, Span]]:
    """The tokens whose group has another member that does not overlap them."""

    def apart(a: Word, b: Word) -> bool:
        return (
            a.utterance_id != b.utterance_id or a.times[1] <= b.times[0] or b.times[1] <= a.times[0]
        )

    return {
        f.token
        for members in groups
        for f in members
        if any(apart(f.word, o.word) for o in members)
    }


def _ned(classes: Iterable[Sequence[Fragment]]) -> float:
    """The mean normalised edit distance of the pairs in each class, in percent."""
    total = n_pairs = 0.0
    for members in classes:
        sample = random.Random(0).sample(members, min(len(members), _NED_SAMPLE))
        counts = Counter(tuple(p for p in fragment.ngram if p != SIL) for fragment in sample)
        weights = np.array([*counts.values()], dtype=float)
        distances = cdist(
            [*counts], [*counts], scorer=Levenshtein.normalized_distance, dtype=np.float64
        )
        # The evaluator counts two stretches of silence as wholly different.
        silent = counts[()] * (counts[()] - 1)
        mean = (weights @ distances @ weights + silent) / (len(sample) * (len(sample) - 1))
        pairs = len(members) * (len(members) - 1) / 2
        total += pairs * mean
        n_pairs += pairs
    return 100 * total / n_pairs
