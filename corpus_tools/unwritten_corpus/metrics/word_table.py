"""Segmenters' scores under both protocols."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from unwritten_corpus.metrics import boundaries, lexicon
from unwritten_corpus.metrics.bootstrap import Counts, Estimate, estimate, precision_recall, ratio
from unwritten_corpus.metrics.scores import Entrant, Score
from unwritten_corpus.records import SIL
from unwritten_corpus.reference.zrc import Reference
from unwritten_corpus.segments import Word, by_seed
from unwritten_corpus.statistics import text_statistics

Run = Mapping[str, Sequence[Word]]
Estimates = dict[str, Estimate]
Subsets = Mapping[str, Sequence[str]]
Spelt = Mapping[str, Sequence[Sequence[str]]]
"""The graphemes of each word of each utterance."""


@dataclass(frozen=True)
class TimedGold:
    """A reference with the evaluator's two decimals, and each utterance's fold if there are any."""

    reference: Reference
    folds: Mapping[str, int]


def place_graphemes(
    words: Sequence[Word], spelt: Spelt, no_sil: Reference
) -> tuple[list[Word], list[Word]]:
    """Words of graphemes with their symbol positions, and those of them that also have times.

    Where the reference has an utterance's graphemes, it gives either from the other.
    """
    timed = matching(spelt, no_sil)
    placed = []
    for word in words:
        phones = no_sil.phones[word.utterance_id] if word.utterance_id in timed else []
        first, end = word.first_symbol, word.end_symbol
        if first is None or end is None:
            inside = [
                p.position
                for p in phones
                if word.times[0] <= (p.start_s + p.end_s) / 2 < word.times[1]
            ]
            if inside:
                placed.append(replace(word, first_symbol=inside[0], end_symbol=inside[-1] + 1))
        elif phones:
            placed.append(replace(word, start_s=phones[first].start_s, end_s=phones[end - 1].end_s))
        else:
            placed.append(word)
    return placed, [word for word in placed if word.start_s is not None]


def matching(spelt: Spelt, no_sil: Reference) -> set[str]:
    return {
        name
        for name, words in spelt.items()
        if sum(map(len, words)) == len(no_sil.phones.get(name, ()))
    }


def paper_rows(
    entrant: Entrant, words: Sequence[Word], gold: TimedGold, scorable: set[str], subsets: Subsets
) -> Iterator[Score]:
    """The ZeroSpeech evaluator's measures, for words with times."""
    runs = by_seed(words)
    reference = gold.reference
    truth = {name: (reference.words[name], reference.phones[name]) for name in scorable}
    fragments = [
        {name: lexicon.transcribe(run.get(name, []), *truth[name]) for name in scorable}
        for run in runs
    ]
    cuts = _time_counts(runs, gold, scorable, boundaries.paper_counts)

    def score(names: Sequence[str], subset: str) -> Estimates:
        # A split has too few utterances in each fold to average over them.
        folded = subset == "all" and all(name in gold.folds for name in names)
        folds = [gold.folds[name] if folded else 0 for name in names]
        by_fold = boundaries.spread_over_folds(_stack(cuts, names), folds)
        n_types = len({word.label for name in names for word in reference.words[name]} - {SIL})
        token_counts = []
        corpus_scores = []
        for run in fragments:
            token_counts.append([lexicon.token_counts(run[name], *truth[name]) for name in names])
            pooled = [fragment for name in names for fragment in run[name]]
            corpus_scores.append(lexicon.corpus_scores(pooled, n_types))
        return (
            estimate(by_fold, boundaries.aggregate_boundaries)
            | estimate(np.array(token_counts, dtype=float), _aggregate_tokens)
            | _mean(corpus_scores)
            | _sizes(runs, names)
        )

    return _rows(entrant, "paper", scorable, subsets, score)


def strict_time_rows(
    entrant: Entrant, words: Sequence[Word], gold: TimedGold, scorable: set[str], subsets: Subsets
) -> Iterator[Score]:
    runs = by_seed(words)
    cuts = _time_counts(runs, gold, scorable, boundaries.strict_time_counts)

    def score(names: Sequence[str], subset: str) -> Estimates:
        return estimate(_stack(cuts, names), boundaries.aggregate_boundaries) | _sizes(runs, names)

    return _rows(entrant, "strict", scorable, subsets, score)


