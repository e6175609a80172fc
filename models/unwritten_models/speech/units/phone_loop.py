"""Inference in a loop of left-to-right units. Likelihoods are `(frames, units, states)`.

A path enters a unit at its first state and leaves from its last. It may stop in any state, so
that a stretch of any length has a path.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

STATES = 3
STAY = 0.5

_NEGLIGIBLE = 1e-12


@njit(cache=True, nogil=True, error_model="numpy")
def forward_backward(
    likelihoods: NDArray[np.float32], entry: NDArray[np.float64], entries: NDArray[np.float64]
) -> NDArray[np.float32]:
    """The posterior of each state. How often each unit is entered is added to `entries`."""
    n_frames, n_units, _ = likelihoods.shape
    forward = np.zeros((n_frames + 1, n_units, STATES))
    leaving = np.ones(n_frames + 1)
    scale = np.empty(n_frames)
    for t in range(n_frames):
        for unit in range(n_units):
            arriving = leaving[t] * entry[unit]
            for state in range(STATES):
                here = forward[t, unit, state]
                forward[t + 1, unit, state] = (arriving + STAY * here) * likelihoods[t, unit, state]
                arriving = (1 - STAY) * here
        scale[t] = 1 / forward[t + 1].sum()
        for unit in range(n_units):
            for state in range(STATES):
                forward[t + 1, unit, state] *= scale[t]
        leaving[t + 1] = (1 - STAY) * forward[t + 1, :, -1].sum()

    occupancy = np.zeros(likelihoods.shape, dtype=np.float32)
    backward = np.ones((n_units, STATES))
    for t in range(n_frames - 1, -1, -1):
        entering = 0.0
        for unit in range(n_units):
            for state in range(STATES):
                posterior = forward[t + 1, unit, state] * backward[unit, state]
                if posterior > _NEGLIGIBLE:
                    occupancy[t, unit, state] = posterior
                backward[unit, state] *= likelihoods[t, unit, state] * scale[t]
            entering += entry[unit] * backward[unit, 0]
            entries[unit] += leaving[t] * entry[unit] * backward[unit, 0]
        for unit in range(n_units):
            for state in range(STATES):
                onward = backward[unit, state + 1] if state + 1 < STATES else entering
                backward[unit, state] = STAY * backward[unit, state] + (1 - STAY) * onward
    return occupancy


@njit(cache=True, nogil=True)
def best_path(
    log_likelihoods: NDArray[np.float32], log_entry: NDArray[np.float64]
) -> NDArray[np.int64]:
    """The unit and the state of each frame, `(frames, 2)`."""
    n_frames, n_units, _ = log_likelihoods.shape
    stay = np.log(STAY)
    move = np.log(1 - STAY)
    best = np.full((n_units, STATES), -np.inf)
    moved = np.zeros(log_likelihoods.shape, dtype=np.bool_)
    last_unit = np.zeros(n_frames, dtype=np.int64)
    for t in range(n_frames):
        last_unit[t] = best[:, -1].argmax()
        leaving = best[last_unit[t], -1] + move if t else 0.0
        for unit in range(n_units):
            arriving = leaving + log_entry[unit]
            for state in range(STATES):
                here = best[unit, state]
                moved[t, unit, state] = arriving > here + stay
                best[unit, state] = max(arriving, here + stay) + log_likelihoods[t, unit, state]
                arriving = here + move

    path = np.empty((n_frames, 2), dtype=np.int64)
    unit, state = divmod(int(best.argmax()), STATES)
    for t in range(n_frames - 1, -1, -1):
        path[t, 0] = unit
        path[t, 1] = state
        if moved[t, unit, state]:
            unit, state = (unit, state - 1) if state else (last_unit[t], STATES - 1)
    return path
