"""Kaldi data folders, which lhotse and ESPnet import."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from unwritten_corpus.storage.files import file_stem


@dataclass(frozen=True)
class KaldiRecording:
    name: str
    wav: Path
    duration_s: float


@dataclass(frozen=True)
class Segment:
    """An utterance, timed from the start of its recording."""

    utterance_id: str
    recording: KaldiRecording
    start_s: float
    end_s: float
    speaker: str
    transcription: str
    translation: str


def write_data_folder(folder: Path, segments: Sequence[Segment]) -> None:
    """Where the speaker is unknown each utterance is its own, as Kaldi advises."""
    folder.mkdir(parents=True)

    def write(name: str, rows: Iterable[tuple[str, object]]) -> None:
        lines = (f"{key} {value}".rstrip() + "\n" for key, value in sorted(rows))
        # A path keeps its bytes, even if they are not UTF-8.
        (folder / name).write_bytes("".join(lines).encode(errors="surrogateescape"))

    named: dict[str, Segment] = {}
    speakers: dict[str, list[str]] = {}
    for segment in segments:
        # Kaldi needs ids to sort as their speakers do, and # sorts before all that a stem holds.
        utterance = file_stem(segment.utterance_id)
        speaker = file_stem(segment.speaker)
        name = f"{speaker}#{utterance}" if speaker else utterance
        named[name] = segment
        speakers.setdefault(speaker or utterance, []).append(name)
    recordings = {file_stem(s.recording.name): s.recording for s in segments}
    write("wav.scp", ((name, recording.wav) for name, recording in recordings.items()))
    write("reco2dur", ((name, recording.duration_s) for name, recording in recordings.items()))
    write("segments", ((name, _place(segment)) for name, segment in named.items()))
    write("text", ((name, segment.transcription) for name, segment in named.items()))
    write("text.translation", ((name, segment.translation) for name, segment in named.items()))
    write("utt2spk", ((name, speaker) for speaker, names in speakers.items() for name in names))
    write("spk2utt", ((speaker, " ".join(sorted(names))) for speaker, names in speakers.items()))


def _place(segment: Segment) -> str:
    return f"{file_stem(segment.recording.name)} {segment.start_s:.7f} {segment.end_s:.7f}"
