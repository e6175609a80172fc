"""Writing Praat TextGrids, in the long form and as UTF-8.

The TextGrid libraries cannot hold all that Praat reads, and a copy must lose none of it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from unwritten_corpus.annotations.document import Annotation, AnnotationTier, Document
from unwritten_corpus.annotations.new_tiers import NewTier, laid_out
from unwritten_corpus.annotations.praat import INTERVALS, POINTS
from unwritten_corpus.records import Interval


def write_textgrid(path: Path, duration_s: float, tiers: Mapping[str, Sequence[Interval]]) -> None:
    """A new TextGrid with exactly these tiers. Empty and reversed intervals are left out."""
    ends_s = [interval.end_s for intervals in tiers.values() for interval in intervals]
    interval_tiers = [
        AnnotationTier(name, tuple(_without_overlap(intervals)), INTERVALS)
        for name, intervals in tiers.items()
    ]
    _write(path, interval_tiers, 0, max(duration_s, *ends_s, 0))


def write_with_tiers(path: Path, document: Document, added: Iterable[NewTier]) -> None:
    """A copy of `document` with tiers added. The time domain grows if one of them needs it to."""
    new_tiers = list(laid_out(added, (tier.name for tier in document.tiers), decimals=9))
    start_s = min([document.extent_s[0], *(tier.annotations[0].start_s for tier in new_tiers)])
    end_s = max([document.extent_s[1], *(tier.annotations[-1].end_s for tier in new_tiers)])
    tiers = list(document.tiers)
    for tier in new_tiers:
        tiers.append(AnnotationTier(tier.name, tuple(tier.annotations), INTERVALS))
        if tier.subdivision:
            parts = tuple(chain.from_iterable(tier.parts))
            tiers.append(AnnotationTier(tier.subdivision, parts, INTERVALS))
        if tier.child:
            pairs = zip(tier.annotations, tier.child_texts, strict=True)
            texts = tuple(Annotation(parent.start_s, parent.end_s, text) for parent, text in pairs)
            tiers.append(AnnotationTier(tier.child, texts, INTERVALS))
    _write(path, tiers, start_s, end_s)


def _without_overlap(intervals: Sequence[Interval]) -> Iterator[Annotation]:
    """Praat allows none in a tier, so an interval ends, at the latest, where the next starts."""
    spans = [interval for interval in intervals if interval.start_s < interval.end_s]
    spans.sort(key=lambda span: span.start_s)
    for span, following in zip_longest(spans, spans[1:]):
        end_s = min(span.end_s, following.start_s) if following else span.end_s
        if span.start_s < end_s:
            yield Annotation(span.start_s, end_s, span.label)


def _write(path: Path, tiers: Sequence[AnnotationTier], start_s: float, end_s: float) -> None:
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        f"xmin = {start_s}",
        f"xmax = {end_s}",
        "tiers? <exists>",
        f"size = {len(tiers)}",
        "item []:",
    ]
    for number, tier in enumerate(tiers, start=1):
        lines.append(f"    item [{number}]:")
        lines.extend(f"        {line}" for line in _tier_lines(tier, start_s, end_s))
    path.write_text(" \n".join(lines) + " \n", encoding="utf-8", newline="\n")


def _tier_lines(tier: AnnotationTier, start_s: float, end_s: float) -> Iterator[str]:
    yield f'class = "{tier.type}"'
    yield f"name = {_quoted(tier.name)}"
    yield f"xmin = {start_s}"
    yield f"xmax = {end_s}"
    if tier.type == POINTS:
        yield f"points: size = {len(tier.annotations)}"
        for number, point in enumerate(tier.annotations, start=1):
            yield f"points [{number}]:"
            yield f"    number = {point.start_s}"
            yield f"    mark = {_quoted(point.text)}"
        return
    intervals = list(_gapless(tier.annotations, start_s, end_s))
    yield f"intervals: size = {len(intervals)}"
    for number, span in enumerate(intervals, start=1):
        yield f"intervals [{number}]:"
        yield f"    xmin = {span.start_s}"
        yield f"    xmax = {span.end_s}"
        yield f"    text = {_quoted(span.text)}"


def _gapless(spans: Sequence[Annotation], start_s: float, end_s: float) -> Iterator[Annotation]:
    for span in spans:
        if start_s < span.start_s:
            yield Annotation(start_s, span.start_s, "")
        yield span
        start_s = max(start_s, span.end_s)
    if start_s < end_s:
        yield Annotation(start_s, end_s, "")


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))
