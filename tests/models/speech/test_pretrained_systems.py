"""With whisper-tiny, each system learns from generated speech, and not once that is shuffled.

The spectrum is blank throughout, so all that a system knows of the sound is from the encoder.
"""

from dataclasses import replace

import numpy as np
import pytest

from unwritten_corpus.media.audio import log_mel, read_audio
from unwritten_corpus.pauses import find_speech
from unwritten_corpus.simulated.voices import write_voices
from unwritten_models.speech.aligners.clitics import hosts
from unwritten_models.speech.aligners.proportional import pause_aware
from unwritten_models.speech.encoders.pretrained import load_encoder
from unwritten_models.speech.forced import force_align
from unwritten_models.speech.inputs import Spoken
from unwritten_models.speech.systems import ALIGNERS

N_UTTERANCES = 40


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_voices(tmp_path_factory.mktemp("voices"), N_UTTERANCES) / "all"


def timed_words(folder, kind):
    files = (path.read_text().splitlines() for path in sorted(folder.glob(f"{kind}/*.words")))
    return [[(w, int(a), int(b)) for w, a, b in map(str.split, lines)] for lines in files]


@pytest.fixture(scope="module")
def corpora(folder, whisper_tiny):
    """As it was spoken, and with each utterance given the next one's sound, at its own length."""
    encoder = load_encoder(whisper_tiny)
    sounds = [read_audio(path) for path in sorted(folder.glob("wavs/*.wav"))]
    features = [encoder.encode(samples) for samples in sounds]
    heard, shuffled = [], []
    for k, words in enumerate(timed_words(folder, "wav2it")):
        spectrum = log_mel(sounds[k])
        blank = Spoken(tuple(w for w, _, _ in words), 0 * spectrum, tuple(find_speech(spectrum)))
        other = np.resize(features[(k + 1) % N_UTTERANCES], features[k].shape)
        heard.append(replace(blank, encoded=features[k].copy))
        shuffled.append(replace(blank, encoded=other.copy))
    return heard, shuffled


def link_f(alignments, gold):
    n_shared = n_linked = 0
    for alignment, words in zip(alignments, gold, strict=True):
        for spans, (_, start, end) in zip(alignment, words, strict=True):
            n_shared += sum(max(min(end, b) - max(start, a), 0) for a, b in spans)
            n_linked += end - start + sum(b - a for a, b in spans)
    return 200 * n_shared / n_linked


@pytest.mark.parametrize(
    ("name", "lead"), [("word-hmm", 40), ("dtw-em-pretrained", 8), ("neural-pretrained", 2)]
)
def test_an_aligner_loses_its_gain_when_the_audio_is_shuffled(folder, corpora, name, lead):
    align = next(system for system in ALIGNERS if system.name == name).load()
    gold = timed_words(folder, "wav2it")
    heard, shuffled = (link_f(align(corpus, 0), gold) for corpus in corpora)
    baseline = link_f(pause_aware(corpora[0], 0), gold)
    assert heard > shuffled + lead and shuffled < baseline + 5


def test_the_forced_aligner_loses_its_gain_when_the_audio_is_shuffled(folder, corpora):
    gold = timed_words(folder, "wav2gr")
    spelt = [[list(word) for word, _, _ in words] for words in gold]
    heard, shuffled = (link_f(force_align(corpus, spelt), gold) for corpus in corpora)
    assert heard > 92 and heard > shuffled + 10


def test_a_word_that_is_squeezed_out_goes_with_the_word_that_calls_for_it():
    nouns = ["fox", "owl", "hen"]
    texts = [[f"verb{k}", "the", nouns[k % 3], f"adverb{k}"] for k in range(12)]
    assert hosts(texts, [np.array([20.0, 3, 20, 20])] * 12) == [[0, 2, 2, 3]] * 12
    assert hosts(texts, [np.array([3.0, 12, 20, 20])] * 12) == [[0, 1, 2, 3]] * 12
