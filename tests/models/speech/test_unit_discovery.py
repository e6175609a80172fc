from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest

from helpers.planted_words import as_speech, sentences, shuffle_audio
from unwritten_corpus.records import SIL
from unwritten_models.speech.units.discovery import MAX_UNITS, discover_units
from unwritten_models.speech.units.phone_loop import STATES, STAY, best_path, forward_backward


def purity(units, phones):
    """The share of speech frames that have their unit's commonest phone."""
    counts = Counter(
        (label, phone)
        for labelled, frames in zip(units, phones, strict=True)
        for label, (start, end) in labelled
        for phone in frames[start:end]
        if label != SIL
    )
    best = {label: n for (label, _), n in sorted(counts.items(), key=lambda item: item[1])}
    return sum(best.values()) / counts.total()


def test_planted_phones_are_found_unless_audio_is_shuffled():
    corpus, phones, _ = as_speech(sentences(30))
    units = discover_units(corpus, 0)
    assert purity(units, phones) > 0.8
    assert purity(discover_units(shuffle_audio(corpus), 0), phones) < 0.35
    # The Dirichlet process leaves units unused when the data has no need of them.
    assert len({label for labelled in units for label, _ in labelled}) < 0.8 * MAX_UNITS


@pytest.mark.parametrize("n_frames", [1, 2, 5])
def test_inference_matches_a_sum_over_every_path(n_frames):
    likelihoods = np.random.default_rng(0).random((n_frames, 2, STATES), dtype=np.float32)
    entry = np.array([0.3, 0.6])

    def step(before, after):
        if before == after:
            return STAY
        if before[1] == STATES - 1:
            return (1 - STAY) * entry[after[0]] * (after[1] == 0)
        return (1 - STAY) * (after == (before[0], before[1] + 1))

    weights = {
        path: entry[path[0][0]]
        * np.prod([step(*pair) for pair in pairwise(path)])
        * np.prod([likelihoods[t][place] for t, place in enumerate(path)])
        for path in product(np.ndindex(2, STATES), repeat=n_frames)
        if path[0][1] == 0
    }
    occupancy, entered, total = np.zeros(likelihoods.shape), np.zeros(2), sum(weights.values())
    for path, weight in weights.items():
        for t, (unit, state) in enumerate(path):
            occupancy[t, unit, state] += weight / total
            entered[unit] += (state == 0 and (t == 0 or path[t - 1][1] != 0)) * weight / total

    entries = np.zeros(2)
    assert np.allclose(forward_backward(likelihoods, entry, entries), occupancy, atol=1e-6)
    assert np.allclose(entries, entered)
    assert np.array_equal(
        best_path(np.log(likelihoods), np.log(entry)), max(weights, key=weights.get)
    )
