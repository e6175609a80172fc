"""Reading SRT and WebVTT subtitles, without their markup."""

import re
from collections.abc import Iterator
from pathlib import Path

from unwritten_corpus.annotations.document import (
    MAX_DOCUMENT_BYTES,
    Annotation,
    AnnotationTier,
    Document,
)
from unwritten_corpus.errors import InputError
from unwritten_corpus.text import decode, read_bytes, unescape

TIER = "text"

_CLOCK = r"(?:(\d{1,4}):)?(\d{1,3}):(\d{1,2})(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"{_CLOCK}\s*[-–—]{{1,3}}\s?>\s*{_CLOCK}(?:\s.*)?")
_LIKE_TIMING = re.compile(r"-?\d\S{0,20}\s*-->|\d+:\d+:\d+[.,]\d+\D{1,9}\d+:\d+")
_NO_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
# Only the formats' own tags go, so that a linguist's <laughs> stays.
_MARKUP = re.compile(
    r"<rt>[^<]*(?:</rt>)?|</?(?:[bcisuv]|font|lang|ruby|span)(?:[.\s][^<>]*)?>|<[\d:]+[.,]\d+>"
    r"|\{\\[^{}]*\}|\{/?[biu]\}",
    re.IGNORECASE,
)
_BREAK = re.compile(r"<br ?/?>|\\N")

_Line = tuple[int, str]


def read_subtitles(path: Path, encoding: str = "") -> Document:
    decoded = decode(path, read_bytes(path, MAX_DOCUMENT_BYTES), encoding)
    lines = [*enumerate(map(str.strip, decoded.text.split("\n")), start=1)]
    is_vtt = next((line for _, line in lines if line), "").startswith("WEBVTT")
    cues: list[tuple[float, float, list[str]]] = []
    for block in _blocks(lines):
        timings = {k: times for k, line in enumerate(block) if (times := _timing(path, *line))}
        if is_vtt and not timings and _NO_CUE.match(block[0][1]):
            continue
        for k, (number, line) in enumerate(block):
            if k in timings:
                cues.append((*timings[k], []))
            elif k + 1 in timings and (line.isdecimal() or (is_vtt and k == 0)):
                continue
            elif cues and not (len(block) == 1 and line.isdecimal()):
                cues[-1][2].append(line)
            elif not (line.isdecimal() or is_vtt):
                raise InputError(
                    f"{path}, line {number}: expected a cue's number or times, and found "
                    f'"{line[:60]}". Remove what comes before the first cue.'
                )
    annotations = (_cue(start_s, end_s, "\n".join(text)) for start_s, end_s, text in cues)
    tier = AnnotationTier(TIER, tuple(sorted(annotations, key=lambda a: a.start_s)))
    return Document(path, (tier,), guessed_encoding=decoded.guessed_encoding)


def _blocks(lines: list[_Line]) -> Iterator[list[_Line]]:
    block: list[_Line] = []
    for number, line in [*lines, (0, "")]:
        if line:
            # Files that were joined end to end keep their byte-order marks.
            block.append((number, line.removeprefix("\ufeff")))
        elif block:
            yield block
            block = []


def _timing(path: Path, number: int, line: str) -> tuple[float, float] | None:
    if clocks := _TIMING.fullmatch(line):
        return _seconds(*clocks.groups("0")[:4]), _seconds(*clocks.groups("0")[4:])
    if _LIKE_TIMING.match(line):
        raise InputError(
            f'{path}, line {number}: "{line[:60]}" is not a pair of times. '
            "Write them as 00:01:23,500 --> 00:01:25,000."
        )
    return None


def _seconds(hours: str, minutes: str, seconds: str, decimals: str) -> float:
    return round(3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{decimals}"), 6)


def _cue(start_s: float, end_s: float, text: str) -> Annotation:
    voice = _VOICE.search(text)
    plain = unescape(_MARKUP.sub("", _BREAK.sub("\n", text)))
    return Annotation(start_s, end_s, plain, speaker=voice[1].strip() if voice else "")
