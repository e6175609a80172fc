"""A small simulated project that uses every recipe and every speech system.

Run as a script, it writes the project into the folder that it is given.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers

from unwritten_corpus.annotations.export_record import check_number
from unwritten_corpus.simulated.shapes import write_shapes
from unwritten_corpus.simulated.voices import write_voices

_N_UTTERANCES, _N_CLIPS = 6, 8

_MODEL = """
model.encoder_dim = 16
model.encoder_heads = 2
model.decoder_dim = 16
model.decoder_heads = 2
model.decoder_layers = 1
model.feed_forward_dim = 16
model.rnn_dim = 16
model.rnn_layers = 1
search.beam = 2
training.epochs = 2
"""

_PROJECT = f"""
[corpora.voices]
format = "griko"
path = "voices"
speech_encoder = "cepstra"
paper_data = "paper"
alignment = {{ systems = ["all"], own.mine = "alignment.csv" }}
words = {{ systems = ["all"], own.mine = "classes.txt" }}

[corpora.field]
format = "textgrid"
path = "field"
speech_encoder = "whisper"
tiers.transcription = "tx"
tiers.translation = "ft"
alignment.systems = ["best", "dtw-em-pretrained", "neural-pretrained"]
words.systems = []

[corpora.told]
format = "text"
path = "told"
speech_encoder = "cepstra"

[corpora.signs]
format = "table"
path = "signs/clips.csv"
features = {{ weights = "untrained", frame_size = 32 }}
finetune = {{ epochs = 1, frames = 8, batch_clips = 2 }}

[corpora.shapes]
format = "table"
path = "shapes/clips.csv"
features.weights = "untrained"
features.frame_backbone = "backbone"
features.frame_size = 32
features.widths = [4, 8]
features.stride = 16
experiments.luong.model.encoder = "rnn-luong"
{_MODEL}
[corpora.given]
format = "table"
path = "shapes/clips.csv"
features = {{ path = "features", widths = [8], stride = 8 }}
{_MODEL}
[corpora.tracked]
format = "table"
path = "tracked/clips.csv"
training.epochs = 2
search.beam = 2
"""


def write_fixed_project(folder):
    write_voices(folder / "voices", _N_UTTERANCES)
    _write_paper_data(folder)
    _write_untimed_text(folder / "told", folder / "voices/all")
    _write_field_recordings(folder / "field", sorted(folder.glob("voices/all/wavs/*.wav")))
    _write(folder / "alignment.csv", "id,position,start,end\nu000,0,0.3,0.8\n")
    _write(folder / "classes.txt", "Class 0\nu000 0.3 0.8\nu001 0.4 0.9\n\n")
    write_shapes(folder / "shapes", _N_CLIPS)
    write_shapes(folder / "signs", 2, seed=1)
    _write_tensors(folder)
    _write_speech_encoder(folder / "whisper")
    _write_keypoints(folder / "tracked")
    _write(folder / "unwritten.toml", _PROJECT)


def _write_paper_data(folder):
    names = [f"u{k:03}" for k in range(_N_UTTERANCES)]
    for number, name in enumerate(names):
        units = "".join(f"{k / 10} {(k + 1) / 10} a{k * number % 5}\n" for k in range(12))
        _write(folder / f"paper/pseudo-phones/{name}.phn", units)
        _write(folder / f"voices/all/labs/pseudo_phones/{name}.phn", units)
    for version in ("SIL_version", "no_SIL_version"):
        folds = "".join(f"{name} 0 1\n\n" for name in names)
        _write(folder / f"paper/ZRC/{version}/out/griko.intervals.cross", folds)


def _write_field_recordings(folder, wavs):
    """A session with a silent sentence, and one with no annotation. Both need mixing down."""
    first, second, third = (soundfile.read(path)[0] for path in wavs[:3])
    sentences = [first, np.zeros(16_000), second]
    rate = 22_050
    edges_s = np.cumsum([0, *map(len, sentences)]) / rate
    tiers = {"tx": ["kulo ki sumo", "misa fi", "Pina, sumo"], "ft": ["fox runs", "owl", "he runs"]}
    # As an export that was put back, in which the first word of a sentence was timed.
    tiers["unwritten-forced-words"] = ["", "", "Pina"]
    tiers["unwritten-record"] = [
        "",
        "",
        f"{{1;0 1;;{check_number('Pina')} {check_number('sumo')}}}",
    ]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [0, edges_s[-1], "<exists>", len(tiers)]
    for name, texts in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, edges_s[-1], len(texts)]
        for k, text in enumerate(texts):
            end_s = edges_s[k] + 0.6 if text == "Pina" else edges_s[k + 1]
            lines += [edges_s[k], end_s, f'"{text}"']
    _write(folder / "story.TextGrid", "".join(f"{line}\n" for line in lines))
    soundfile.write(folder / "story.wav", np.outer(np.concatenate(sentences), [1, -0.8]), rate)
    soundfile.write(folder / "new.ogg", np.outer(third, [1, 0.5]), rate)


def _write_untimed_text(folder, voices):
    wavs = sorted(voices.glob("wavs/*.wav")) * 3  # A short recording would be one utterance.
    lines = [(voices / f"transcriptions/{wav.stem}.words").read_text() for wav in wavs]
    _write(folder / "story.txt", "".join(lines))
    samples = np.concatenate([soundfile.read(wav)[0] for wav in wavs])
    soundfile.write(folder / "story.wav", samples, 16_000)


def _write_tensors(folder):
    torch.manual_seed(0)
    (features := folder / "features/span=8_stride=8").mkdir(parents=True)
    for k in range(_N_CLIPS):
        torch.save(torch.randn(5, 6), features / f"clip{k:03}.pt")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Dinov2Config(image_size=32, patch_size=16, **sizes)
    transformers.Dinov2Model(config).save_pretrained(folder / "backbone")
    _write(folder / "backbone/preprocessor_config.json", "{}")


def _write_keypoints(folder):
    rows = "".join(f"{k}.npy,sign {k % 2},SIGN{k % 2}\n" for k in range(_N_CLIPS))
    _write(folder / "clips.csv", f"keypoints,translation,gloss\n{rows}")
    for k, points in enumerate(np.random.default_rng(0).normal(size=(_N_CLIPS, 12, 5, 2))):
        points[k, :2] = np.nan
        np.save(folder / f"{k}.npy", points.cumsum(axis=1))


def _write_speech_encoder(folder):
    """Whisper's network at a toy's size, with random weights."""
    torch.manual_seed(0)
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "encoder_layers": 2, "decoder_layers": 0}
    config = transformers.WhisperConfig(encoder_attention_heads=2, **sizes)
    transformers.models.whisper.modeling_whisper.WhisperEncoder(config).save_pretrained(folder)


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_fixed_project(Path(sys.argv[1]))
