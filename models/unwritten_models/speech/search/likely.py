"""Further occurrences of the user's words by their sound alone, where there is no transcriber.

Each word is sought in the transcribed utterances too, with examples from other utterances only.
How often a match of each strength is right there says how far to trust it elsewhere.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from unwritten_corpus.progress import tracked
from unwritten_models.speech.search.by_sound import likenesses, times_s
from unwritten_models.speech.search.by_text import WHOLE_WORD, Letters
from unwritten_models.speech.search.index import Index
from unwritten_models.speech.search.scanning import Match, Numbers
from unwritten_models.speech.search.space import ROWS_PER_S, Floats
from unwritten_models.speech.search.written import spoken_examples

_SHORTEST_ROWS = 0.3 * ROWS_PER_S
_EXAMPLES_PER_WORD = 2
_MOST_EXAMPLES = 400
_FEWEST_RIGHT = 10
_LEAST_STRENGTH = 2.0


class _Candidate(NamedTuple):
    """`strength` is by how many standard deviations it beats the example's usual best match."""

    word: str
    template: Floats
    utterance: int
    end: int
    strength: float
    is_right: bool


def likely_by_sound(
    index: Index, words: Mapping[str, Letters], least_chance: float
) -> list[tuple[str, Match]]:
    """`words` has the commonest first. A score is the chance that the word is there.

    There are none if too few words recur in the transcriptions for that chance to be known.
    """
    if not (len(index.audible(is_spelt=False)) and len(index.audible(is_spelt=True))):
        return []
    candidates = [*_candidates(index, words)]
    trials = [own for own in candidates if index.utterances[own.utterance].is_spelt]
    trials.sort(key=lambda own: own.strength)
    if sum(own.is_right for own in trials) < _FEWEST_RIGHT:
        return []
    # One more trial, the strongest and wrong, keeps a short run of luck from being a certainty.
    chances = isotonic_regression([*(own.is_right for own in trials), False]).x[:-1]
    strengths = [own.strength for own in trials]

    found = []
    for word, template, utterance, end, strength, is_written in candidates:
        chance = float(np.interp(strength, strengths, chances))
        if chance >= least_chance and not (is_written or index.utterances[utterance].is_spelt):
            span_s = times_s(index.sounds, template, utterance, end)
            found.append((word, Match(utterance, *span_s, chance)))
    return found


def _candidates(index: Index, words: Mapping[str, Letters]) -> Iterator[_Candidate]:
    """For each word, its strongest match in each utterance where that stands out at all."""
    audible = index.audible()
    n_left = _MOST_EXAMPLES
    for word in tracked([*words], "words sought by their sound"):
        if n_left <= 0:
            return
        whole = [o for o in index.transcript.find([words[word]]) if o.match.score == WHOLE_WORD]
        has_word = {found.match.utterance for found in whole}
        examples = spoken_examples(index, whole)
        sources = [k for k in examples if len(examples[k]) >= _SHORTEST_ROWS][:_EXAMPLES_PER_WORD]
        n_left -= len(sources)
        best: dict[int, _Candidate] = {}
        for source in sources:
            others = audible[audible != source]
            strengths, ends = _strengths(index, examples[source], others)
            for k in np.flatnonzero(strengths > _LEAST_STRENGTH):
                utterance = int(others[k])
                place = utterance, ends[k], strengths[k], utterance in has_word
                if utterance not in best or strengths[k] > best[utterance].strength:
                    best[utterance] = _Candidate(word, examples[source], *place)
        yield from best.values()


def _strengths(
    index: Index, template: Floats, among: Numbers
) -> tuple[NDArray[np.float64], Numbers]:
    peaks = likenesses(index.sounds, template, among)
    # Words that are common would hide among their own matches if the upper half counted.
    low, middle = np.quantile(np.maximum(peaks.scores, 0), (0.16, 0.5))
    return (peaks.scores - middle) / max(middle - low, 0.01), peaks.ends
