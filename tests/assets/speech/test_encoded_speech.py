"""The pretrained encoder in a project: its cache, its settings, and what reads it."""

import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest

import unwritten
from helpers.projects import (
    build,
    command,
    edit,
    load_soundly,
    made,
    speech_project,
    table,
    write_files,
    write_project,
)
from helpers.speech_encoders import write_whisper
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.audio import read_audio
from unwritten_corpus.simulated.shapes import write_shapes
from unwritten_corpus.simulated.voices import write_voices
from unwritten_models.speech.encoders import extract
from unwritten_models.speech.encoders.pretrained import load_encoder
from unwritten_models.speech.encoders.store import read_rows
from unwritten_pipelines import demo

FEATURES = "voices/encoded_speech"
TINY = 'speech_encoder = "openai/whisper-tiny"\n'

LAB = """
import numpy as np
from unwritten_models.speech.outside import system

def loudness(samples):
    steps = samples[: len(samples) // 160 * 160].reshape(-1, 4, 40)
    return np.log(steps.std(axis=2) + 1e-4)

@system(reads=["encoded"], seeded=False)
def by_rows(corpus, seed):
    return [[[(0, len(u.encoded()))] for _ in u.translation] for u in corpus]

def unasked(corpus, seed):
    assert not any(u.encoded for u in corpus)
    return [[[] for _ in u.translation] for u in corpus]
"""


def own_project(folder, n_utterances=3):
    write_files(folder, {"lab_ears.py": LAB})
    return speech_project(folder, 'speech_encoder = "lab_ears:loudness"\n', n_utterances)


def n_encoded(folder):
    return made(folder, FEATURES).facts["utterances encoded"]


def test_the_stored_rows_are_the_encoders_to_within_a_byte(tmp_path, whisper_tiny):
    build(speech_project(tmp_path, TINY, n_utterances=1), FEATURES)
    [listed] = table(tmp_path, FEATURES).itertuples()
    file = tmp_path / "output" / FEATURES / listed.file
    exact = load_encoder(whisper_tiny).encode(read_audio(tmp_path / "voices/all/wavs/u000.wav"))
    assert exact.shape == (listed.n_rows, 384)
    assert (abs(read_rows(file) - exact) <= np.ptp(exact, axis=0) / 500).all()
    assert file.stat().st_size < 1.2 * exact.size
    record = json.loads((file.parents[1] / "_encoder.json").read_text())
    assert record["revision"] == "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"


def test_only_new_or_damaged_sound_is_encoded_and_a_stopped_run_goes_on(tmp_path, monkeypatch):
    own_project(tmp_path)
    write = extract.write_rows

    def write_one_and_stop(path, rows):
        write(path, rows)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(extract, "write_rows", write_one_and_stop)
        build(tmp_path, FEATURES)
    build(tmp_path, FEATURES)
    assert n_encoded(tmp_path) == 2

    wavs = tmp_path / "voices/all/wavs"
    shutil.copy(wavs / "u000.wav", wavs / "u001.wav")
    assert "encoded_speech" in build(tmp_path, FEATURES)
    assert n_encoded(tmp_path) == 0

    file = tmp_path / "output" / FEATURES / "_rows/u002.npz"
    whole = file.read_bytes()
    file.write_bytes(whole[:400] + bytes(8) + whole[408:])
    build(tmp_path, FEATURES)
    assert n_encoded(tmp_path) == 1 and file.read_bytes() == whole

    edit(tmp_path / "lab_ears.py", "1e-4", "1e-2")
    build(tmp_path, FEATURES)
    assert n_encoded(tmp_path) == 2


