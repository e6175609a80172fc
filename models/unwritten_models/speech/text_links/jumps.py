"""An HMM in which each word of one side picks a word of the other, or none (Vogel et al. 1996)."""

import numba
import numpy as np

from unwritten_models.speech.text_links.grid import Floats

NEAR = 3
"""A jump of up to this many words has its own weight. All longer ones share the last."""
N_JUMPS = 2 * NEAR + 2


@numba.njit(cache=True)
def pick_words(odds: Floats, unlinked: float, jumps: Floats, counts: Floats) -> Floats:
    """The posterior of each link, from `odds` of `(pickers, picked)` and those of picking none.

    The state is the word last picked: 0 before any, and then from 1. Adds to `counts[0]` how often
    each jump is taken, and to `counts[1]` how often the weights alone would have it taken.
    """
    n_pickers, n_picked = odds.shape
    far = jumps[-1]
    totals = np.full(n_picked + 1, far * n_picked)
    for state in range(n_picked + 1):
        for word in _near(state, n_picked):
            totals[state] += jumps[word - state + NEAR] - far

    forward = np.zeros((n_pickers + 1, n_picked + 1))
    forward[0, 0] = 1
    linking = np.zeros((n_pickers, n_picked + 1))
    scales = np.zeros(n_pickers)
    for i in range(n_pickers):
        leaving = forward[i] / totals
        linking[i, 1:] = far * leaving.sum()
        for state in range(n_picked + 1):
            for word in _near(state, n_picked):
                linking[i, word] += leaving[state] * (jumps[word - state + NEAR] - far)
        linking[i, 1:] *= odds[i]
        forward[i + 1] = linking[i] + unlinked * forward[i]
        scales[i] = forward[i + 1].sum()
        forward[i + 1] /= scales[i]

    posteriors = np.zeros((n_pickers, n_picked))
    backward = np.ones(n_picked + 1)
    for i in range(n_pickers - 1, -1, -1):
        backward /= scales[i]
        posteriors[i] = linking[i, 1:] * backward[1:]
        arriving = odds[i] * backward[1:]
        anywhere = arriving.sum()
        for state in range(n_picked + 1):
            leaving_state = forward[i, state] / totals[state]
            near = _near(state, n_picked)
            onward = 0.0
            distant = anywhere
            for word in near:
                taken = jumps[word - state + NEAR] * arriving[word - 1]
                counts[0, word - state + NEAR] += leaving_state * taken
                onward += taken
                distant -= arriving[word - 1]
            distant = far * max(distant, 0.0)
            counts[0, -1] += leaving_state * distant
            onward += distant
            offered = leaving_state * onward / totals[state]
            for word in near:
                counts[1, word - state + NEAR] += offered * jumps[word - state + NEAR]
            counts[1, -1] += offered * far * (n_picked - len(near))
            backward[state] = onward / totals[state] + unlinked * backward[state]
    return posteriors


@numba.njit(cache=True)
def _near(state: int, n_words: int) -> range:
    return range(max(1, state - NEAR), min(n_words, state + NEAR) + 1)
