"""CTC prefix beam search (Hannun et al. 2014), with the language model and the word list."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from unwritten_models.speech.transcription.language_model import (
    NO_NODE,
    ROOT,
    LanguageModel,
    WordList,
    child,
    follow,
)
from unwritten_models.speech.transcription.symbols import BLANK, FRAMES_PER_S, GAP

LogProbs = NDArray[np.float32]
"""`(frames, symbols)`."""

BEAM = 32

_MOST_TRIED = 8
_LEAST_LOG_PROB = -9.0
"""In each frame, only so many symbols are tried, and none that is less likely than this."""
_BEHIND = 14.0
"""A text is given up once it is this far behind the best."""
_NEVER = -1e30
_PAUSE_FRAMES = 0.4 * FRAMES_PER_S
"""No two letters of one word are so far apart."""

_TEXT = np.dtype(
    [
        ("name", np.int64),  # A hash of its symbols.
        ("last", np.int64),  # Its last symbol.
        ("step", np.int64),  # Where it ends in the trail.
        ("context", np.int64),  # Its node in the language model.
        ("word", np.int64),  # Its last word's node in the word list.
        ("ends_blank", np.float64),  # Its log-probability by sound, if the last frame is a blank.
        ("ends_symbol", np.float64),  # And if it is not.
        ("prior", np.float64),  # What `Weights` add.
    ]
)
_STEP = np.dtype([("symbol", np.int32), ("before", np.int32)])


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
    texts, trail = _search(_with_gaps_at_pauses(log_probs), language, words, as_floats, beam)
    scores = np.logaddexp(texts["ends_blank"], texts["ends_symbol"]) + texts["prior"]
    shares = np.exp(scores - np.logaddexp.reduce(scores))
    steps = trail.tolist()
    order = np.argsort(-scores, kind="stable")
    return [Candidate(_read(steps, int(texts["step"][k])), float(shares[k])) for k in order]


def _with_gaps_at_pauses(log_probs: LogProbs) -> LogProbs:
    """A network that learned from single sentences would run one sentence into the next."""
    marked = np.array(log_probs, order="C")
    letters = np.flatnonzero(log_probs.argmax(axis=1) > GAP)
    for k in np.flatnonzero(np.diff(letters) > _PAUSE_FRAMES):
        first, end = letters[k] + 1, letters[k + 1]
        frame = first + log_probs[first:end, GAP].argmax()
        marked[frame] = -_BEHIND
        marked[frame, GAP] = 0
    return marked


def _read(steps: Sequence[tuple[int, int]], last: int) -> list[int]:
    symbols = []
    while last:
        symbol, last = steps[last]
        symbols.append(symbol)
    return symbols[::-1]


@numba.njit(cache=True)
def _search(
    log_probs: LogProbs, language: LanguageModel, words: WordList, weights: Weights, beam: int
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """The last beam, and the trail that its texts are read from.

    It is all loops, since numba takes seconds to compile each operation on whole arrays.
    """
    texts = np.zeros(beam * (_MOST_TRIED + 1), _TEXT)
    earlier = np.zeros(beam, _TEXT)
    trail = np.zeros(1 + beam * len(log_probs), _STEP)
    # A text starts as if after a gap, so that it cannot start with one.
    earlier[0].last = GAP
    earlier[0].context = follow(language, ROOT, BLANK)[1]
    earlier[0].ends_symbol = _NEVER
    n_kept = n_steps = 1
    for t in range(len(log_probs)):
        frame = log_probs[t]
        for k in range(n_kept):
            old = earlier[k]
            texts[k] = old
            texts[k].ends_blank = _heard(old) + frame[BLANK]
            # Two gaps are one, whatever lies between them.
            held = _heard(old) if old.last == GAP else old.ends_symbol
            texts[k].ends_symbol = held + frame[old.last]

        n_texts = n_kept
        for symbol in _likeliest(frame[1:].astype(np.float64), _MOST_TRIED, _LEAST_LOG_PROB):
            symbol += 1
            for k in range(n_kept):
                old = earlier[k]
                if symbol == old.last and symbol == GAP:
                    continue
                sound = frame[symbol] + (old.ends_blank if symbol == old.last else _heard(old))
                name = old.name * 6364136223846793005 + symbol
                same = 0
                while same < n_kept and texts[same].name != name:
                    same += 1
                if same < n_kept:
                    texts[same].ends_symbol = np.logaddexp(texts[same].ends_symbol, sound)
                    continue
                texts[n_texts] = old
                new = texts[n_texts]
                _extend(language, words, weights, new, symbol)
                new.name, new.ends_blank, new.ends_symbol = name, _NEVER, sound
                n_texts += 1

        totals = np.empty(n_texts)
        top = -np.inf
        for k in range(n_texts):
            totals[k] = _heard(texts[k]) + texts[k].prior
            top = max(top, totals[k])
        best = _likeliest(totals, beam, top - _BEHIND)
        for place in range(len(best)):
            text = texts[best[place]]
            if best[place] >= n_kept:
                trail[n_steps].symbol, trail[n_steps].before = text.last, text.step
                text.step = n_steps
                n_steps += 1
            earlier[place] = text
        n_kept = len(best)

    for k in range(n_kept):
        text = earlier[k]
        if text.last == GAP:
            # A gap at the end parts no words.
            text.prior -= weights.symbol + weights.word
            text.step = trail[text.step].before
        _extend(language, words, weights, text, BLANK)
    return earlier[:n_kept], trail[:n_steps]


@numba.njit(cache=True)
def _extend(
    language: LanguageModel, words: WordList, weights: Weights, text: Any, symbol: int
) -> None:
    """Add a symbol to a text's prior, and move on in the two tries."""
    log_prob, text.context = follow(language, text.context, symbol)
    # A new word pays as soon as it leaves the list, so that rivals are compared fairly.
    if symbol in (GAP, BLANK):
        after = ROOT
        is_new = text.word > ROOT and words.uses[text.word] == 0
    else:
        after = child(words.first_child, words.symbol, text.word, symbol)
        is_new = text.word != NO_NODE and after == NO_NODE
    bonus = weights.symbol + weights.word * (symbol == GAP) + weights.new_word * is_new
    text.prior += weights.language * log_prob + bonus
    text.last, text.word = symbol, after


@numba.njit(cache=True)
def _heard(text: Any) -> float:
    return np.logaddexp(text.ends_blank, text.ends_symbol)


@numba.njit(cache=True)
def _likeliest(scores: NDArray[np.float64], most: int, least_score: float) -> NDArray[np.int64]:
    """The places of the highest scores, the highest first."""
    best = np.empty(most + 1, np.int64)
    n_best = 0
    for k in range(len(scores)):
        if scores[k] > least_score:
            place = n_best
            while place and scores[best[place - 1]] < scores[k]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = k
            n_best = min(n_best + 1, most)
    return best[:n_best]
