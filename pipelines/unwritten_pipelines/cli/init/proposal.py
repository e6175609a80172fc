"""The lines of a proposed project file."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from unwritten_corpus.records import Problem
from unwritten_corpus.storage.listing import relative_name
from unwritten_corpus.text import tidy

MOST_CHOICES = 40
HINTS = {
    "speech": [
        '# channel = 1  # or "left" or "right". The default is the mean of all channels.',
    ],
    "sign": [
        "# crop = [0, 0, 640, 480]  # Left, top, width and height of the signer, in pixels.",
        '# features.weights = "i3d.pt"  # Sign-tuned weights. The default downloads Kinetics ones.',
    ],
    "keypoints": [
        "# frame_rate = 30  # Frames a second of keypoints in .npy files. The default is 25.",
    ],
    "features": [
        '# features.weights = "i3d.pt"  # The I3D that made them, to translate new video.',
    ],
}


@dataclass
class Proposal:
    """The lines of a project file. `questions` name what the user has yet to choose.

    With no questions, the corpus `name` is read, which shows `problems` or fails with `trouble`.
    """

    lines: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    name: str = ""
    problems: list[Problem] = field(default_factory=list)
    trouble: str = ""

    def ask(self, what: str, note: str, choices: Sequence[str]) -> None:
        self.questions.append(what)
        self.lines += textwrap.wrap(
            f"CHOOSE: {note}", 96, initial_indent="# ", subsequent_indent="# "
        )
        self.lines += [f"# {choice}" for choice in choices[:MOST_CHOICES]]


def quoted_path(path: Path, here: Path) -> str:
    return json.dumps(relative_name(path, here), ensure_ascii=False)


def quoted(text: str) -> str:
    """A JSON string is a TOML string too."""
    return json.dumps(tidy(text), ensure_ascii=False).replace("\x7f", "\\u007f")
