"""Writing Praat TextGrids."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import textgrid

from unwritten_corpus.records import Interval


def write_textgrid(path: Path, duration_s: float, tiers: Mapping[str, Sequence[Interval]]) -> None:
    """Praat allows no overlap in a tier, so an interval ends, at the latest, where the next starts.

    Empty and reversed intervals are left out.
    """
    ends_s = (interval.end_s for intervals in tiers.values() for interval in intervals)
    duration_s = max(duration_s, *ends_s, 0)
    grid = textgrid.TextGrid(maxTime=duration_s)
    for name, intervals in tiers.items():
        tier = textgrid.IntervalTier(name, 0, duration_s)
        spans = sorted((i for i in intervals if i.start_s < i.end_s), key=lambda i: i.start_s)
        limits_s = [*(span.start_s for span in spans), duration_s][1:]
        for span, limit_s in zip(spans, limits_s, strict=True):
            if span.start_s < limit_s:
                tier.add(span.start_s, min(span.end_s, limit_s), span.label)
        grid.append(tier)
    grid.write(str(path))
