import numpy as np
import pytest

from unwritten_models.speech.hmm.word_loop import WordLoop, loop_occupancy

WORDS = [range(1, 3), range(4, 5), range(6, 8)]
N_STEPS = 6
N_ROWS = 9
FILLER = 0


def every_path(loop, likelihood, stay, entry):
    """Each path's weight, its row at each step, and the `(step, word)` of each start."""
    last_rows = {rows[-1] for rows in WORDS}
    paths = [(1.0, [], [])]
    for step in range(N_STEPS):
        open_words = range(loop.first_word[step], loop.end_word[step])
        fits = {FILLER: 1.0}
        for word in open_words:
            fits |= {row: likelihood[step, row - loop.first_row[step]] for row in WORDS[word]}
        longer = []
        for weight, rows, starts in paths:
            row = rows[-1] if rows else None
            if row == FILLER:
                moves = [(FILLER, loop.filler_stay, [])]
                ready = 1 - loop.filler_stay
            else:
                ended = 1.0 if row is None else (1 - stay[row]) * (row in last_rows)
                moves = [(FILLER, ended * loop.filler_chance, [])]
                ready = ended * (1 - loop.filler_chance)
                if row is not None:
                    moves.append((row, stay[row] * loop.hold[step], []))
                    if row not in last_rows:
                        moves.append((row + 1, (1 - stay[row]) * loop.hold[step], []))
            for k, word in enumerate(open_words):
                moves.append((WORDS[word][0], ready * entry[step, k], [(step, k)]))
            longer += [
                (weight * chance * fits[target], [*rows, target], starts + started)
                for target, chance, started in moves
                if chance and target in fits
            ]
        paths = longer
    for weight, rows, starts in paths:
        if rows[-1] == FILLER:
            yield weight * (1 - loop.filler_stay), rows, starts
        elif rows[-1] in last_rows:
            yield weight * (1 - stay[rows[-1]]), rows, starts


@pytest.mark.parametrize(
    ("width", "first_row", "first_word", "end_word"),
    [
        (9, [0] * 6, [0] * 6, [3] * 6),
        (6, [0, 0, 0, 2, 3, 3], [0, 0, 0, 1, 1, 1], [2, 2, 2, 3, 3, 3]),
    ],
    ids=["whole", "in a band"],
)
def test_the_posteriors_are_those_of_all_the_paths(width, first_row, first_word, end_word):
    rng = np.random.default_rng(0)
    loop = WordLoop(
        word_start=np.array([rows.start for rows in WORDS]),
        word_stop=np.array([rows.stop for rows in WORDS]),
        first_row=np.array(first_row, dtype=np.int32),
        first_word=np.array(first_word),
        end_word=np.array(end_word),
        hold=rng.random(N_STEPS),
        filler_chance=0.3,
        filler_stay=0.6,
    )
    likelihood = 3 * rng.random((N_STEPS, width), dtype=np.float32)
    stay = rng.uniform(0.2, 0.8, N_ROWS)
    entry = rng.random((N_STEPS, end_word[0]))
    exact_shares = np.zeros((N_STEPS, N_ROWS))
    exact_starts = np.zeros(entry.shape)
    for weight, rows, started in every_path(loop, likelihood, stay, entry):
        exact_shares[range(N_STEPS), rows] += weight
        for cell in started:
            exact_starts[cell] += weight
    total = exact_shares[0].sum()
    exact_shares /= total
    exact_shares[:, FILLER] = 0

    found, starts = loop_occupancy(loop, likelihood, stay, entry)
    shares = np.zeros((N_STEPS, N_ROWS))
    shares[found.step, found.row] = found.share
    assert found.log_likelihood == pytest.approx(np.log(total))
    np.testing.assert_allclose(shares, exact_shares * (exact_shares > 0.01), atol=1e-6)
    np.testing.assert_allclose(starts, exact_starts / total, atol=1e-6)
