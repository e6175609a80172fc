"""Corpora as linguists keep them, joined from short recordings and written by other tools."""

import csv
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pympi
import soundfile

from unwritten_corpus.corpora import griko
from unwritten_corpus.corpora.base import Source
from unwritten_corpus.media.audio import SAMPLE_RATE, read_audio

TIERS = """
tiers.transcription = "tx@*"
tiers.translation = "ft@*"
tiers.words = "words*"
tiers.translation_words = "links*"
tiers.silences = "pauses*"
"""
BASELINES = "alignment.systems = []\nwords.systems = []\n"

_TIMED = {"word": "words", "translation": "links", "silence": "pauses"}


def project(format, path, *lines, name="field"):
    return "\n".join([f'[corpora.{name}]\nformat = "{format}"\npath = "{path}"', *lines, ""])


def join_speech(source, folder, suffix, n_recordings=1, origin_ms=0):
    """Join a corpus in Griko's layout, with two speakers in turn. Returns each start in ms."""
    corpus, starts = griko.read(Source(source)), {}
    texts = {entry.utterance_id: entry.text for entry in corpus.transcriptions}
    timed = defaultdict(list)
    for span in corpus.times:
        timed[span.utterance_id].append(span)
    folder.mkdir(parents=True, exist_ok=True)
    for n, group in enumerate(np.array_split(np.array(corpus.utterances), n_recordings)):
        pieces, tiers, now = [np.zeros(16 * (origin_ms + 700))], defaultdict(list), 700
        for k, item in enumerate(group):
            samples, who = read_audio(source / item.media), "AB"[k % 2]
            starts[item.id], length = now, len(samples) // 16
            tiers[f"tx@{who}"].append((now, now + length, texts[item.id]))
            tiers[f"ft@{who}"].append((now, now + length, item.translation))
            for span in timed[item.id]:
                start, end = (now + round(1000 * t) for t in (span.start_s, span.end_s))
                if start < end:
                    _add_apart(tiers, _TIMED[span.tier], who, (start, end, span.label or "sil"))
            pieces += [samples[: 16 * length], np.zeros(16 * 800)]
            now += length + 800
        soundfile.write(folder / f"story{n}.wav", np.concatenate(pieces), SAMPLE_RATE, "FLOAT")
        if suffix == ".eaf":
            write_eaf(folder / f"story{n}.eaf", tiers, {f"story{n}.wav": origin_ms})
        else:
            write_textgrid(folder / f"story{n}.TextGrid", tiers, now)
    return starts


def _add_apart(tiers, name, who, span):
    """Spans that overlap go on further tiers."""
    for lane in range(99):
        own = tiers[f"{name}{lane or ''}@{who}"]
        if all(span[1] <= start or end <= span[0] for start, end, _ in own[-60:]):
            own.append(span)
            return


def write_eaf(path, tiers, media=None):
    """`tiers` has (start, end, text) in ms, and `media` each link's TIME_ORIGIN."""
    eaf = pympi.Elan.Eaf()
    eaf.remove_tier("default")
    for link, origin_ms in (media or {}).items():
        url = link if ":" in link else f"file:///C:/old disk/{Path(link).name}"
        eaf.add_linked_file(url, None if ":" in link else link, "unknown", origin_ms or None)
    for name, spans in tiers.items():
        eaf.add_tier(name)
        for span in sorted(spans):
            eaf.add_annotation(name, *span)
    path.unlink(missing_ok=True)
    eaf.to_file(str(path))
    return path


def write_textgrid(path, tiers, end_ms):
    grid = pympi.Praat.TextGrid(xmax=end_ms / 1000)
    for name, spans in tiers.items():
        tier = grid.add_tier(name)
        for start, end, text in sorted(spans):
            tier.add_interval(start / 1000, end / 1000, text, check=False)
    grid.to_file(str(path))
    return path


def write_tone(path, seconds=4.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    times = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    soundfile.write(path, 0.3 * np.sin(2 * np.pi * (200 + 50 * times) * times), SAMPLE_RATE)
    return path


def write_packed(path, samples, rate, codec, n_frames=0):
    """Mono sound through FFmpeg, under `n_frames` grey pictures."""
    with av.open(str(path), "w") as container:
        film = n_frames and container.add_stream("libx264", 25, width=32, height=32)
        sound = container.add_stream(codec, rate, layout="mono")
        for _ in range(n_frames):
            picture = np.full((32, 32, 3), 128, np.uint8)
            container.mux(film.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        container.mux([*sound.encode(frame), *sound.encode(), *(film.encode() if film else [])])
    return path


def join_videos(table, video, pad=0):
    """Join a table's clips losslessly, with subtitles. `pad` pixels go to the left of the signer.

    Returns each clip's start in ms.
    """
    with table.open(encoding="utf-8") as file:
        rows = [*csv.DictReader(file)]
    video.parent.mkdir(parents=True, exist_ok=True)
    cues, starts, n_frames = [], {}, 0
    with av.open(str(video), "w") as joined:
        stream = joined.add_stream("libx264rgb", 25, {"qp": "0", "preset": "ultrafast", "g": "25"})
        stream.pix_fmt = "rgb24"
        for number, row in enumerate(rows, start=1):
            starts[row["id"]] = 40 * n_frames
            with av.open(str(table.parent / row["video"])) as clip:
                for frame in clip.decode(video=0):
                    pixels = np.pad(frame.to_ndarray(format="rgb24"), [(0, 0), (pad, 0), (0, 0)])
                    if not n_frames:
                        stream.height, stream.width = pixels.shape[:2]
                    joined.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
                    n_frames += 1
            times = f"{_clock(starts[row['id']])} --> {_clock(40 * n_frames)}"
            cues.append(f"{number}\n{times}\n<i>{row['translation']}</i>\n")
        joined.mux(stream.encode())
    video.with_suffix(".srt").write_text("\n".join(cues), encoding="utf-8")
    return starts


def _clock(ms):
    return f"00:{ms // 60_000:02}:{ms // 1000 % 60:02},{ms % 1000:03}"
