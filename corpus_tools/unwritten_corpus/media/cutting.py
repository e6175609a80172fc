"""Cutting a recording that nobody has annotated into utterances, at its pauses."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from unwritten_corpus.media.audio import HOP, Samples, log_mel
from unwritten_corpus.pauses import find_speech
from unwritten_corpus.records import FRAMES_PER_S, Span

_PAUSE_FRAMES = 50
_LONGEST_FRAMES = 2000
"""More than this is hard to hold in mind while transcribing."""
_SHORTEST_FRAMES = 20
_MARGIN_FRAMES = 10


def cut_at_pauses(blocks: Iterable[Samples]) -> list[tuple[float, float]]:
    """The start and end in seconds of each utterance. Only one block is in memory at a time."""
    speech: list[Span] = []
    n_frames = 0
    for block in (block for block in blocks if len(block) >= HOP):
        for start, end in find_speech(log_mel(block)):
            start, end = int(start) + n_frames, int(end) + n_frames
            # Speech that runs over the edge of a block is one stretch.
            if speech and start <= speech[-1][1]:
                start, _ = speech.pop()
            speech.append((start, end))
        n_frames += len(block) // HOP
    spans = [(start, end) for start, end in _utterances(speech) if end - start >= _SHORTEST_FRAMES]
    limits = [0, *((a[1] + b[0]) // 2 for a, b in pairwise(spans)), n_frames]
    return [
        (
            max(start - _MARGIN_FRAMES, low) / FRAMES_PER_S,
            min(end + _MARGIN_FRAMES, high) / FRAMES_PER_S,
        )
        for (start, end), (low, high) in zip(spans, pairwise(limits), strict=False)
    ]


def _utterances(speech: list[Span]) -> Iterator[Span]:
    """Cuts at every long pause, and then at the longest short one while a run is too long."""
    gaps = [b[0] - a[1] for a, b in pairwise(speech)]
    breaks = [k + 1 for k, gap in enumerate(gaps) if gap >= _PAUSE_FRAMES]
    runs = [*pairwise([0, *breaks, len(speech)])][::-1] if speech else []
    while runs:
        first, last = runs.pop()
        start, end = speech[first][0], speech[last - 1][1]
        if end - start > _LONGEST_FRAMES and last - first > 1:
            k = 1 + max(range(first, last - 1), key=gaps.__getitem__)
            runs += [(k, last), (first, k)]
        else:
            parts = -(-(end - start) // _LONGEST_FRAMES)
            yield from pairwise(start + (end - start) * k // parts for k in range(parts + 1))
