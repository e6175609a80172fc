"""Forced alignment of a transcription, by grapheme HMMs trained on the corpus from a flat start."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.pauses import inside
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import Span
from unwritten_models.speech.encoders.cepstra import N_CEPSTRA, cepstra
from unwritten_models.speech.hmm.codebooks import encode
from unwritten_models.speech.hmm.leave_one_out import Lattice, Trainer, Tuning
from unwritten_models.speech.hmm.state_counts import Rows, number
from unwritten_models.speech.hmm.trellis import GraphBuilder, Occupancy, StateGraph
from unwritten_models.speech.inputs import Spoken

Spelling = Sequence[Sequence[str]]
"""The graphemes of each word."""

_TUNING = Tuning(acoustic_weight=0.4, filler_stay=0.97, band_rows=700)
_PAUSE = 0.1
_EDGE_PAUSE = 0.5
_PAUSE_ODDS_IN_SPEECH = 0.9
_PAUSE_ODDS_OUTSIDE = 2.0
_ROUNDS = 12


def force_align(
    corpus: Sequence[Spoken], spelt: Sequence[Spelling]
) -> list[list[list[Span]] | None]:
    """For each utterance, for each word, one span of at least a frame for each grapheme.

    The graphemes of a word touch. An utterance gets None if it has no grapheme, or more graphemes
    than frames. Translations are not used, and the result is always the same.
    """
    timed: list[list[list[Span]] | None] = [None] * len(corpus)
    usable = [
        k
        for k, (utterance, words) in enumerate(zip(corpus, spelt, strict=True))
        if 0 < sum(map(len, words)) <= utterance.n_frames
    ]
    if not usable:
        return timed
    texts = [[word for word in spelt[k] if word] for k in usable]
    lattices = _lattices([corpus[k] for k in usable], texts)
    features = [cepstra(corpus[k].log_mel)[:, : 2 * N_CEPSTRA] for k in usable]
    codes = encode(features, np.random.default_rng(0))
    trainer = Trainer(lattices, [_graph(each.is_filler) for each in lattices], codes, _TUNING)
    trainer.start(range(len(usable)))
    trainer.sweep(tracked(list(range(len(usable))) * _ROUNDS, "utterances aligned"))
    for k, lattice, occupancy in zip(usable, lattices, trainer.alignments, strict=True):
        n_graphemes = sum(map(len, spelt[k]))
        spans = iter(
            _grapheme_spans(occupancy, lattice.is_filler, n_graphemes)
            if occupancy
            else pairwise(n * corpus[k].n_frames // n_graphemes for n in range(n_graphemes + 1))
        )
        timed[k] = [[next(spans) for _ in word] for word in spelt[k]]
    return timed


def _lattices(corpus: Sequence[Spoken], texts: Sequence[Spelling]) -> list[Lattice]:
    names = [_row_names(words, u.n_frames) for u, words in zip(corpus, texts, strict=True)]
    states, letters = zip(*names, strict=True)
    lattices = []
    for utterance, state, letter, state_names in zip(
        corpus, number(states), number(letters), states, strict=True
    ):
        is_pause = np.array([name is None for name in state_names])
        speech = inside(utterance.speech, utterance.n_frames)
        if speech.sum() < (~is_pause).sum():  # The detector missed what the transcriber heard.
            speech[:] = True
        lattices.append(
            Lattice(
                rows=Rows(state, letter, speech.sum() / (~is_pause).sum()),
                is_filler=is_pause,
                progress=np.cumsum(speech) / speech.sum(),
                hold=np.ones(len(speech)),
                filler_odds=np.where(speech, _PAUSE_ODDS_IN_SPEECH, _PAUSE_ODDS_OUTSIDE),
            )
        )
    return lattices


def _row_names(words: Spelling, n_frames: int) -> tuple[list[Hashable], list[Hashable]]:
    """Each half of a grapheme next to its neighbour, and the same half anywhere. None: a pause."""
    n_parts = 2 if n_frames >= 2 * sum(map(len, words)) else 1
    states: list[Hashable] = [None]
    letters: list[Hashable] = [None]
    for word in words:
        padded = ["", *(grapheme.casefold() for grapheme in word), ""]
        for before, grapheme, after in zip(padded, padded[1:], padded[2:], strict=False):
            states += [(grapheme, 0, before), (grapheme, 1, after)][:n_parts]
            letters += [(grapheme, 0), (grapheme, 1)][:n_parts]
        states.append(None)
        letters.append(None)
    return states, letters


def _graph(is_pause: NDArray[np.bool_]) -> StateGraph:
    builder = GraphBuilder()
    pauses = np.flatnonzero(is_pause).tolist()
    ready = builder.optional_filler(0, _EDGE_PAUSE, 0)
    for before, after in pairwise(pauses):
        spoken = builder.word(ready, 1.0, range(before + 1, after))
        ready = builder.optional_filler(
            spoken, _EDGE_PAUSE if after == pauses[-1] else _PAUSE, after
        )
    return builder.build()


def _grapheme_spans(
    occupancy: Occupancy, is_pause: NDArray[np.bool_], n_graphemes: int
) -> list[Span]:
    """Each edge at its posterior median, which is the least wrong on average."""
    n_frames = int(occupancy.step[-1]) + 1
    totals = np.bincount(occupancy.step, occupancy.share)
    middles = np.cumsum(totals) - totals / 2
    median_row = occupancy.row[
        np.searchsorted(np.cumsum(occupancy.share, dtype=np.float64), middles)
    ]
    starts = np.searchsorted(np.maximum.accumulate(median_row), np.arange(len(is_pause) + 1))
    # Medians keep a frame for every row but a pause. Dropping small shares can break that.
    least = np.append(0, np.cumsum(~is_pause))
    starts = np.minimum(np.maximum.accumulate(starts - least), n_frames - least[-1]) + least
    rows = np.flatnonzero(~is_pause).reshape(n_graphemes, -1)
    return list(zip(starts[rows[:, 0]].tolist(), starts[rows[:, -1] + 1].tolist(), strict=True))
