"""Reading an annotation file of any format, by its name."""

from pathlib import Path

from unwritten_corpus.annotations.cues import read_subtitles
from unwritten_corpus.annotations.document import Document
from unwritten_corpus.annotations.eaf import read_eaf
from unwritten_corpus.annotations.flex import read_flextext
from unwritten_corpus.annotations.plain_text import read_plain_text
from unwritten_corpus.annotations.praat import read_textgrid
from unwritten_corpus.errors import InputError

SUFFIXES = EAF, TEXTGRID, SRT, VTT = ".eaf", ".textgrid", ".srt", ".vtt"
"""Those of the formats that time what they hold, and that a corpus of any format may have."""

FLEX = ".flextext"
PLAIN_TEXTS = LAB, TXT = ".lab", ".txt"


def read_document(path: Path, encoding: str = "") -> Document:
    """`encoding` is for text that is no Unicode. An ELAN file names its own."""
    if has_suffix(path, (EAF,)):
        return read_eaf(path)
    if has_suffix(path, (TEXTGRID,)):
        return read_textgrid(path, encoding)
    if has_suffix(path, (SRT, VTT)):
        return read_subtitles(path, encoding)
    if has_suffix(path, (FLEX,)):
        return read_flextext(path)
    if has_suffix(path, PLAIN_TEXTS):
        return read_plain_text(path, encoding)
    raise InputError(f"{path}: not an .eaf, .TextGrid, .srt, .vtt, .flextext, .lab or .txt file.")


def has_suffix(name: str | Path, suffixes: tuple[str, ...]) -> bool:
    return str(name).lower().endswith(suffixes)
