"""Grapheme time windows: each word's time, divided equally among its graphemes."""

from collections.abc import Iterator, Sequence

from unwritten_corpus.records import GRAPHEME_TIER, Interval
from unwritten_corpus.spelling import Conventions, letters_of


def divide(start_s: float, end_s: float, parts: int) -> Iterator[tuple[float, float]]:
    """Equal parts. The step is added up in floats, as it was for the published reference."""
    step = (end_s - start_s) / parts
    for _ in range(parts):
        yield start_s, start_s + step
        start_s += step


def grapheme_windows(words: Sequence[Interval], conventions: Conventions) -> list[Interval]:
    """The windows of one utterance, inside the annotated words. An empty word has none."""
    windows: list[Interval] = []
    for word in words:
        letters = letters_of(word.label, conventions)
        if not letters or word.end_s <= word.start_s:
            continue
        times = divide(word.start_s, word.end_s, len(letters))
        for letter, (start_s, end_s) in zip(letters, times, strict=True):
            edges = round(start_s, 8), round(end_s, 8)
            windows.append(Interval(word.utterance_id, GRAPHEME_TIER, len(windows), letter, *edges))
    return windows
