"""CTC prefix beam search (Hannun et al. 2014), with the language model and the word list."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from unwritten_models.speech.transcription.language_model import (
    NO_NODE,
    ROOT,
    LanguageModel,
    Numbers,
    WordList,
    child,
    follow,
)
from unwritten_models.speech.transcription.symbols import BLANK, GAP

LogProbs = NDArray[np.float32]
"""`(frames, symbols)`."""

BEAM = 32

_MOST_TRIED = 8
_LEAST_LOG_PROB = -9.0
"""In each frame, only so many symbols are tried, and none that is less likely than this."""
_BEHIND = 14.0
"""A text is given up once it is this far behind the best."""
_NEVER = -1e30

# What is known of each text in the beam. `_TEXT` is a hash of its symbols.
_TEXT, _LAST, _CONTEXT, _WORD, _TRAIL = range(5)
_ENDS_BLANK, _ENDS_SYMBOL, _PRIOR = range(3)


class Weights(NamedTuple):
    """What is added to a text's log-probability by sound.

    That is `language` times its log-probability as text, `symbol` for each of its symbols,
    `word` for each of its words, and `new_word` for each that is not in the list.
    """

    language: float = 0.6
    symbol: float = 1.0
    word: float = 0.0
    new_word: float = -1.0


class Candidate(NamedTuple):
    symbols: list[int]
    probability: float
    """Among the texts that were found."""


def search(
    log_probs: LogProbs,
    language: LanguageModel,
    words: WordList,
    weights: Weights,
    beam: int = BEAM,
) -> list[Candidate]:
    """The likeliest texts, the best first."""
    as_floats = Weights(*map(float, weights))
    scores, ends, trail = _search(np.ascontiguousarray(log_probs), language, words, as_floats, beam)
    shares = np.exp(scores - np.logaddexp.reduce(scores))
    order = np.argsort(-scores, kind="stable")
    return [Candidate(_read(trail, ends[k]).tolist(), float(shares[k])) for k in order]


@numba.njit(cache=True)
def _search(
    log_probs: LogProbs, language: LanguageModel, words: WordList, weights: Weights, beam: int
) -> tuple[NDArray[np.float64], NDArray[np.int64], Numbers]:
    """Each text's score and its end in the trail, whose rows are a symbol and the row before."""
    room = beam * (_MOST_TRIED + 1)
    texts, scores = np.zeros((room, 5), np.int64), np.zeros((room, 3))
    trail = np.zeros((1 + beam * len(log_probs), 2), np.int32)
    # A text starts as if after a gap, so that it cannot start with one.
    texts[0, _LAST], texts[0, _CONTEXT] = GAP, follow(language, ROOT, BLANK)[1]
    scores[0, _ENDS_SYMBOL] = _NEVER
    n_kept = n_rows = 1
    for frame in log_probs:
        ended_blank = scores[:n_kept, _ENDS_BLANK].copy()
        heard = np.logaddexp(ended_blank, scores[:n_kept, _ENDS_SYMBOL])
        for k in range(n_kept):
            scores[k, _ENDS_BLANK] = heard[k] + frame[BLANK]
            # Two gaps are one, whatever lies between them.
            held = heard[k] if texts[k, _LAST] == GAP else scores[k, _ENDS_SYMBOL]
            scores[k, _ENDS_SYMBOL] = held + frame[texts[k, _LAST]]

        n_texts = n_kept
        likely = 1 + np.flatnonzero(frame[1:] > _LEAST_LOG_PROB)
        for symbol in likely[np.argsort(-frame[likely])[:_MOST_TRIED]]:
            for k in range(n_kept):
                is_repeat = symbol == texts[k, _LAST]
                if is_repeat and symbol == GAP:
                    continue
                sound = frame[symbol] + (ended_blank[k] if is_repeat else heard[k])
                text = texts[k, _TEXT] * 6364136223846793005 + symbol
                same = 0
                while same < n_kept and texts[same, _TEXT] != text:
                    same += 1
                if same < n_kept:
                    scores[same, _ENDS_SYMBOL] = np.logaddexp(scores[same, _ENDS_SYMBOL], sound)
                    continue
                prior, context, word = _extend(language, words, weights, texts[k], symbol)
                texts[n_texts] = text, symbol, context, word, texts[k, _TRAIL]
                scores[n_texts] = _NEVER, sound, scores[k, _PRIOR] + prior
                n_texts += 1

        totals = _totals(scores[:n_texts])
        best = np.argsort(-totals)[:beam]
        best = best[totals[best] > totals[best[0]] - _BEHIND]
        for k in best[best >= n_kept]:
            trail[n_rows, 0], trail[n_rows, 1] = texts[k, _LAST], texts[k, _TRAIL]
            texts[k, _TRAIL] = n_rows
            n_rows += 1
        n_kept = len(best)
        texts[:n_kept], scores[:n_kept] = texts[best], scores[best]

    for k in range(n_kept):
        # A gap at the end parts no words.
        scores[k, _PRIOR] -= (weights.symbol + weights.word) * (texts[k, _LAST] == GAP)
        scores[k, _PRIOR] += _extend(language, words, weights, texts[k], BLANK)[0]
    return _totals(scores[:n_kept]), texts[:n_kept, _TRAIL].copy(), trail


@numba.njit(cache=True)
def _extend(
    language: LanguageModel, words: WordList, weights: Weights, text: NDArray[np.int64], symbol: int
) -> tuple[float, int, int]:
    """What a further symbol adds to a text's prior, and its nodes in the two tries after it."""
    log_prob, context = follow(language, text[_CONTEXT], symbol)
    word = text[_WORD]
    # A new word pays as soon as it leaves the list, so that rivals are compared fairly.
    if symbol in (GAP, BLANK):
        after = ROOT
        is_new = word > ROOT and words.count[word] == 0
    else:
        after = child(words.first_child, words.symbol, word, symbol)
        is_new = word != NO_NODE and after == NO_NODE
    bonus = weights.symbol + weights.word * (symbol == GAP) + weights.new_word * is_new
    return weights.language * log_prob + bonus, context, after


@numba.njit(cache=True)
def _totals(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.logaddexp(scores[:, _ENDS_BLANK], scores[:, _ENDS_SYMBOL]) + scores[:, _PRIOR]


@numba.njit(cache=True)
def _read(trail: Numbers, row: int) -> Numbers:
    """A gap at the end is dropped."""
    if row and trail[row, 0] == GAP:
        row = trail[row, 1]
    symbols = []
    while row:
        symbols.append(trail[row, 0])
        row = trail[row, 1]
    return np.array(symbols[::-1], np.int32)
