"""Words as renderings of the translation's words, voted on by many Gibbs chains.

An HMM steps through the translation, mostly one word forward. At translation word e it writes a
word w, from a Pitman-Yor process that backs off to one lexicon shared by every e:

    P(w | e) = (tokens(w, e) − d + (α + d types(e)) (P(w) + λ loan(w | e))) / (tokens(e) + α)
    P(w)     = (sources(w) − d + (α₀ + d types) spelling(w)) / (pairs + α₀)

Each distinct pair (w, e) counts once in the lexicon, as in Kneser-Ney smoothing. The words of an
utterance and their links are sampled together, by forward filtering and backward sampling.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from unwritten_corpus.progress import Progress
from unwritten_models.cores import all_cores, n_pool_threads
from unwritten_models.speech.inputs import Cuts, Unsegmented
from unwritten_models.speech.segmenters.spelling import SpellingModel, loan_probabilities
from unwritten_models.speech.segmenters.substrings import Text, cuts_at, index_text

MAX_CHAINS = 60

_MIN_CHAINS = 15
_SYMBOL_BUDGET = 2_000_000
"""Chains × symbols. A large corpus gets fewer chains."""
_SWEEPS = 32
_BURN_IN = 16
_FIRST_FREEDOM = 1e-6
"""At first, any step but one word forward is this much less likely. That ends with the burn-in."""
_SWEEPS_PER_SPELLING_FIT = 4
_MAX_WORD_SYMBOLS = 16

_PAIR_CONCENTRATION = 10.0
_LEXICON_CONCENTRATION = 300.0
_DISCOUNT = 0.7
_LOAN_WEIGHT = 0.2

_NEAR_WORDS = 24
"""A word may render one of this many translation words around the diagonal."""
_NEXT_WORD_WEIGHT = 10.0
_SHORT_JUMP = 3
_LONG_JUMP_WEIGHT = 0.1
_BLANK_END_WEIGHT = 0.2

_RESCALE = 1e100


class _Layout(NamedTuple):
    """The text beside its translations, which also lie end to end. Their words are `sources`."""

    words: NDArray[np.int32]
    edges: NDArray[np.int64]
    sources: NDArray[np.int64]  # each translation token's type
    source_edges: NDArray[np.int64]
    first_near: NDArray[np.int64]  # for each position, the first source that it may render
    n_near: NDArray[np.int64]
    loans: NDArray[np.float32]
    translated: NDArray[np.bool_]


class _Sample(NamedTuple):
    lengths: NDArray[np.int64]  # of the word that starts at each position, or 0
    links: NDArray[np.int64]  # the source that it renders


class _Counts(NamedTuple):
    pairs: NDArray[np.int64]  # an open-addressed hash table of (key, tokens)
    by_word: NDArray[np.int32]  # distinct sources
    by_source: NDArray[np.int64]  # (tokens, distinct words)
    totals: NDArray[np.int64]  # distinct pairs, distinct words


class _Forward(NamedTuple):
    ends: NDArray[np.float64]  # (symbols + 1, 1 + sources): a word ends here, after this source
    words: NDArray[np.float64]  # (symbols, lengths, near sources): each word's part in `ends`
    scales: NDArray[np.float64]  # what the sums were multiplied by at each position


def bilingual_lexicon(corpus: Sequence[Unsegmented], seed: int) -> list[Cuts]:
    """As many cuts as an average sample has, in the places with the most votes.

    A majority vote would leave noisy symbols, on which samples disagree, almost uncut.
    """
    if not corpus:
        return []
    edges = np.cumsum([0, *(len(utterance.symbols) for utterance in corpus)])
    chains = min(max(_SYMBOL_BUDGET // int(edges[-1]), _MIN_CHAINS), MAX_CHAINS)
    votes = np.concatenate(word_start_posteriors(corpus, seed, chains))
    return cuts_at(votes >= np.sort(votes)[-round(votes.sum())], edges)


def word_start_posteriors(
    corpus: Sequence[Unsegmented], seed: int, chains: int
) -> list[NDArray[np.float64]]:
    """For each symbol, the share of samples in which it starts a word.

    A chain soon settles on one reading of each frequent word, so many short chains see more of
    the posterior than a long one.
    """
    text = index_text(corpus, _MAX_WORD_SYMBOLS)
    layout, spelling = _lay_out(text, corpus), SpellingModel(text)
    rngs = np.random.default_rng(seed).spawn(chains)
    votes = np.zeros(len(text.symbols))
    progress = Progress("sweeps", chains * _SWEEPS)
    n_threads = n_pool_threads()
    with all_cores() as pool:
        for first in range(0, chains, n_threads):
            running = [_chain(layout, spelling, rng) for rng in rngs[first : first + n_threads]]
            for sweep in range(_SWEEPS):
                starts = sum(pool.map(next, running))
                if sweep >= _BURN_IN:
                    votes += starts
                progress.advance(len(running))
    return np.split(votes / (chains * (_SWEEPS - _BURN_IN)), text.edges[1:-1])


def _chain(
    layout: _Layout, spelling: SpellingModel, rng: np.random.Generator
) -> Iterator[NDArray[np.bool_]]:
    """After each sweep, whether each symbol starts a word."""
    n_symbols = len(layout.words)
    sample = _Sample(*np.zeros((2, n_symbols), dtype=np.int64))
    for sweep in range(_SWEEPS):
        if sweep % _SWEEPS_PER_SPELLING_FIT == 0:
            spelt = spelling.probabilities(sample.lengths)
        # Counting afresh clears out the pairs that are no longer in use.
        counts = _Counts(
            pairs=np.zeros((4 << n_symbols.bit_length(), 2), dtype=np.int64),
            by_word=np.zeros(layout.words.size, dtype=np.int32),
            by_source=np.zeros((layout.sources.max() + 1, 2), dtype=np.int64),
            totals=np.zeros(2, dtype=np.int64),
        )
        # Started freely, a chain settles on syllables, and never joins them into words.
        freedom = _FIRST_FREEDOM ** max(1 - sweep / _BURN_IN, 0.0)
        _sweep(layout, sample, counts, spelt, freedom, rng.permutation(len(layout.translated)), rng)
        yield sample.lengths > 0


def _lay_out(text: Text, corpus: Sequence[Unsegmented]) -> _Layout:
    # Untranslated utterances share one blank source, under which the model is monolingual.
    translations = [utterance.translation or ("",) for utterance in corpus]
    tokens = [word.casefold() for translation in translations for word in translation]
    source_edges = np.cumsum([0, *map(len, translations)])
    utterance = np.repeat(np.arange(len(corpus)), np.diff(text.edges))
    n_sources = np.diff(source_edges)[utterance]
    place = (np.arange(len(utterance)) - text.edges[utterance]) / np.diff(text.edges)[utterance]
    n_near = np.minimum(n_sources, _NEAR_WORDS)
    skipped = np.clip((place * n_sources).astype(np.int64) - n_near // 2, 0, n_sources - n_near)
    first_near = source_edges[utterance] + skipped
    sources = np.unique(tokens, return_inverse=True)[1]
    loans = loan_probabilities(text, tokens, first_near, n_near)
    translated = np.array([bool(u.translation) for u in corpus])
    return _Layout(
        text.words, text.edges, sources, source_edges, first_near, n_near, loans, translated
    )


@njit(cache=True, nogil=True)
def _sweep(
    layout: _Layout,
    sample: _Sample,
    counts: _Counts,
    spelt: NDArray[np.float64],
    freedom: float,
    order: NDArray[np.int64],
    rng: np.random.Generator,
) -> None:
    _count(layout, sample, counts, layout.edges[0], layout.edges[-1], 1)
    for u in order:
        _count(layout, sample, counts, layout.edges[u], layout.edges[u + 1], -1)
        jumps = _jumps(
            layout.source_edges[u + 1] - layout.source_edges[u], layout.translated[u], freedom
        )
        _draw(layout, sample, _filter(layout, counts, spelt, jumps, u), jumps, u, rng)
        _count(layout, sample, counts, layout.edges[u], layout.edges[u + 1], 1)


@njit(cache=True, nogil=True, inline="always")
def _slot(pairs: NDArray[np.int64], word: int, source: int) -> tuple[int, int]:
    """Where a pair is in the table, or would go, and its key. No key is 0."""
    key = (word << 31) + source + 1
    slot = ((key * 0x2545F4914F6CDD1D) >> 36) & (len(pairs) - 1)
    while pairs[slot, 0] != key and pairs[slot, 0] != 0:
        slot = (slot + 1) & (len(pairs) - 1)
    return slot, key


@njit(cache=True, nogil=True)
def _count(
    layout: _Layout, sample: _Sample, counts: _Counts, first: int, last: int, change: int
) -> None:
    """Add or remove the words that start in a range of positions."""
    pairs, by_word, by_source, totals = counts
    for i in range(first, last):
        if sample.lengths[i]:
            word = layout.words[i, sample.lengths[i] - 1]
            source = layout.sources[sample.links[i]]
            slot, key = _slot(pairs, word, source)
            pairs[slot, 0] = key
            pairs[slot, 1] += change
            by_source[source, 0] += change
            if pairs[slot, 1] == max(change, 0):
                by_source[source, 1] += change
                by_word[word] += change
                totals[0] += change
                totals[1] += change * (by_word[word] == max(change, 0))


@njit(cache=True, nogil=True)
def _jumps(n_sources: int, translated: bool, freedom: float) -> NDArray[np.float64]:
    """P(next source | source). Row 0 is the start of the utterance, and the last column its end."""
    jumps = np.empty((n_sources + 1, n_sources + 1))
    for row in range(n_sources + 1):
        for column in range(n_sources + 1):
            jumps[row, column] = 1.0 if abs(column - row) <= _SHORT_JUMP else _LONG_JUMP_WEIGHT
        # Without a translation every word is such a step, so the full penalty would leave few.
        _scale(jumps[row], freedom if translated else freedom**0.25)
        jumps[row, row] = _NEXT_WORD_WEIGHT if translated else _BLANK_END_WEIGHT
        _scale(jumps[row], 1 / jumps[row].sum())
    return jumps


@njit(cache=True, nogil=True, error_model="numpy")
def _filter(
    layout: _Layout,
    counts: _Counts,
    spelt: NDArray[np.float64],
    jumps: NDArray[np.float64],
    u: int,
) -> _Forward:
    first = layout.edges[u]
    last = layout.edges[u + 1]
    offset = layout.source_edges[u]
    sources = layout.sources[offset : layout.source_edges[u + 1]]
    n_near = layout.n_near[first]
    per_token = np.empty(len(sources))
    back_off = np.empty(len(sources))
    for j, source in enumerate(sources):
        per_token[j] = 1 / (counts.by_source[source, 0] + _PAIR_CONCENTRATION)
        back_off[j] = (_PAIR_CONCENTRATION + _DISCOUNT * counts.by_source[source, 1]) * per_token[j]
    per_pair = 1 / (counts.totals[0] + _LEXICON_CONCENTRATION)
    new_word = (_LEXICON_CONCENTRATION + _DISCOUNT * counts.totals[1]) * per_pair

    ends = np.zeros((last - first + 1, len(sources) + 1))
    words = np.empty((last - first, _MAX_WORD_SYMBOLS, n_near))
    scales = np.ones(len(ends))
    arriving = np.empty(n_near)
    ends[0, 0] = 1.0
    for i in range(last - first):
        near = layout.first_near[first + i] - offset
        arriving[:] = 0.0
        for row in range(near + n_near + 1):
            if ends[i, row]:
                for j in range(n_near):
                    arriving[j] += ends[i, row] * jumps[row, near + j]
        if arriving.sum() < 1 / _RESCALE:
            scales[i] = _RESCALE
            _scale(arriving, _RESCALE)
            for later in range(i, min(i + _MAX_WORD_SYMBOLS, len(ends))):
                _scale(ends[later], _RESCALE)
        for k in range(min(_MAX_WORD_SYMBOLS, last - first - i)):
            word = layout.words[first + i, k]
            known = counts.by_word[word]
            shared = new_word * spelt[first + i, k] + max(known - _DISCOUNT, 0.0) * per_pair
            for j in range(n_near):
                p = back_off[near + j] * (shared + _LOAN_WEIGHT * layout.loans[first + i, k, j])
                if known:
                    slot, _ = _slot(counts.pairs, word, sources[near + j])
                    p += max(counts.pairs[slot, 1] - _DISCOUNT, 0.0) * per_token[near + j]
                words[i, k, j] = arriving[j] * p
                ends[i + k + 1, near + j + 1] += arriving[j] * p
    return _Forward(ends, words, scales)


@njit(cache=True, nogil=True)
def _draw(
    layout: _Layout,
    sample: _Sample,
    forward: _Forward,
    jumps: NDArray[np.float64],
    u: int,
    rng: np.random.Generator,
) -> None:
    """Draw the utterance's words and links, from its end to its start."""
    first = layout.edges[u]
    last = layout.edges[u + 1]
    offset = layout.source_edges[u]
    sample.lengths[first:last] = 0
    end = last - first
    source = len(jumps) - 1
    by_length = np.empty(_MAX_WORD_SYMBOLS)
    while end:
        source = _pick(forward.ends[end] * jumps[:, source], rng.random()) - 1
        by_length[:] = 0.0
        scale = 1.0
        for k in range(min(_MAX_WORD_SYMBOLS, end)):
            start = end - k - 1
            j = offset + source - layout.first_near[first + start]
            if 0 <= j < layout.n_near[first]:
                by_length[k] = forward.words[start, k, j] * scale
            scale *= forward.scales[start]
        length = _pick(by_length, rng.random()) + 1
        end -= length
        sample.lengths[first + end] = length
        sample.links[first + end] = offset + source


@njit(cache=True, nogil=True)
def _scale(values: NDArray[np.float64], factor: float) -> None:
    """numba takes seconds longer to compile `array[part] *= factor`."""
    for k in range(len(values)):
        values[k] *= factor


@njit(cache=True, nogil=True)
def _pick(weights: NDArray[np.float64], draw: float) -> int:
    """An index with a weight above 0, in proportion to it."""
    rest = draw * weights.sum()
    picked = 0
    for k in range(len(weights)):
        if weights[k] > 0 and rest >= 0:
            rest -= weights[k]
            picked = k
    return picked
