"""The pretrained encoders, against transformers and against each other."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from helpers.speech_encoders import write_wav2vec, write_whisper
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.audio import read_audio
from unwritten_corpus.outside import OutsideCode
from unwritten_corpus.simulated.voices import write_voices
from unwritten_models.speech.encoders import whisper, whisper_torch
from unwritten_models.speech.encoders.pretrained import SpeechEncoder, load_encoder
from unwritten_models.speech.encoders.record import EncoderRecord, find_encoder, whereabouts

NOISE = np.random.default_rng(0).standard_normal(16_000, dtype=np.float32)


@pytest.fixture(scope="module")
def voice(tmp_path_factory):
    return read_audio(write_voices(tmp_path_factory.mktemp("voice"), 1) / "all/wavs/u000.wav")


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return write_whisper(tmp_path_factory.mktemp("whisper"))


def likeness(one, other):
    """The mean cosine between rows, once what all rows share is taken off."""
    one, other = (rows - rows.mean(axis=0) for rows in (one, other))
    lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    return np.mean((one * other).sum(axis=1) / lengths)


@pytest.mark.parametrize("n_bands", [80, 128])
def test_the_spectrum_is_that_of_transformers_a_frame_later(voice, n_bands):
    extractor = transformers.WhisperFeatureExtractor(feature_size=n_bands)
    theirs = extractor(voice, sampling_rate=16_000).input_features[0].T
    ours = whisper.spectrum(voice, n_bands)
    assert ours[1:] == pytest.approx(theirs[2 : len(ours) + 1], abs=1e-3)


def test_whispers_layers_are_those_of_transformers(whisper_tiny, voice):
    folder = whereabouts(whisper_tiny)
    log_mel = whisper.spectrum(voice, 80)[:200]
    network = transformers.WhisperModel.from_pretrained(folder).encoder
    # transformers insists on as many steps as it has positions.
    network.embed_positions = torch.nn.Embedding.from_pretrained(
        network.embed_positions.weight[:100]
    )
    network.config.max_source_positions = 100
    with torch.no_grad():
        states = network(torch.from_numpy(log_mel.T[None]), output_hidden_states=True).hidden_states
    theirs = torch.stack([states[1][0], states[3][0]], dim=1).numpy()
    in_torch = whisper_torch.TorchOperations(torch.device("cpu"))
    for operations, tolerance in ((in_torch, 1e-4), (whisper.PlainOperations(), 5e-3)):
        ours = whisper.Whisper(folder, (1, 3), operations).of_spectrum(log_mel)
        assert np.linalg.norm(ours - theirs) < tolerance * np.linalg.norm(theirs)


def test_fewer_bits_give_nearly_the_plain_features(whisper_tiny, voice):
    plain = load_encoder(whisper_tiny, quick_start=True).encode(voice)
    halves = whisper_torch.TorchOperations(torch.device("cpu"), torch.bfloat16)
    network = whisper.Whisper(whereabouts(whisper_tiny), whisper_tiny.layers, halves)
    start = load_encoder(whisper_tiny, quick_start=True).encode(voice[:12_000])
    assert likeness(SpeechEncoder(whisper_tiny, network).encode(voice[:12_000]), start) > 0.98

    if not whisper_torch.ByteOperations.are_available():
        pytest.skip("bytes are multiplied only on x86")
    with torch.profiler.profile() as profile:
        in_bytes = load_encoder(whisper_tiny).encode(voice)
    assert "onednn::qlinear_pointwise" in {event.key for event in profile.key_averages()}
    assert likeness(in_bytes, plain) > 0.96


def test_a_quick_start_imports_no_large_library(toy):
    program = f"""
import pathlib, sys, numpy
from unwritten_models.speech.encoders import pretrained, record
found = record.find_encoder(pathlib.Path({str(toy)!r}))
pretrained.load_encoder(found, quick_start=True).encode(numpy.ones(800, "float32"))
assert not {{"torch", "transformers", "librosa", "numba"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("n_frames", [0, 1, 2, 3, 1120, 1121, 7001])
def test_each_row_is_of_its_own_20_ms_at_any_length(n_frames):
    heard_s = []

    def signs(samples):
        heard_s.append(len(samples) / 16_000)
        return np.sign(samples[::320, None, None])

    rows = np.random.default_rng(0).choice([-1, 1], -(-n_frames // 2)).astype(np.float32)
    samples = np.repeat(rows, 320)[: 160 * n_frames + 159]
    encoder = SpeechEncoder(EncoderRecord("code", "signs", "", ()), signs)
    assert encoder.encode(samples)[:, 0].tolist() == rows.tolist()
    assert max(heard_s) < 13


def test_gain_does_not_matter_and_silence_gives_numbers(toy):
    encode = load_encoder(find_encoder(toy), quick_start=True).encode
    assert encode(NOISE / 300) == pytest.approx(encode(NOISE), abs=1e-3)
    assert np.isfinite(load_encoder(find_encoder(toy)).encode(0 * NOISE)).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_weights_may_be_in_half_precision_and_in_shards(toy, tmp_path, dtype):
    write_whisper(tmp_path, dtype=dtype, max_shard_size="40KB")
    assert not (tmp_path / "model.safetensors").exists()
    whole, halved = (load_encoder(find_encoder(f), quick_start=True) for f in (toy, tmp_path))
    assert likeness(whole.encode(NOISE), halved.encode(NOISE)) > 0.99


@pytest.mark.parametrize("kind", ["wav2vec2", "hubert", "wavlm", "wav2vec2-bert"])
def test_the_kin_of_wav2vec_give_the_layer_that_is_asked_for(tmp_path, kind):
    network, extractor = write_wav2vec(tmp_path, kind)
    inputs = extractor(np.pad(NOISE, (40, 560)), sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        states = network(inputs[network.main_input_name], output_hidden_states=True).hidden_states
    theirs = states[2][0, :50].numpy()
    encoder = load_encoder(find_encoder(tmp_path, [2]))
    assert encoder.network(NOISE)[:, 0] == pytest.approx(theirs, abs=1e-4)
    assert encoder.encode(NOISE[:160]).shape == (1, 16)


def test_a_folder_that_is_no_encoder_is_refused_with_the_mend(tmp_path):
    with pytest.raises(InputError, match=r'not usable.*config\.json.*"cepstra"'):
        find_encoder(tmp_path)
    write_whisper(tmp_path)
    with pytest.raises(InputError, match="has only 2 layers"):
        find_encoder(tmp_path, [3])
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(InputError, match="not usable"):
        load_encoder(find_encoder(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(InputError, match='its kind is "bert"'):
        find_encoder(tmp_path)


def test_a_record_finds_its_own_weights_or_none_and_alone_runs_no_code(tmp_path):
    record = find_encoder(write_whisper(tmp_path / "first"))
    assert EncoderRecord.from_json(json.loads(json.dumps(record.to_json()))) == record
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    write_whisper(tmp_path / "first", seed=1)
    assert whereabouts(record, moved) == moved
    with pytest.raises(InputError, match="is not here or has changed"):
        whereabouts(record)
    with pytest.raises(InputError, match="version 99"):
        whereabouts(replace(record, version=99), moved)

    (tmp_path / "flat_ears.py").write_text("def flat(samples):\n    return samples\n")
    code = OutsideCode.locate("flat_ears:flat", tmp_path)
    with pytest.raises(InputError, match="is not here or has changed"):
        load_encoder(find_encoder(code))
    assert "flat_ears" not in sys.modules
    with pytest.raises(InputError, match=r"must return an array of \(steps, features\)"):
        load_encoder(find_encoder(code), code).encode(NOISE)
