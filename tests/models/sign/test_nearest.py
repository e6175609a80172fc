import numpy as np
import pytest

from unwritten_models.sign import nearest
from unwritten_models.sign.nearest import nearest_neighbours, warped_distances


def plain_dtw(one, other):
    totals = np.full((len(one) + 1, len(other) + 1), np.inf)
    totals[0, 0] = 0
    for i, j in np.ndindex(len(one), len(other)):
        before = min(totals[i, j], totals[i, j + 1], totals[i + 1, j])
        totals[i + 1, j + 1] = before + np.linalg.norm(one[i] - other[j])
    return totals[-1, -1] / (len(one) + len(other))


def test_warping_many_at_once_agrees_with_the_textbook():
    rng = np.random.default_rng(0)
    query, others = rng.normal(size=(7, 3)), rng.normal(size=(5, 9, 3))
    wanted = [plain_dtw(query, other) for other in others]
    assert warped_distances(query, others) == pytest.approx(wanted)


def test_another_take_is_found_at_another_pace_by_warping_only_a_shortlist(monkeypatch):
    rng = np.random.default_rng(0)
    signs = rng.normal(size=(30, 100))

    def take(sentence):
        clean = np.repeat(signs[sentence], rng.integers(3, 9, len(sentence)), axis=0)
        return (clean + 0.5 * rng.normal(size=clean.shape)).astype(np.float32)

    said = {str(k): rng.permutation(30)[:4] for k in range(200)}
    clips = {name: take(sentence) for name, sentence in said.items()}
    again = {f"{k} again": take(said[str(k)]) for k in range(20)}
    n_warped = []

    def counted(query, others):
        n_warped.append(len(others))
        return warped_distances(query, others)

    monkeypatch.setattr(nearest, "warped_distances", counted)
    found = dict(nearest_neighbours([*again, "0"], [*clips], (clips | again).get, shortlist=10))
    assert [found[name][0].clip_id for name in again] == [str(k) for k in range(20)]
    assert found["0"][0].clip_id != "0" and max(n_warped) <= 11


def test_a_lone_training_clip_has_no_neighbour_and_is_everyone_elses():
    clips = {"train": np.ones((1, 3), np.float32), "test": np.zeros((5, 3), np.float32)}
    found = dict(nearest_neighbours([*clips], ["train"], clips.get, 4))
    assert found["train"] == [] and [n.clip_id for n in found["test"]] == ["train"]
