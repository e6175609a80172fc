"""Writing a TextGrid again with tiers added.

The textgrid library cannot hold all that Praat reads, and a copy must lose none of it.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from unwritten_corpus.annotations.document import Annotation, AnnotationTier, Document
from unwritten_corpus.annotations.new_tiers import NewTier, laid_out
from unwritten_corpus.annotations.praat import INTERVALS, POINTS


def write_with_tiers(path: Path, document: Document, added: Iterable[NewTier]) -> None:
    """In the long form, as UTF-8. The time domain grows if an added tier needs it to."""
    new = [*laid_out(added, (tier.name for tier in document.tiers), decimals=9)]
    start_s = min([document.extent_s[0], *(tier.annotations[0].start_s for tier in new)])
    end_s = max([document.extent_s[1], *(tier.annotations[-1].end_s for tier in new)])
    tiers = [*document.tiers]
    for tier in new:
        tiers.append(AnnotationTier(tier.name, (*tier.annotations,), INTERVALS))
        if tier.child:
            pairs = zip(tier.annotations, tier.child_texts, strict=True)
            texts = tuple(Annotation(a.start_s, a.end_s, text) for a, text in pairs)
            tiers.append(AnnotationTier(tier.child, texts, INTERVALS))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [f"xmin = {start_s}", f"xmax = {end_s}", "tiers? <exists>", f"size = {len(tiers)}"]
    lines.append("item []:")
    for number, own in enumerate(tiers, start=1):
        lines += [f"    item [{number}]:", *(f"        {s}" for s in _tier(own, start_s, end_s))]
    path.write_text(" \n".join(lines) + " \n", encoding="utf-8", newline="\n")


def _tier(tier: AnnotationTier, start_s: float, end_s: float) -> Iterator[str]:
    yield from (f'class = "{tier.type}"', f"name = {_quoted(tier.name)}")
    yield from (f"xmin = {start_s}", f"xmax = {end_s}")
    if tier.type == POINTS:
        yield f"points: size = {len(tier.annotations)}"
        for number, point in enumerate(tier.annotations, start=1):
            yield from (f"points [{number}]:", f"    number = {point.start_s}")
            yield f"    mark = {_quoted(point.text)}"
        return
    intervals = [*_gapless(tier.annotations, start_s, end_s)]
    yield f"intervals: size = {len(intervals)}"
    for number, span in enumerate(intervals, start=1):
        yield from (f"intervals [{number}]:", f"    xmin = {span.start_s}")
        yield from (f"    xmax = {span.end_s}", f"    text = {_quoted(span.text)}")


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
