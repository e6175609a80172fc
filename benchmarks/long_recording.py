"""Time and peak memory for cutting one long recording at its pauses, and then into utterances.

    python benchmarks/long_recording.py [--json] [--hours N] [--format wav|flac|mp3]

The recording is simulated speech at 44.1 kHz with no annotation. The figures are those of the whole
`unwritten run`, Dagster included. The target is under 500 MB for three hours. Linux and macOS only.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

RATE = 44_100


def write_recording(path: Path, hours: float) -> None:
    import numpy as np
    import soundfile
    from scipy.signal import resample_poly

    from unwritten_corpus.media.audio import SAMPLE_RATE, read_audio
    from unwritten_corpus.simulated.voices import write_voices

    with tempfile.TemporaryDirectory() as scratch:
        wavs = sorted(write_voices(Path(scratch), 40).rglob("*.wav"))
        talk = resample_poly(np.concatenate([read_audio(wav) for wav in wavs]), RATE, SAMPLE_RATE)
    n_samples = round(hours * 3600 * RATE)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for start in range(0, n_samples, len(talk)):
            file.write(talk[: n_samples - start])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--format", choices=["wav", "flac", "mp3"], default="wav")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "corpus").mkdir()
        # A child's peak starts from its parent's size, so the parent loads no audio.
        recording = folder / "corpus" / f"long.{given.format}"
        writer = multiprocessing.Process(target=write_recording, args=(recording, given.hours))
        writer.start()
        writer.join()
        project = '[corpora.long]\nformat = "elan"\npath = "corpus"\nspeech_encoder = "cepstra"\n'
        (folder / "unwritten.toml").write_text(project)
        selected = ["--select=long/to_transcribe", "--select=long/audio_segments"]
        program = Path(sys.executable).with_name("unwritten")
        run = subprocess.Popen([program, "run", folder, *selected], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(run.pid, 0)
        if status:
            sys.exit("The run failed.")
        figures = {
            "hours": given.hours,
            "utterances": len([*folder.glob("output/long/audio_segments/_audio/*")]),
            "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
            "peak_mb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
        }
    print(json.dumps(figures) if given.json else "\n".join(f"{k}: {v}" for k, v in figures.items()))


if __name__ == "__main__":
    main()
