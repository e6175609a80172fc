"""Words from audio, grouped into types. docs/segmenters.md gives the whole method."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from unwritten_corpus.pauses import complement
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import FRAMES_PER_S, Span
from unwritten_models.cores import serial_blas
from unwritten_models.speech.inputs import GroupedWord, Spoken
from unwritten_models.speech.segmenters.word_types.better_pauses import with_better_pauses
from unwritten_models.speech.segmenters.word_types.cutting import Candidates, recut
from unwritten_models.speech.segmenters.word_types.embedding import Embedder, meanings
from unwritten_models.speech.segmenters.word_types.evidence import boundary_evidence
from unwritten_models.speech.segmenters.word_types.grouping import group, likeness_to_own_group
from unwritten_models.speech.segmenters.word_types.hearing import Ear, Heard
from unwritten_models.speech.segmenters.word_types.vectors import Rows

BATCH_FRAMES = 3600 * FRAMES_PER_S
"""Cuts are learned from about this much at a time, which bounds the memory."""

_THRESHOLD = 0.55
_MEANING_WEIGHT = 0.2
_CONFIDENCE_SLOPES = (8.5, 6.5)
_EVEN_CHANCE_LIKENESSES = (0.82, 0.74)
_LENGTH_WEIGHTS = (0.8, 0.0)
"""With no trust in the alignment, and with full trust. By sound alone, a short type is often an
affix, which many words share."""
_USUAL_FRAMES = 30


def word_types(corpus: Sequence[Spoken], seed: int) -> list[list[GroupedWord]]:
    """Words and pauses that tile each utterance. Words of one `group` are taken for one type."""
    tokens: dict[int, list[Span]] = {}
    vectors = []
    trusts: list[float] = []
    with serial_blas():
        for k, spans, own, trust in _tokens(corpus):
            tokens[k] = spans
            vectors.append(own)
            trusts += [trust] * len(spans)
        stacked = np.vstack(vectors) if vectors else np.zeros((0, 1), dtype=np.float32)
        del vectors
        groups = group(stacked, _THRESHOLD, np.random.default_rng(seed))
    lengths = [end - start for spans in tokens.values() for start, end in spans]
    chances = confidences(likeness_to_own_group(stacked, groups), lengths, trusts)
    rated = zip(groups.tolist(), chances, strict=True)
    words = {k: [GroupedWord(span, *next(rated)) for span in spans] for k, spans in tokens.items()}
    return [_with_pauses(words.get(k, []), u.n_frames) for k, u in enumerate(corpus)]


def _tokens(corpus: Sequence[Spoken]) -> Iterator[tuple[int, list[Span], Rows, float]]:
    """For each utterance with speech: its number, tokens, their vectors, the alignment's trust."""
    numbers = [k for k, utterance in enumerate(corpus) if utterance.speech]
    if not numbers:
        return
    spoken = with_better_pauses([corpus[k] for k in numbers])
    ear = Ear.fit(spoken)
    n_batches = min(-(-sum(u.n_frames for u in spoken) // BATCH_FRAMES), len(spoken))
    embedder = None
    for first in tracked(range(n_batches), "hours of speech cut into words"):
        # Each batch is spread over the corpus, so the first one's embedder suits them all.
        batch = [ear.hear(utterance) for utterance in spoken[first::n_batches]]
        curves, trust = boundary_evidence(batch)
        candidates = [Candidates.at_peaks(*each, trust) for each in zip(batch, curves, strict=True)]
        embedder = embedder or Embedder.fit(batch, [each.tokens() for each in candidates])
        recut(candidates, embedder, trust)
        for k, each in zip(numbers[first::n_batches], candidates, strict=True):
            spans = each.tokens()
            yield k, spans, _vectors(each.heard, spans, embedder), trust


def _vectors(heard: Heard, spans: Sequence[Span], embedder: Embedder) -> Rows:
    """Two tokens need to sound less alike if the same translation word is aligned to both."""
    meant = _MEANING_WEIGHT**0.5 * meanings(heard.spoken, spans)
    return np.hstack([embedder.embed(heard, spans), meant])


def confidences(
    likeness: NDArray[np.float64], n_frames: Sequence[int], trusts: Sequence[float]
) -> list[float]:
    """Nothing speaks for a token that is alone in its type, whose likeness is NaN."""
    slope, even, length_weight = (
        np.interp(trusts, (0, 1), ends)
        for ends in (_CONFIDENCE_SLOPES, _EVEN_CHANCE_LIKENESSES, _LENGTH_WEIGHTS)
    )
    odds = slope * (likeness - even) + length_weight * np.log(np.divide(n_frames, _USUAL_FRAMES))
    chances = np.nan_to_num(expit(odds))
    return [round(chance, 3) for chance in chances.tolist()]


def _with_pauses(words: Sequence[GroupedWord], n_frames: int) -> list[GroupedWord]:
    pauses = [GroupedWord(span) for span in complement([word.span for word in words], n_frames)]
    return sorted([*words, *pauses], key=lambda word: word.span)
