"""Each speaker is cut from the channel of their own microphone."""

import shutil

import numpy as np
import pytest
import soundfile

from helpers.field_corpora import BASELINES, project, write_eaf
from helpers.projects import build, failing, load_soundly, table, write_project
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.audio import SAMPLE_RATE, read_audio
from unwritten_corpus.simulated.voices import write_voices

TIERS = 'tiers.transcription = "tx@*"'


def levels(folder):
    wavs = (folder / "output/field/audio_segments/_audio").iterdir()
    return {wav.stem[-1]: read_audio(wav).mean() for wav in wavs}


@pytest.fixture
def overlapping(tmp_path):
    (tmp_path / "c").mkdir()
    soundfile.write(tmp_path / "c/s.wav", np.tile([0.25, 0.5], (SAMPLE_RATE, 1)), SAMPLE_RATE)
    write_eaf(tmp_path / "c/s.eaf", {f"tx@{who}": [(0, 1000, "a")] for who in "AB"})
    return tmp_path


@pytest.mark.parametrize("keys", ['"*@A" = 1, "*@B" = 2', 'b = "Right", "tx*" = "left"'])
def test_a_speaker_or_tier_has_its_channel_through_to_kaldi(overlapping, keys):
    write_project(overlapping, project("elan", "c", TIERS, BASELINES, f"channel = {{ {keys} }}"))
    build(overlapping, "field/kaldi")
    assert levels(overlapping) == {"A": 0.25, "B": 0.5}
    assert not failing(overlapping, "field/utterances")
    kaldi = overlapping / "output/field/kaldi/all"
    wavs = dict(line.split(" ", 1) for line in (kaldi / "wav.scp").read_text().splitlines())
    segments = [line.split() for line in (kaldi / "segments").read_text().splitlines()]
    heard = {name[0]: soundfile.read(wavs[recording])[0].mean() for name, recording, *_ in segments}
    assert heard == {"A": 0.25, "B": 0.5}


def test_keys_and_speakers_that_do_not_meet_are_named(overlapping):
    write_project(overlapping, project("elan", "c", TIERS, "channel = { A = 1, Bea = 2 }"))
    build(overlapping, "field/audio_segments")
    assert levels(overlapping) == {"A": 0.25, "B": 0.375}
    assert failing(overlapping, "field/utterances")["inputs_used"] == ["speaker B", 'channel "Bea"']


def test_one_channel_serves_every_speaker(overlapping):
    soundfile.write(overlapping / "c/s.wav", np.full(SAMPLE_RATE, 0.25), SAMPLE_RATE)
    write_project(overlapping, project("elan", "c", TIERS, "channel = { A = 1, B = 2 }"))
    build(overlapping, "field/audio_segments")
    assert levels(overlapping) == {"A": 0.25, "B": 0.25}


def test_a_wrong_channel_is_refused(overlapping):
    write_project(overlapping, project("elan", "c", TIERS, "channel = { A = 0 }"))
    with pytest.raises(InputError, match="0 is no channel"):
        load_soundly(overlapping)


@pytest.mark.parametrize("tier", ["tx@*", "tx"])
def test_a_bare_recording_is_cut_for_each_speaker_without_the_crosstalk(tmp_path, tier):
    wavs = sorted(write_voices(tmp_path / "voices", 3).glob("all/wavs/*"))
    apart = np.zeros((14 * SAMPLE_RATE, 2))
    for wav, start_s, channel in zip(wavs, (1, 5, 9), (0, 1, 0), strict=True):
        samples = read_audio(wav)
        apart[start_s * SAMPLE_RATE :, channel][: len(samples)] = samples
    (tmp_path / "c").mkdir()
    soundfile.write(tmp_path / "c/s.wav", apart + 0.2 * apart[:, ::-1], SAMPLE_RATE)
    lines = f'tiers.transcription = "{tier}"', 'channel = { "*@A" = 1, "*@B" = 2 }'
    write_project(tmp_path, project("elan", "c", *lines))
    build(tmp_path, "field/to_transcribe")

    def voices():
        items = table(tmp_path, "field/utterances").sort_values("start_s")
        return [*zip(items.start_s.round(), items.speaker, items.channel, strict=True)]

    assert voices() == [(1, "A", 1), (5, "B", 2), (9, "A", 1)]
    shutil.copy(tmp_path / "output/field/to_transcribe/s.eaf", tmp_path / "c")
    build(tmp_path, "field/utterances")
    assert voices() == [(1, "A", 1), (5, "B", 2), (9, "A", 1)]
    assert "inputs_used" not in failing(tmp_path, "field/utterances")
