"""Finding the clips that show the same footage, without comparing every pair."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.records import VIDEO_FPS
from unwritten_corpus.splits.likeness import (
    SIGNATURE_BYTES,
    Signatures,
    Thumbnails,
    differing_bits,
    is_one_take,
)

_ENOUGH_S = 0.5
_ORDERINGS = 8
_NEIGHBOURS = 2
_NEAR_BITS = 36
_BLOCK_ROWS = 1 << 18


@dataclass(frozen=True, eq=False, kw_only=True)
class Trace:
    """What a clip is known by, apart from its names.

    `content` is a digest of its frames or features, and `recording` one of the file that it is
    cut from, if that was read. A row of `signatures` stands for `row_s`. Precomputed features
    have no thumbnails.
    """

    clip_id: str
    content: str
    recording: str
    start_s: float
    signatures: Signatures
    row_s: float = 1 / VIDEO_FPS
    thumbnails: Thumbnails | None = None

    @property
    def length_s(self) -> float:
        return len(self.signatures) * self.row_s

    @property
    def end_s(self) -> float:
        return self.start_s + self.length_s


@dataclass(frozen=True)
class Alignment:
    """The rows at which two clips would coincide, if they were one footage."""

    query: Trace
    reference: Trace
    query_rows: slice
    reference_rows: slice

    @property
    def is_long_enough(self) -> bool:
        n_rows = self.query_rows.stop - self.query_rows.start
        return _is_enough(n_rows * self.query.row_s, self.query, self.reference)

    @property
    def signatures(self) -> tuple[Signatures, Signatures]:
        ours, theirs = self.query.signatures, self.reference.signatures
        return ours[self.query_rows], theirs[self.reference_rows]


def find_copies(
    queries: Sequence[Trace], references: Sequence[Trace]
) -> Iterator[tuple[Trace, Trace]]:
    """Each query that shares footage with a reference, paired with one or more of those."""
    distinct = {trace.content: trace for trace in reversed(references)}
    for query in queries:
        if (equal := distinct.get(query.content, query)) is not query:
            yield query, equal
    yield from overlaps(queries, references)
    unmatched = [query for query in queries if distinct.get(query.content, query) is query]
    for alignment in alignments(unmatched, list(distinct.values())):
        if _is_copy(alignment):
            yield alignment.query, alignment.reference


def overlaps(
    queries: Sequence[Trace], references: Sequence[Trace]
) -> Iterator[tuple[Trace, Trace]]:
    """Pairs that are cut from one file and share more than an edge."""
    cuts: dict[str, list[Trace]] = defaultdict(list)
    for trace in sorted(references, key=lambda trace: trace.start_s):
        if trace.recording:
            cuts[trace.recording].append(trace)
    latest_ends = {name: [*accumulate((t.end_s for t in cut), max)] for name, cut in cuts.items()}
    for query in queries:
        cut = cuts.get(query.recording, [])
        first = bisect_left(latest_ends.get(query.recording, []), query.start_s)
        last = bisect_left(cut, query.end_s, key=lambda trace: trace.start_s)
        for other in cut[first:last]:
            if other is not query and _is_enough(shared_s(query, other), query, other):
                yield query, other


def shared_s(one: Trace, other: Trace) -> float:
    return min(one.end_s, other.end_s) - max(one.start_s, other.start_s)


def alignments(queries: Sequence[Trace], references: Sequence[Trace]) -> Iterator[Alignment]:
    """For each query, the few places that most of its rows point to. They are only candidates."""
    if not queries or not references:
        return
    ours, theirs = _Rows(queries), _Rows(references)
    numbers = {id(trace): k for k, trace in enumerate(references)}
    itself = np.array([numbers.get(id(query), -1) for query in queries], np.int32)
    nearest = _nearest_rows(ours.signatures, theirs, itself[ours.clips])
    bounds = np.searchsorted(ours.clips, np.arange(len(queries) + 1))
    for query, first, last in zip(queries, bounds, bounds[1:], strict=False):
        rows = first + np.flatnonzero(nearest[first:last] >= 0)
        shifts = theirs.places[nearest[rows]] - ours.places[rows]
        votes = Counter(zip(theirs.clips[nearest[rows]].tolist(), shifts.tolist(), strict=True))
        places = [place for place, _ in votes.most_common(3 + int(query.length_s / 2))]
        # At another frame rate, the votes may be out by a frame.
        places += [(number, shift + step) for number, shift in places[:1] for step in (-1, 1)]
        for number, shift in dict.fromkeys(places):
            reference = references[number]
            start = max(0, -shift)
            stop = min(len(query.signatures), len(reference.signatures) - shift)
            alignment = Alignment(
                query, reference, slice(start, stop), slice(start + shift, stop + shift)
            )
            if alignment.is_long_enough:
                yield alignment


class _Rows:
    """The signatures of many clips, each with the number of its clip and its place there."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        places = [np.flatnonzero(t.signatures.any(axis=1)).astype(np.int32) for t in traces]
        signatures = [t.signatures[rows] for t, rows in zip(traces, places, strict=True)]
        self.signatures: Signatures = np.concatenate(signatures)
        self.places = np.concatenate(places)
        self.clips = np.arange(len(traces), dtype=np.int32).repeat([len(p) for p in places])


def _nearest_rows(
    signatures: Signatures, among: _Rows, barred_clips: NDArray[np.int32]
) -> NDArray[np.int32]:
    """For each signature a near row of another clip, or -1.

    Near signatures mostly begin alike, so they are neighbours once sorted. Sorting again from
    other bytes finds those that do not. The cost is that of the sorts, however alike the clips.
    """
    nearest = np.full(len(signatures), -1, np.int32)
    best = np.full(len(signatures), _NEAR_BITS + 1, np.uint8)
    for ordering in range(_ORDERINGS if len(among.signatures) else 0):
        keys = _sort_keys(among.signatures, ordering)
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        for first in range(0, len(signatures), _BLOCK_ROWS):
            block = slice(first, first + _BLOCK_ROWS)
            ranks = np.searchsorted(keys, _sort_keys(signatures[block], ordering))
            for step in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
                rows = order.take(ranks + step, mode="clip")
                distances = differing_bits(signatures[block], among.signatures.take(rows, axis=0))
                closer = (distances < best[block]) & (among.clips[rows] != barred_clips[block])
                best[block][closer] = distances[closer]
                nearest[block][closer] = rows[closer]
    return nearest


def _sort_keys(signatures: Signatures, ordering: int) -> NDArray[np.uint64]:
    chosen = (2 * ordering + 7 * np.arange(8)) % SIGNATURE_BYTES
    return signatures.take(chosen, axis=1).view(">u8")[:, 0].astype(np.uint64)


def _is_enough(shared_s: float, one: Trace, other: Trace) -> bool:
    """Neighbouring sentences often overlap by a few frames, in which neither is signed."""
    return shared_s >= _ENOUGH_S or 2 * shared_s > min(one.length_s, other.length_s)


def _is_copy(alignment: Alignment) -> bool:
    ours = alignment.query.thumbnails
    theirs = alignment.reference.thumbnails
    if ours is not None and theirs is not None:
        return is_one_take(ours[alignment.query_rows], theirs[alignment.reference_rows])
    # Rows that repeat are a still pose or padding, so each counts once.
    rows, other_rows = alignment.signatures
    equal = rows[differing_bits(rows, other_rows) == 0]
    n_equal = len(np.unique(equal, axis=0))
    n_rows = len(np.unique(rows, axis=0))
    return n_equal > 1 and 2 * n_equal >= n_rows
