"""Simulated corpora with known words, as symbols or as spectra, and a score against them."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from scipy.ndimage import gaussian_filter1d

from unwritten_models.speech.aligners.word_hmm import word_hmm
from unwritten_models.speech.inputs import Spoken, Unsegmented
from unwritten_models.speech.segmenters.aligned_landmarks import cut_at_landmarks

CONSONANTS, VOWELS = "ptksmn", "aiu"


@dataclass(frozen=True)
class Sentence:
    words: tuple[str, ...]
    translation: tuple[str, ...]


def sentences(n, n_types=25, seed=0):
    """Word-for-word translations, whose spelling and length say nothing of the words."""
    rng = np.random.default_rng(seed)
    lexicon = [
        "".join(rng.choice(list(CONSONANTS)) + rng.choice(list(VOWELS)) for _ in range(syllables))
        for syllables in rng.integers(1, 5, n_types)
    ]
    drawn = [rng.integers(n_types, size=rng.integers(2, 6)) for _ in range(n)]
    return [Sentence(tuple(lexicon[k] for k in s), tuple(f"W{k:03}" for k in s)) for s in drawn]


def as_symbols(corpus):
    """The corpus without spaces, and its true cuts."""
    unsegmented = [Unsegmented(s.translation, tuple("".join(s.words))) for s in corpus]
    return unsegmented, [list(accumulate(map(len, s.words)))[:-1] for s in corpus]


def as_speech(corpus, seed=0):
    """Spectra between two pauses, each frame's phone, and the frames at which words meet."""
    rng = np.random.default_rng(seed)
    level_db = {**dict.fromkeys(CONSONANTS, -45), **dict.fromkeys(VOWELS, -25)}
    spectra = {p: db + gaussian_filter1d(rng.normal(0, 20, 40), 2) for p, db in level_db.items()}
    spectra["_"] = np.full(40, -70.0)
    spoken, phones, cuts = [], [], []
    for sentence in corpus:
        words = ["".join(p * rng.integers(6, 12) for p in word) for word in sentence.words]
        frames = "_" * 20 + "".join(words) + "_" * 20
        log_mel = gaussian_filter1d([spectra[p] for p in frames], 1, axis=0)
        log_mel += rng.normal(0, 2, log_mel.shape)
        speech = ((20, len(frames) - 20),)
        spoken.append(Spoken(sentence.translation, log_mel.astype(np.float32), speech))
        phones.append(frames)
        cuts.append([20 + end for end in accumulate(map(len, words))][:-1])
    return spoken, phones, cuts


def shuffle_symbols(corpus):
    rng = np.random.default_rng(1)
    return [replace(u, symbols=tuple(rng.permutation(u.symbols).tolist())) for u in corpus]


def shuffle_translations(corpus):
    """Each translation keeps its length, and gets words from anywhere in the corpus."""
    words = iter(np.random.default_rng(1).permutation([w for u in corpus for w in u.translation]))
    return [replace(u, translation=tuple(str(next(words)) for _ in u.translation)) for u in corpus]


def shuffle_audio(corpus):
    """The frames of each stretch of speech, in a random order."""
    rng = np.random.default_rng(1)
    shuffled = [replace(u, log_mel=u.log_mel.copy()) for u in corpus]
    for utterance in shuffled:
        for start, end in utterance.speech:
            rng.shuffle(utterance.log_mel[start:end])
    return shuffled


def f_score(proposed, true, tolerance=0):
    """Boundary F from 0 to 1. True cuts lie more than twice the tolerance apart."""
    found = sum(
        any(abs(cut - ours) <= tolerance for ours in cuts)
        for cuts, theirs in zip(proposed, true, strict=True)
        for cut in theirs
    )
    return 2 * found / (sum(map(len, proposed)) + sum(map(len, true)))


def aligned_landmarks(corpus, seed):
    """The audio segmenter on our best aligner's output, as the pipeline joins them."""
    return cut_at_landmarks(corpus, word_hmm(corpus, seed))
