from itertools import product

import numpy as np
import pytest

from unwritten_models.sign.exemplars.alignment import align
from unwritten_models.sign.exemplars.stitching import Exemplars
from unwritten_models.sign.exemplars.trigrams import Trigrams

WORDS = range(3, 8)
PATHS = np.random.default_rng(0).normal(size=(8, 2, 10))


def signed(sentence, rng):
    """Each word is a straight path, between two rests. Gives the clip and the words' edges."""
    lengths = [3, *rng.integers(5, 12, len(sentence)), 3]
    parts = [np.linspace(*PATHS[w], n) for w, n in zip((0, *sentence, 1), lengths, strict=True)]
    clip = np.concatenate(parts)
    return (clip + rng.normal(0, 0.2, clip.shape)).astype(np.float32), np.cumsum(lengths)[:-1]


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(1)
    sentences = [rng.permutation(WORDS)[:3].tolist() for _ in range(25)]
    return sentences, *zip(*(signed(sentence, rng) for sentence in sentences), strict=True)


def test_words_are_found_in_clips_that_have_no_times(corpus):
    sentences, clips, edges = corpus
    errors = np.abs(np.array(align(clips, sentences, 6).edges) - edges)
    assert (errors <= 1).mean() > 0.9


def test_a_sentence_longer_than_any_in_training_is_stitched_together(corpus):
    sentences, clips, _ = corpus
    exemplars = Exemplars.fit(clips, sentences)
    unseen = [7, 3, 6, 4, 5]
    distances = exemplars.distances(signed(unseen, np.random.default_rng(2))[0])
    assert unseen in exemplars.propose(distances)
    rivals = [[*unseen[:3], *ending] for ending in product(WORDS, repeat=2)]
    costs = exemplars.costs(distances, [*rivals, [99]])
    assert rivals[costs.argmin()] == unseen and costs[-1] == np.inf
    assert costs[3] == pytest.approx(exemplars.costs(distances, rivals[3:4])[0])


def test_clips_that_are_too_short_give_nothing(corpus):
    sentences, clips, _ = corpus
    exemplars = Exemplars.fit(clips, sentences)
    distances = exemplars.distances(clips[0][:1])
    assert exemplars.propose(distances) == []
    assert exemplars.costs(distances, sentences[:1]).tolist() == [np.inf]
    assert Exemplars.fit([clip[:2] for clip in clips], sentences) is None


def test_trigrams_give_a_distribution_after_any_history():
    trigrams = Trigrams([[1, 3, 4, 2], [1, 3, 4, 2], [1, 4, 4, 3, 2]], 6)
    for history in ([1], [1, 3], [4, 4], [5, 5]):
        assert trigrams.after(history).sum() == pytest.approx(1)
    assert trigrams.after([3, 4]).argmax() == 2 and trigrams.after([4, 4]).argmax() == 3
