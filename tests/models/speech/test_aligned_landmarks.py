from dataclasses import replace
from itertools import pairwise

import pytest

from helpers.planted_words import (
    aligned_landmarks,
    as_speech,
    f_score,
    sentences,
    shuffle_audio,
    shuffle_translations,
)
from unwritten_models.speech.segmenters.aligned_landmarks import cut_at_landmarks

TOLERANCE_FRAMES = 2


@pytest.fixture(scope="module")
def planted():
    corpus, _, true = as_speech(sentences(60, n_types=10))
    return corpus, true


def score(segmented, true):
    """On the cuts inside speech: those at the two pauses need no learning."""
    inner = [[start for start, _ in spans[2:-1]] for spans in segmented]
    return f_score(inner, true, TOLERANCE_FRAMES)


def test_planted_words_are_found_unless_audio_or_translations_are_shuffled(planted):
    corpus, true = planted
    learnt = score(aligned_landmarks(corpus, 0), true)
    assert learnt > 0.7
    assert score(aligned_landmarks(shuffle_audio(corpus), 0), true) < 0.3
    # Of ten types, a shuffled translation still names some that are spoken, and they are found.
    assert score(aligned_landmarks(shuffle_translations(corpus), 0), true) < learnt - 0.1


def test_the_signal_corrects_an_alignment_that_is_late(planted):
    corpus, true = planted
    late = [[cut + 6 for cut in cuts] for cuts in true]
    alignments = [
        [[span] for span in pairwise([u.speech[0][0], *cuts, u.speech[0][1]])]
        for u, cuts in zip(corpus, late, strict=True)
    ]
    assert f_score(late, true, TOLERANCE_FRAMES) == 0
    assert score(cut_at_landmarks(corpus, alignments), true) > 0.7


def test_gain_changes_nothing(planted):
    corpus, _ = planted
    louder = [replace(u, log_mel=u.log_mel + 16) for u in corpus]
    unaligned = [[[] for _ in u.translation] for u in corpus]
    assert cut_at_landmarks(louder, unaligned) == cut_at_landmarks(corpus, unaligned)
