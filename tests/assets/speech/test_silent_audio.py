"""Silence gets no results and is named. Quiet or noisy speech is not taken for it."""

import numpy as np
import pympi
import pytest
import soundfile

from helpers.projects import build, failing, made, table, write_project
from unwritten_corpus.media.audio import SAMPLE_RATE, log_mel, read_audio
from unwritten_corpus.media.silence import is_silent
from unwritten_corpus.simulated.voices import write_voices

TIMED = ("alignment_", "forced_times", "pseudo_phones", "grapheme_windows")


def silent(samples):
    samples = samples.astype(np.float32)
    return is_silent(samples, log_mel(samples))


def hiss(level, seconds=3):
    return np.random.default_rng(0).normal(0, level, seconds * SAMPLE_RATE)


def tone(level, hz):
    return level * np.sin(2 * np.pi * hz * np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE)


NOTHING = {
    "digital silence": hiss(0),
    "offset": hiss(0) + 0.1,
    "dither": np.rint(hiss(0.5)) / 2**15,
    "hiss": hiss(0.001),
    "loud hiss": hiss(0.1),
    "a minute of hiss": hiss(0.001, 60),
    "padded hiss": np.pad(hiss(0.001), SAMPLE_RATE),
    "hum": hiss(0.001) + tone(0.005, 50),
    "clicks": hiss(0.001) + 0.5 * (np.arange(3 * SAMPLE_RATE) % 20_000 == 9000),
}


@pytest.mark.parametrize("name", NOTHING)
def test_steady_noise_is_silent(name):
    assert silent(NOTHING[name])


def test_quiet_noisy_short_or_held_speech_is_not(tmp_path):
    for path in write_voices(tmp_path, 4).rglob("*.wav"):
        speech = read_audio(path)
        assert not silent(np.rint(speech * 100) / 2**15)
        assert not silent(speech + hiss(speech.std(), 9)[: len(speech)])
        assert not silent(speech[np.abs(speech).argmax() :][:800])
    assert not silent(sum(tone(0.1 / k, 120 * k) for k in range(1, 20)))


@pytest.mark.parametrize("corpus", ["griko", "mboshi"])
def test_no_real_utterance_is_silent(shared, corpus):
    paths = [*(shared / "data" / corpus).rglob("*.wav")]
    assert paths and not [path for path in paths if silent(read_audio(path))]


def write_corpus(folder, sounds, systems):
    rows = ["id,audio,transcription,translation"]
    for name, samples in sounds.items():
        soundfile.write(folder / f"{name}.wav", samples, SAMPLE_RATE)
        rows.append(f"{name},{name}.wav,kulo sumo misa,fox follows owl")
    (folder / "t.csv").write_text("\n".join(rows), encoding="utf-8")
    chosen = f"alignment.systems = {systems}\nwords.systems = {systems}"
    write_project(folder, f'[corpora.c]\nformat = "table"\npath = "t.csv"\n{chosen}')


def timed_ids(folder, assets):
    """For each asset that times words or units, the utterances that it has."""
    names = (name for name in assets if name.startswith(TIMED) or name.endswith("_audio"))
    return {name: {*table(folder, f"c/{name}").utterance_id} for name in names}


def test_only_what_is_heard_is_timed(tmp_path):
    speech = read_audio(next(write_voices(tmp_path / "v", 1).rglob("*.wav")))
    sounds = {"cancels": np.c_[speech, -speech], "zeros": hiss(0), "hiss": hiss(0.002)}
    write_corpus(tmp_path, sounds, [])
    found = timed_ids(tmp_path, build(tmp_path))
    assert "forced_times" in found and found == {name: {"cancels"} for name in found}
    assert failing(tmp_path, "c/audio_segments") == {"audible": ["zeros", "hiss"]}
    for name in sounds:
        eaf = pympi.Eaf(tmp_path / f"output/c/exports/{name}.eaf")
        filled = [tier for tier in eaf.tiers if eaf.get_annotation_data_for_tier(tier)]
        untimed = {"transcription", "translation", "unwritten-review", "unwritten-record"}
        assert (set(filled) <= untimed) == (name != "cancels")
    assert "audible" in (tmp_path / "output/c/report/problems.csv").read_text(encoding="utf-8")


def test_a_silent_channel_is_named_and_stops_no_system(tmp_path):
    speech = read_audio(next(write_voices(tmp_path / "v", 1).rglob("*.wav")))
    write_corpus(tmp_path, {"a": np.c_[speech, 0 * speech]}, '["all"]')
    with (tmp_path / "unwritten.toml").open("a", encoding="utf-8") as file:
        file.write("\nchannel = 2")
    found = timed_ids(tmp_path, build(tmp_path))
    assert "alignment_word_hmm" in found and not any(found.values())
    assert "channel = 2" in made(tmp_path, "c/audio_segments").problems[0]["reason"]
