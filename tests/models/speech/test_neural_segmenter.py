import subprocess
import sys

import numpy as np
import torch

from helpers.planted_words import as_symbols, f_score, sentences, shuffle_translations
from unwritten_models.speech.inputs import Unsegmented
from unwritten_models.speech.segmenters import neural
from unwritten_models.speech.segmenters.attention_cuts import cuts_from_attention, merged_cuts


def test_planted_words_are_found_unless_translations_are_shuffled(monkeypatch):
    monkeypatch.setattr(neural, "EPOCHS", 40)
    corpus, true = as_symbols(sentences(120, n_types=10))
    learnt, shuffled = (
        f_score([cuts_from_attention(matrix) for matrix in neural.attention(given, 0)], true)
        for given in (corpus, shuffle_translations(corpus))
    )
    assert learnt > 0.6
    assert shuffled < 0.4


def test_each_symbol_shares_one_unit_of_attention_among_its_own_words(monkeypatch):
    monkeypatch.setattr(neural, "EPOCHS", 1)
    corpus = [*as_symbols(sentences(10))[0], Unsegmented((), ("a", "b"))]
    state = torch.get_rng_state()
    matrices = neural.attention(corpus, 0)
    assert torch.equal(state, torch.get_rng_state())
    for utterance, matrix in zip(corpus, matrices, strict=True):
        assert matrix.shape == (len(utterance.symbols), len(utterance.translation))
        assert matrix.dtype == np.float32
        assert np.allclose(matrix.sum(axis=1), bool(utterance.translation))


def test_smoothing_removes_a_one_symbol_excursion():
    assert cuts_from_attention(np.eye(2, dtype=np.float32)[[0, 0, 1, 0, 0, 1, 1, 1]]) == [5]


def test_merging_averages_weights_and_not_cuts():
    runs = [np.eye(2, dtype=np.float32)[[0] * cut + [1] * (8 - cut)] for cut in (2, 4, 6)]
    assert merged_cuts(runs) == [4]


def test_cutting_needs_no_torch():
    module = cuts_from_attention.__module__
    code = f"import sys, {module}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
