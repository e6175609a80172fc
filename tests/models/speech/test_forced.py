from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from helpers.planted_speech import link_f, plant, with_audio_shuffled
from unwritten_models.speech.forced import force_align
from unwritten_models.speech.inputs import Spoken

PLANTED = plant(40)


def grapheme_f(corpus):
    found = [[[span] for word in u for span in word] for u in force_align(corpus, PLANTED.spelt)]
    return link_f(found, [[span for word in u for span in word] for u in PLANTED.phones])


def noise(n_frames, speech=()):
    log_mel = np.random.default_rng(0).normal(-40, 5, (n_frames, 40)).astype(np.float32)
    return Spoken((), log_mel, speech)


def test_planted_graphemes_are_timed_from_a_flat_start():
    assert grapheme_f(PLANTED.corpus) > 80


def test_shuffled_audio_loses_them():
    assert grapheme_f(with_audio_shuffled(PLANTED.corpus)) < 70


def test_it_needs_no_translation_and_repeats_itself():
    corpus, spelt = PLANTED.corpus[:6], PLANTED.spelt[:6]
    untranslated = [replace(utterance, translation=()) for utterance in corpus]
    assert force_align(untranslated, spelt) == force_align(corpus, spelt)


@pytest.mark.parametrize(("n_frames", "words"), [(50, []), (50, [[]]), (2, ["abc"]), (0, ["a"])])
def test_no_text_or_too_little_audio_gives_none(n_frames, words):
    assert force_align([noise(n_frames)], [words]) == [None]
    first, second = force_align([noise(n_frames), PLANTED.corpus[0]], [words, PLANTED.spelt[0]])
    assert first is None and second


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("speech", [(), ((0, 2),), ((1, 5),)])
@pytest.mark.parametrize("n_frames", [5, 7, 10, 11, 3000])
def test_every_grapheme_gets_a_frame_in_order(n_frames, speech):
    [words] = force_align([noise(n_frames, speech)], [["ab", "", "cda"]])
    assert [len(word) for word in words] == [2, 0, 3]
    assert all(end == start for word in words for (_, end), (start, _) in pairwise(word))
    spans = [span for word in words for span in word]
    assert all(start < end for start, end in spans)
    assert all(a <= b for a, b in pairwise([0, *np.ravel(spans), n_frames]))


def test_an_empty_corpus():
    assert force_align([], []) == []
