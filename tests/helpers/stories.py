"""An ELAN project of any sentences, over sound that says none of them."""

import numpy as np
import soundfile

from helpers.field_corpora import BASELINES, project, write_eaf
from helpers.projects import write_project
from unwritten_corpus.media.audio import SAMPLE_RATE

TIERS = 'tiers.transcription = "tx"\ntiers.translation = "ft"'


def write_story(folder, sentences, *lines, **tiers):
    """A recording with two seconds of buzzing for each pair of text and translation."""
    (folder / "story").mkdir()
    time_s = np.arange(2 * SAMPLE_RATE * len(sentences)) / SAMPLE_RATE
    buzz = np.sin(2 * np.pi * (150 * time_s + 9 * np.sin(7 * time_s))) * (abs(time_s % 2 - 1) < 0.7)
    noise = np.random.default_rng(0).normal(0, 0.002, len(time_s))
    soundfile.write(folder / "story/s.wav", 0.3 * buzz + noise, SAMPLE_RATE)
    for name, texts in zip(("tx", "ft"), zip(*sentences, strict=True), strict=True):
        tiers[name] = [(2000 * k, 2000 * k + 2000, text) for k, text in enumerate(texts)]
    write_eaf(folder / "story/s.eaf", tiers, {"s.wav": 0})
    return write_project(folder, project("elan", "story", TIERS, *lines, BASELINES))
