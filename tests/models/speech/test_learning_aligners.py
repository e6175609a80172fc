from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from helpers.planted_speech import (
    link_f,
    plant,
    scramble,
    with_audio_shuffled,
    with_translations_shuffled,
)
from unwritten_models.speech.aligners.dtw_em import dtw_em
from unwritten_models.speech.aligners.neural import neural
from unwritten_models.speech.aligners.proportional import pause_aware
from unwritten_models.speech.aligners.word_hmm import word_hmm
from unwritten_models.speech.inputs import Spoken

PLANTED = plant(70)
each_aligner = pytest.mark.parametrize("aligner", [dtw_em, neural, word_hmm])


@cache
def scores(aligner, spoil=list):
    """Link F on all the planted words, and on those that changed places."""
    alignments = aligner(spoil(PLANTED.corpus), 0)
    return link_f(alignments, PLANTED.links), link_f(alignments, PLANTED.links, PLANTED.moved)


def noise(translation, n_frames, speech):
    log_mel = np.random.default_rng(0).normal(-40, 5, (n_frames, 40)).astype(np.float32)
    return Spoken(tuple(translation.split()), log_mel, tuple(speech))


def assert_well_formed(corpus, alignments):
    for utterance, alignment in zip(corpus, alignments, strict=True):
        assert len(alignment) == len(utterance.translation)
        for spans in alignment:
            edges = [edge for span in spans for edge in span]
            assert all(type(edge) is int for edge in edges)
            assert all(a < b for a, b in pairwise([-1, *edges, utterance.n_frames + 1]))


def test_order_and_length_alone_do_not_find_the_planted_words():
    overall, moved = scores(pause_aware)
    assert overall < 57 and moved < 25


@pytest.mark.parametrize(
    ("aligner", "least_overall", "least_moved"),
    [(dtw_em, 70, 45), (neural, 65, 45), (word_hmm, 93, 90)],
)
def test_planted_words_and_reorderings_are_recovered(aligner, least_overall, least_moved):
    overall, moved = scores(aligner)
    assert overall > least_overall and moved > least_moved


@each_aligner
@pytest.mark.parametrize("spoil", [with_audio_shuffled, with_translations_shuffled])
def test_shuffling_loses_them(aligner, spoil):
    overall, moved = scores(aligner, spoil)
    assert overall < 60 and moved < 30


AWKWARD = {
    "no translation": noise("", 50, [(5, 45)]),
    "no speech": noise("a b", 50, []),
    "no frames": noise("a b", 0, []),
    "one frame": noise("a", 1, [(0, 1)]),
    "more words than frames": noise("a b " * 100, 3, [(0, 3)]),
    "no letters": noise("? … 3", 60, [(0, 20), (21, 22), (40, 60)]),
    "digital silence": Spoken(("a", "b"), np.full((40, 40), -100, np.float32), ((0, 40),)),
}


@each_aligner
@pytest.mark.filterwarnings("error")
def test_awkward_utterances_together_and_alone(aligner):
    for corpus in [[], [*AWKWARD.values(), *PLANTED.corpus[:3]], *([u] for u in AWKWARD.values())]:
        assert_well_formed(corpus, aligner(corpus, 0))


@each_aligner
def test_the_same_seed_gives_the_same_links(aligner):
    assert aligner(PLANTED.corpus[:8], 3) == aligner(PLANTED.corpus[:8], 3)


@pytest.mark.parametrize("aligner", [dtw_em, word_hmm])
def test_no_link_falls_in_a_pause(aligner):
    corpus = [replace(u, speech=((20, 41), (60, 90))) for u in PLANTED.corpus[:8]]
    spans = [span for words in aligner(corpus, 0) for word in words for span in word]
    assert spans and all(20 <= a < b <= 41 or 60 <= a < b <= 90 for a, b in spans)


def story(planted, parts):
    """These utterances as one, and its links."""
    offsets = np.cumsum([0, *(planted.corpus[k].n_frames for k in parts)]).tolist()
    placed = list(zip(parts, offsets, strict=False))
    joined = Spoken(
        tuple(word for k in parts for word in planted.corpus[k].translation),
        np.vstack([planted.corpus[k].log_mel for k in parts]),
        tuple((a + at, b + at) for k, at in placed for a, b in planted.corpus[k].speech),
    )
    return joined, [(a + at, b + at) for k, at in placed for a, b in planted.links[k]]


def test_word_hmm_follows_an_utterance_wider_than_its_band():
    joined, links = story(PLANTED, range(50, 70))
    assert link_f(word_hmm([joined, *PLANTED.corpus[:30]], 0)[:1], [links]) > 85


def test_word_hmm_finds_words_that_move_far():
    planted = plant(70, sentence=scramble)
    places = [np.argsort(np.argsort([start for start, _ in spans])) for spans in planted.links]
    far = [abs(place - np.arange(len(place))) >= 3 for place in places]
    corpus = [*planted.corpus, *AWKWARD.values()]
    alignments = word_hmm(corpus, 0)
    assert_well_formed(corpus, alignments)
    assert link_f(pause_aware(planted.corpus, 0), planted.links, far) < 5
    assert link_f(alignments[:70], planted.links, far) > 90