def test_a_users_system_gets_the_features_if_it_asks_and_its_row_says_so(tmp_path):
    own = 'alignment.systems = ["lab_ears:by_rows", "lab_ears:unasked"]'
    edit(own_project(tmp_path) / "unwritten.toml", "alignment.systems = []", own)
    build(tmp_path, "voices/alignment_scores")
    ends_s = table(tmp_path, "voices/alignment_by_rows").groupby("utterance_id").end_s.max()
    assert list(round(100 * ends_s)) == list(table(tmp_path, FEATURES).n_rows)
    rows = pd.read_csv(tmp_path / "output/voices/alignment_scores/scores.csv")
    marked = rows[rows.pretrained == "lab_ears:loudness"]
    assert set(marked.system) == {"by_rows", "forced", "through-text"}
    assert rows.drop(marked.index).pretrained.isna().all()


def test_the_default_is_pretrained_unless_the_machine_or_the_project_says_otherwise(
    tmp_path, monkeypatch
):
    speech_project(tmp_path, n_utterances=1)
    assert FEATURES not in load_soundly(tmp_path).stages
    monkeypatch.delenv("UNWRITTEN_SPEECH_ENCODER")
    stage = load_soundly(tmp_path).stages["voices/speech_encoder"]
    assert stage.settings["named"] == "openai/whisper-small"
    monkeypatch.setattr(demo, "write_shapes", partial(write_shapes, n_clips=1))
    monkeypatch.setattr(demo, "write_voices", partial(write_voices, n_utterances=1))
    assert FEATURES not in load_soundly(demo.write_demo(tmp_path / "demo")).stages


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ('speech_encoder = "whisper-small"', 'such as "openai/whisper-small"'),
        ('speech_encoder = ""', 'Write "cepstra"'),
        ('speech_encoder = "cepstra"\nspeech_encoder_layers = 3', "has no effect"),
        (f"{TINY}speech_encoder_layers = [0]", "greater than 0"),
    ],
)
def test_a_mistaken_setting_is_refused_with_its_mend(tmp_path, setting, said):
    with pytest.raises(InputError, match=said):
        load_soundly(speech_project(tmp_path, setting, n_utterances=1))


def test_a_saved_aligner_names_its_encoder_and_times_a_new_recording_with_it(tmp_path):
    write_whisper(tmp_path / "ears")
    build(speech_project(tmp_path, 'speech_encoder = "ears"', 12), "voices/forced_model")
    folder = tmp_path / "output/voices/forced_model"
    assert json.loads((folder / "aligner.json").read_text())["encoder"]["layers"] == [2]
    spoken = tmp_path / "voices/all"
    sound, text = spoken / "wavs/u001.wav", spoken / "transcriptions/u001.words"
    [sentence] = unwritten.load_model(folder).align(sound, [text.read_text()])
    ends_s = np.loadtxt(spoken / "wav2gr/u001.words", usecols=2) / 100
    assert [word.end_s for word in sentence.parts] == pytest.approx(ends_s, abs=0.1)

    (tmp_path / "ears").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="ears, which is not here"):
        unwritten.load_model(folder)
    edit(tmp_path / "unwritten.toml", '"ears"', '"moved"')
    done = command("align", sound, text, "--out", tmp_path / "t.tsv", "--project", tmp_path)
    assert "Timed 1 of 1 sentences" in done.stdout


def test_nothing_is_aligned_by_ear_until_a_translation_has_no_transcription(tmp_path):
    write_voices(tmp_path / "voices", 2)
    rows = "1,voices/all/wavs/u000.wav,kulo fi,fox greets\n2,voices/all/wavs/u001.wav,misa,owl\n"
    write_files(tmp_path, {"t.csv": f"id,audio,transcription,translation\n{rows}"})
    write_project(tmp_path, '[corpora.c]\nformat = "table"\npath = "t.csv"')
    build(tmp_path, "c/alignment_word_hmm")
    assert table(tmp_path, "c/alignment_word_hmm").empty
    edit(tmp_path / "t.csv", "misa", "")
    build(tmp_path, "c/alignment_word_hmm")
    assert set(table(tmp_path, "c/alignment_word_hmm").utterance_id) == {"1", "2"}
