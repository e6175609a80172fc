"""Forward-backward over a loop of words, in which any word may follow any other.

A word is a chain of rows, as in trellis.py, and a filler may come between two words. Nothing here
stops a word from coming twice, or never.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from unwritten_models.speech.hmm.trellis import Floats, Indices, Occupancy, sparse_occupancy


class WordLoop(NamedTuple):
    """Each step can be in the words from `first_word` to before `end_word`, or in the filler.

    Both rise with the steps, and those words' rows lie in the band that opens at `first_row`.
    """

    word_start: NDArray[np.intp]  # (words,) its first row
    word_stop: NDArray[np.intp]  # (words,) the row after its last
    first_row: Indices  # (steps,)
    first_word: NDArray[np.intp]  # (steps,)
    end_word: NDArray[np.intp]  # (steps,)
    hold: Floats  # (steps,) the weight of a word running on from the step before
    filler_chance: float
    filler_stay: float


def loop_occupancy(
    loop: WordLoop, likelihood: NDArray[np.float32], stay: Floats, entry: Floats
) -> tuple[Occupancy, Floats]:
    """Where the path is at each step, and the posterior of each open word starting there.

    `likelihood` is `(steps, width)`, as a ratio to the filler's. `stay` is each row's chance of
    looping. `entry[step, k]` weighs starting word `first_word[step] + k` at that step.
    """
    shares, starts, scale = _forward(loop, likelihood, stay, entry)
    _backward(loop, likelihood, stay, entry, scale, shares, starts)
    return sparse_occupancy(shares.astype(np.float32), loop.first_row, scale), starts


@njit(cache=True, nogil=True, error_model="numpy")
def _forward(
    loop: WordLoop, likelihood: NDArray[np.float32], stay: Floats, entry: Floats
) -> tuple[Floats, Floats, Floats]:
    """The forward chances of each row and of each start, and what they were divided by.

    One more scale is the chance of then being between words.
    """
    n_steps = len(likelihood)
    forward = np.zeros(likelihood.shape)
    starts = np.zeros(entry.shape)
    scale = np.empty(n_steps + 1)
    mass = np.zeros(len(stay))
    filler = 0.0
    ended = 1.0
    for step in range(n_steps):
        first_row = loop.first_row[step]
        hold = loop.hold[step]
        ready = ended * (1 - loop.filler_chance) + filler * (1 - loop.filler_stay)
        filler = ended * loop.filler_chance + filler * loop.filler_stay
        total = filler
        for k, word in enumerate(range(loop.first_word[step], loop.end_word[step])):
            inflow = starts[step, k] = ready * entry[step, k]
            for row in range(loop.word_start[word], loop.word_stop[word]):
                held = mass[row] * hold
                mass[row] = (held * stay[row] + inflow) * likelihood[step, row - first_row]
                inflow = held * (1 - stay[row])
                total += mass[row]
        scale[step] = total
        inverse = 1 / total
        filler *= inverse
        ended = 0.0
        for word in range(loop.first_word[step], loop.end_word[step]):
            last = loop.word_stop[word] - 1
            for row in range(loop.word_start[word], last + 1):
                forward[step, row - first_row] = mass[row] = mass[row] * inverse
            ended += mass[last] * (1 - stay[last])
    scale[n_steps] = ended + filler * (1 - loop.filler_stay)
    return forward, starts, scale


@njit(cache=True, nogil=True, error_model="numpy")
def _backward(
    loop: WordLoop,
    likelihood: NDArray[np.float32],
    stay: Floats,
    entry: Floats,
    scale: Floats,
    shares: Floats,
    starts: Floats,
) -> None:
    """Turn the forward chances in `shares` and `starts` into posteriors."""
    n_steps = len(likelihood)
    # The scaled chances of all that follows, from a row, the filler or a word's end.
    ahead = np.zeros(len(stay))
    after_word = 1 / scale[n_steps]
    after_filler = after_word * (1 - loop.filler_stay)
    for step in range(n_steps - 1, -1, -1):
        first_row = loop.first_row[step]
        hold = loop.hold[min(step + 1, n_steps - 1)]
        inverse = 1 / scale[step]
        any_word = 0.0
        for k, word in enumerate(range(loop.first_word[step], loop.end_word[step])):
            onward = after_word
            for row in range(loop.word_stop[word] - 1, loop.word_start[word] - 1, -1):
                held = ahead[row] * hold
                backward = held * stay[row] + onward * (1 - stay[row])
                onward = held
                shares[step, row - first_row] *= backward
                ahead[row] = backward * likelihood[step, row - first_row] * inverse
            starts[step, k] *= ahead[loop.word_start[word]]
            any_word += entry[step, k] * ahead[loop.word_start[word]]
        filler = after_filler * inverse
        after_word = filler * loop.filler_chance + any_word * (1 - loop.filler_chance)
        after_filler = filler * loop.filler_stay + any_word * (1 - loop.filler_stay)
