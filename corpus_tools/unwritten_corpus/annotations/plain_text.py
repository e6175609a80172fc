"""Reading a .lab or .txt file: a sentence on each line, or Audacity's labels."""

import re
from pathlib import Path

from unwritten_corpus.annotations.cues import TIER
from unwritten_corpus.annotations.document import (
    MAX_DOCUMENT_BYTES,
    Annotation,
    AnnotationTier,
    Document,
)
from unwritten_corpus.errors import InputError
from unwritten_corpus.text import decode, read_bytes, tidy

_LABEL = re.compile(r"(\d+[.,]\d+)\t(\d+[.,]\d+)(?:\t(.*))?")
_LIKE_TIMES = re.compile(r"\d[\d.,:]*\s+\d[\d.,:]*\s+\S|\d+:\d\d[\d.,:]*\s")
_TWO_TIMES = re.compile(r"\W?\d[\d:]*[.,]\d+(e[-+]?\d+)?\W{1,5}\d[\d:]*[.,]\d", re.IGNORECASE)


def read_plain_text(path: Path, encoding: str = "") -> Document:
    """Its one tier has the lines that are not empty, each at its line number."""
    decoded = decode(path, read_bytes(path, MAX_DOCUMENT_BYTES), encoding)
    # Files that were joined end to end keep their byte-order marks.
    numbered = enumerate(decoded.text.replace("\ufeff", "").split("\n"))
    lines = {k: line.strip() for k, line in numbered if tidy(line)}
    # Audacity puts a label's frequencies on a line of their own, after a backslash.
    labels = [_LABEL.fullmatch(line) for line in lines.values() if not line.startswith("\\\t")]
    if labels and all(labels):
        spans = sorted(map(_label, filter(None, labels)), key=lambda span: span.start_s)
        tier = AnnotationTier(TIER, tuple(spans), gaps=False)
    else:
        _refuse_times(path, lines)
        spans = [Annotation(k, k + 1, tidy(line)) for k, line in lines.items()]
        tier = AnnotationTier(TIER, tuple(spans), is_ordinal=True)
    return Document(path, (tier,), guessed_encoding=decoded.guessed_encoding)


def _label(label: re.Match[str]) -> Annotation:
    start_s, end_s = (float(label[k].replace(",", ".")) for k in (1, 2))
    return Annotation(start_s, end_s, label[3] or "")


def _refuse_times(path: Path, lines: dict[int, str]) -> None:
    """HTK, TIMIT and Festival all put numbers first, each in a unit of its own."""
    timed = [k for k, line in lines.items() if _LIKE_TIMES.match(line)]
    if 2 * len(timed) <= len(lines):
        # A few sentences may start with numbers, but hardly with two fractions.
        timed = [k for k, line in lines.items() if _TWO_TIMES.match(line)]
    if timed:
        raise InputError(
            f'{path}, line {timed[0] + 1}: "{tidy(lines[timed[0]])[:60]}" seems to start with '
            "times. Leave only the text, or write every line as start, end and text between "
            "tabs, in seconds such as 1.5."
        )
