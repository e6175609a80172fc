"""Tiers to add to a file. Neither ELAN nor Praat lets two annotations on a tier overlap."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from unwritten_corpus.annotations.document import Annotation
from unwritten_corpus.records import Interval


@dataclass(frozen=True)
class NewTier:
    """`child` names a dependent tier, and `child_texts` has its text for each annotation."""

    name: str
    annotations: Sequence[Annotation]
    mark: str = ""
    participant: str = ""
    child: str = ""
    child_texts: Sequence[str] = ()


def meeting(intervals: Sequence[Interval]) -> list[Interval]:
    """In order of time. Neighbours that share under half of either meet in the middle of that.

    An aligner that is unsure of a boundary gives its frames to both words.
    """
    met: list[Interval] = []
    for after in sorted(intervals, key=lambda interval: interval.start_s):
        if met and (before := met[-1]).end_s > after.start_s:
            shorter_s = min(before.end_s - before.start_s, after.end_s - after.start_s)
            if 2 * (before.end_s - after.start_s) < shorter_s:
                middle_s = (before.end_s + after.start_s) / 2
                met[-1] = replace(before, end_s=middle_s)
                after = replace(after, start_s=middle_s)
        met.append(after)
    return met


def lanes(spans: Sequence[tuple[float, float]]) -> list[list[int]]:
    """The spans' positions, dealt into as few rows without overlap as can be. Empty ones go."""
    rows: list[list[int]] = []
    for k in sorted((k for k, (a, b) in enumerate(spans) if a < b), key=spans.__getitem__):
        if row := next((row for row in rows if spans[row[-1]][1] <= spans[k][0]), None):
            row.append(k)
        else:
            rows.append([k])
    return rows


def laid_out(tiers: Iterable[NewTier], taken: Iterable[str], decimals: int) -> Iterator[NewTier]:
    """Tiers with rounded times, no overlaps, and full names such as `words-2@A` that are free."""
    names = set(taken)

    def free(name: str, mark: str) -> str:
        ending = f"@{mark}" if mark else ""
        full_name = name + ending
        numbers = count(2)
        while full_name in names:
            full_name = f"{name}-{next(numbers)}{ending}"
        names.add(full_name)
        return full_name

    for tier in tiers:
        spans = [(round(a.start_s, decimals), round(a.end_s, decimals)) for a in tier.annotations]
        for row in lanes(spans):
            yield replace(
                tier,
                name=free(tier.name, tier.mark),
                annotations=[Annotation(*spans[k], tier.annotations[k].text) for k in row],
                child=tier.child and free(tier.child, tier.mark),
                child_texts=[tier.child_texts[k] for k in row if tier.child],
            )
