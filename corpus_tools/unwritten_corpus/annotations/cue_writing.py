"""Writing WebVTT subtitles."""

import html
from collections.abc import Iterable
from pathlib import Path

from unwritten_corpus.annotations.document import Annotation
from unwritten_corpus.text import tidy


def write_webvtt(path: Path, cues: Iterable[Annotation]) -> None:
    """A cue's speaker becomes its voice. Cues with no text are left out."""
    blocks = ["WEBVTT"]
    for cue in sorted((cue for cue in cues if tidy(cue.text)), key=lambda cue: cue.start_s):
        text, speaker = (html.escape(tidy(s), quote=False) for s in (cue.text, cue.speaker))
        voice = speaker and f"<v {speaker}>"
        blocks.append(f"{_clock(cue.start_s)} --> {_clock(cue.end_s)}\n{voice}{text}")
    path.write_text("\n\n".join(blocks) + "\n", encoding="utf-8", newline="\n")


def _clock(time_s: float) -> str:
    minutes, milliseconds = divmod(round(1000 * time_s), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
