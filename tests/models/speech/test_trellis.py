import numpy as np
import pytest

from unwritten_models.speech.aligners.word_order import TranslationWord, order_graph
from unwritten_models.speech.hmm.trellis import GraphBuilder, band, occupancy

JUNCTION, WORD = 0, 1


def dense(found, shape):
    shares = np.zeros(shape)
    shares[found.step, found.row] = found.share
    return shares


def every_path(graph, likelihood, stay, hold, state=0, rows=(), in_word=False):
    """The rows and the weight of each way to finish, on entering `state` after `rows`."""
    step, tables = len(rows), (graph, likelihood, stay, hold)
    if graph.kind[state] == JUNCTION:
        if state == len(graph.kind) - 1 and step == len(likelihood):
            yield rows, 1.0
        for arc in np.flatnonzero(graph.source == state):
            for path, weight in every_path(*tables, graph.target[arc], rows):
                yield path, weight * graph.weight[arc]
    elif step < len(likelihood):
        row = graph.row[state]
        fit = likelihood[step, row] * (hold[step] if in_word else 1)
        for onward, chance in ((state, stay[row]), (state + 1, 1 - stay[row])):
            for path, weight in every_path(
                *tables, onward, (*rows, row), graph.kind[state] == WORD
            ):
                yield path, weight * chance * fit


def test_the_posterior_is_the_sum_over_every_path():
    rng = np.random.default_rng(0)
    words = [
        TranslationWord("a", range(1, 3)),
        TranslationWord("b", range(4, 5)),
        TranslationWord("c", range(6, 8)),
    ]
    graph = order_graph(words, {("a", 1)})
    likelihood = rng.random((6, 9), dtype=np.float32)
    stay, hold = rng.uniform(0.2, 0.8, 9), rng.random(6)
    exact = np.zeros((6, 9))
    for rows, weight in every_path(graph, likelihood, stay, hold):
        exact[range(6), rows] += weight
    found = occupancy(graph, likelihood, np.zeros(6, dtype=np.int32), stay, hold)
    assert found.log_likelihood == pytest.approx(np.log(exact[0].sum()))
    exact /= exact[0].sum()
    np.testing.assert_allclose(dense(found, (6, 9)), exact * (exact > 0.01), atol=1e-6)


def test_a_band_that_holds_the_path_changes_nothing():
    graph = order_graph(
        [TranslationWord("w", range(1 + 5 * k, 5 + 5 * k)) for k in range(60)], set()
    )
    n_steps, n_rows = 720, 301
    spoken = np.flatnonzero(np.arange(n_rows) % 5).repeat(3)
    likelihood = np.random.default_rng(0).random((n_steps, n_rows), dtype=np.float32)
    likelihood[range(n_steps), spoken] += 3
    stay, hold = np.full(n_rows, 2 / 3), np.ones(n_steps)
    whole = occupancy(graph, likelihood, np.zeros(n_steps, dtype=np.int32), stay, hold)
    first_row, width = band(np.linspace(0, 1, n_steps), n_rows, 60)
    open_rows = np.take_along_axis(likelihood, first_row[:, None] + np.arange(width), axis=1)
    banded = occupancy(graph, open_rows, first_row, stay, hold)
    assert banded.log_likelihood == pytest.approx(whole.log_likelihood)
    shape = likelihood.shape
    np.testing.assert_allclose(dense(banded, shape), dense(whole, shape), atol=1e-5)


def test_no_path_fits_fewer_steps_than_states():
    builder = GraphBuilder()
    builder.word(0, 1.0, range(3))
    likelihood, first_row = np.ones((2, 3), dtype=np.float32), np.zeros(2, dtype=np.int32)
    assert occupancy(builder.build(), likelihood, first_row, np.full(3, 0.5), np.ones(2)) is None