def strict_text_rows(
    entrant: Entrant, words: Sequence[Word], spelt: Spelt, subsets: Subsets
) -> Iterator[Score]:
    """For words of graphemes: boundaries, tokens and types by symbol position, with no times."""
    runs = by_seed(words)
    cuts: dict[str, list[Sequence[int]]] = {name: [] for name in spelt}
    tokens: dict[str, list[Sequence[int]]] = {name: [] for name in spelt}
    for name, gold_words in spelt.items():
        edges = [*accumulate(map(len, gold_words), initial=0)]
        for run in runs:
            spans = {(word.first_symbol, word.end_symbol) for word in run.get(name, [])}
            inner = {edge for span in spans for edge in span if edge and edge < edges[-1]}
            cuts[name].append(boundaries.strict_symbol_counts(inner, edges[1:-1]))
            right = len(spans & {*pairwise(edges)})
            tokens[name].append((right, len(spans), right, len(gold_words)))
    letters = {
        name: [letter for word in gold_words for letter in word]
        for name, gold_words in spelt.items()
    }

    def score(names: Sequence[str], subset: str) -> Estimates:
        theirs = {tuple(word) for name in names for word in spelt[name]}
        type_scores = []
        for run in runs:
            ours = {
                tuple(letters[name][word.first_symbol : word.end_symbol])
                for name in names
                for word in run.get(name, [])
            }
            n_right = len(ours & theirs)
            type_scores.append(lexicon.set_scores("type", n_right, len(ours), len(theirs)))
        return (
            estimate(_stack(cuts, names), boundaries.aggregate_boundaries)
            | estimate(_stack(tokens, names), lambda sums: precision_recall("token", sums))
            | _mean(type_scores)
            | _sizes(runs, names)
        )

    return _rows(entrant, "strict", {*spelt}, subsets, score)


def _rows(
    entrant: Entrant,
    protocol: str,
    scorable: set[str],
    subsets: Subsets,
    score: Callable[[Sequence[str], str], Estimates],
) -> Iterator[Score]:
    for subset, everyone in subsets.items():
        names = [name for name in everyone if name in scorable]
        yield from entrant.rows(
            subset, protocol, score(names, subset) if names else {}, len(names), len(everyone)
        )


def _time_counts(
    runs: Sequence[Run],
    gold: TimedGold,
    names: set[str],
    count: Callable[[boundaries.Times, boundaries.Times], Sequence[int]],
) -> dict[str, list[Sequence[int]]]:
    theirs = {
        name: [(word.start_s, word.end_s) for word in gold.reference.words[name]] for name in names
    }
    return {
        name: [count([w.times for w in run.get(name, [])], theirs[name]) for run in runs]
        for name in names
    }


def _stack(counts: Mapping[str, Sequence[Sequence[int]]], names: Sequence[str]) -> Counts:
    """`(runs, utterances, counts)`."""
    return np.array([counts[name] for name in names], dtype=float).swapaxes(0, 1)


def _aggregate_tokens(sums: Counts) -> dict[str, Counts]:
    return precision_recall("token", sums) | {"coverage": 100 * ratio(sums[:, 4], sums[:, 5])}


def _sizes(runs: Sequence[Run], names: Sequence[str]) -> Estimates:
    """The counts of the paper's Table 4."""
    sizes_by_run = []
    for run in runs:
        counted = text_statistics(
            "", [[word.label for word in run.get(name, [])] for name in names]
        )
        sizes = {"tokens": counted.tokens, "tokens_per_sentence": counted.tokens_per_sentence}
        if counted.longest_token:
            sizes["types"] = counted.types
        sizes_by_run.append(sizes)
    return _mean(sizes_by_run)


def _mean(runs: Sequence[Mapping[str, float]]) -> Estimates:
    shared = [metric for metric in runs[0] if all(metric in run for run in runs)]
    return {metric: Estimate(float(np.mean([run[metric] for run in runs]))) for metric in shared}
