"""The frames in which a CTC network writes each symbol of a given text."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from unwritten_models.speech.transcription.symbols import BLANK


def frames_needed(symbols: Sequence[int]) -> int:
    """A symbol that is written twice needs a blank between."""
    return len(symbols) + int(np.count_nonzero(np.diff(symbols) == 0))


def symbol_frames(log_probs: NDArray[np.float32], symbols: Sequence[int]) -> NDArray[np.int32]:
    """`(symbols, 2)`: each one's first frame and the frame after its last, on the best path."""
    if not 0 < frames_needed(symbols) <= len(log_probs):
        raise ValueError(f"{len(symbols)} symbols do not fit in {len(log_probs)} frames.")
    states = np.full(2 * len(symbols) + 1, BLANK)
    states[1::2] = symbols
    path = _viterbi(np.ascontiguousarray(log_probs), states)
    own = np.arange(1, len(states), 2)
    edges = np.searchsorted(path, own), np.searchsorted(path, own, side="right")
    return np.column_stack(edges).astype(np.int32)


@numba.njit(cache=True)
def _viterbi(log_probs: NDArray[np.float32], states: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each frame's place in `states`, which are the symbols with a blank around each."""
    moves = np.zeros((len(log_probs), len(states)), np.int8)
    best = np.full(len(states), -np.inf)
    best[0] = 0
    for t in range(len(log_probs)):
        for s in range(len(states) - 1, -1, -1):
            move = 0
            if s > 0 and best[s - 1] > best[s]:
                move = 1
            if s > 1 and states[s] != states[s - 2] and best[s - 2] > best[s - move]:
                move = 2
            moves[t, s] = move
            best[s] = best[s - move] + log_probs[t, states[s]]
    s = len(states) - (1 if best[-1] >= best[-2] else 2)
    path = np.empty(len(log_probs), np.int64)
    for t in range(len(log_probs) - 1, -1, -1):
        path[t] = s
        s -= moves[t, s]
    return path
