"""Writing ELAN files: a new one, or a copy of the user's with tiers added."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from unwritten_corpus.annotations.new_tiers import NewTier, laid_out
from unwritten_corpus.media.kinds import media_kind

_TIMED_TYPE = "unwritten"
_CHILD_TYPE = "unwritten-translation"
_ASSOCIATION = "Symbolic_Association"
_SCHEMA_ORDER = (
    "LICENSE",
    "HEADER",
    "TIME_ORDER",
    "TIER",
    "LINGUISTIC_TYPE",
    "LOCALE",
    "LANGUAGE",
    "CONSTRAINT",
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# ELAN's own names. What the system calls a file differs from one machine to the next.
_MIME_TYPES = {
    ".wav": "audio/x-wav",
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mpg": "video/mpeg",
    ".mpeg": "video/mpeg",
    ".mov": "video/quicktime",
}


def new_eaf(media: Path) -> Element:
    """A document with no tiers. Its date is fixed, so that equal results are equal files."""
    root = Element(
        "ANNOTATION_DOCUMENT",
        {
            "AUTHOR": "Unwritten",
            "DATE": "1970-01-01T00:00:00Z",
            "FORMAT": "3.0",
            "VERSION": "3.0",
            "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
            "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
        },
    )
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    general = "video/*" if media_kind(media) == "video" else "audio/*"
    kind = _MIME_TYPES.get(media.suffix.lower(), general)
    SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=_absolute_url(media), MIME_TYPE=kind)
    return root


def relink(root: Element, media: Mapping[int, Path], folder: Path) -> None:
    """Point the links, by their places in the header, at the media, for a file in `folder`."""
    for k, link in enumerate(root.findall("HEADER/MEDIA_DESCRIPTOR")):
        if k in media:
            link.set("MEDIA_URL", _absolute_url(media[k]))
            link.set("RELATIVE_MEDIA_URL", _url_path(os.path.relpath(media[k], folder)))


def _absolute_url(media: Path) -> str:
    return f"file:///{_url_path(os.path.normpath(media)).lstrip('/')}"


def _url_path(path: str) -> str:
    """As it is, as in ELAN's own links. What XML cannot hold is percent-encoded."""
    return _NOT_XML.sub(lambda character: quote(os.fsencode(character[0])), Path(path).as_posix())


def add_tiers(root: Element, tiers: Iterable[NewTier]) -> None:
    """The new tiers have time slots of their own, so moving one moves nothing of the user's."""
    if (order := root.find("TIME_ORDER")) is None:
        order = _insert(root, Element("TIME_ORDER"))
    last_used = root.find("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']")
    used = [e.get("ANNOTATION_ID", "") for e in root.iterfind("TIER/ANNOTATION/*")]
    if last_used is not None:
        used.append(last_used.text or "")
    numbers = _after(used)
    slot_numbers = _after(slot.get("TIME_SLOT_ID", "") for slot in order)
    slots: list[tuple[int, str]] = []

    def slot(time_s: float) -> str:
        slots.append((max(round(1000 * time_s), 0), f"ts{next(slot_numbers)}"))
        return slots[-1][1]

    for tier in laid_out(tiers, (t.get("TIER_ID", "") for t in root.findall("TIER")), decimals=3):
        element = _tier(root, tier.name, tier.participant)
        names = []
        for annotation in tier.annotations:
            names.append(f"a{next(numbers)}")
            times = {"TIME_SLOT_REF1": slot(annotation.start_s)}
            times["TIME_SLOT_REF2"] = slot(annotation.end_s)
            _annotate(element, "ALIGNABLE_ANNOTATION", names[-1], annotation.text, times)
        indent(element, "    ", level=1)
        if tier.child:
            element = _tier(root, tier.child, tier.participant, parent=tier.name)
            for name, text in zip(names, tier.child_texts, strict=True):
                parent = {"ANNOTATION_REF": name}
                _annotate(element, "REF_ANNOTATION", f"a{next(numbers)}", text, parent)
            indent(element, "    ", level=1)
    _merge_slots(order, sorted(slots, key=lambda slot: slot[0]))
    if last_used is None:
        last_used = SubElement(root.findall("HEADER")[0], "PROPERTY", NAME="lastUsedAnnotationId")
    last_used.text = str(next(numbers) - 1)


def write_eaf(path: Path, root: Element) -> None:
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', "utf-8", newline="\n")


def _after(ids: Iterable[str]) -> Iterator[int]:
    numbers = (re.search(r"\d{1,18}$", name.strip()) for name in ids)
    return count(1 + max((int(number[0]) for number in numbers if number), default=0))


def _insert(root: Element, element: Element) -> Element:
    """ELAN's schema fixes the order of the kinds of element."""
    before = _SCHEMA_ORDER[: _SCHEMA_ORDER.index(element.tag) + 1]
    root.insert(1 + max(k for k, child in enumerate(root) if child.tag in before), element)
    element.tail = "\n    "
    return element


def _tier(root: Element, name: str, participant: str, parent: str = "") -> Element:
    kind = _CHILD_TYPE if parent else _TIMED_TYPE
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{kind}']") is None:
        rules = {"CONSTRAINTS": _ASSOCIATION} if parent else {}
        rules |= {"GRAPHIC_REFERENCES": "false", "TIME_ALIGNABLE": str(not parent).lower()}
        _insert(root, Element("LINGUISTIC_TYPE", rules, LINGUISTIC_TYPE_ID=kind))
    if parent and root.find(f"CONSTRAINT[@STEREOTYPE='{_ASSOCIATION}']") is None:
        description = "1-1 association with a parent annotation"
        _insert(root, Element("CONSTRAINT", DESCRIPTION=description, STEREOTYPE=_ASSOCIATION))
    optional = {"PARENT_REF": parent, "PARTICIPANT": participant}
    given = {key: value for key, value in optional.items() if value}
    return _insert(root, Element("TIER", given, LINGUISTIC_TYPE_REF=kind, TIER_ID=name))


def _annotate(tier: Element, tag: str, name: str, text: str, links: dict[str, str]) -> None:
    annotation = SubElement(SubElement(tier, "ANNOTATION"), tag, {"ANNOTATION_ID": name} | links)
    SubElement(annotation, "ANNOTATION_VALUE").text = text


def _slot_ms(slot: Element) -> float:
    return float(slot.get("TIME_VALUE") or 0)


def _merge_slots(order: Element, slots: Sequence[tuple[int, str]]) -> None:
    """In order of time. A slot with no time stays right after the one that it followed."""
    waiting = [Element("TIME_SLOT", TIME_SLOT_ID=s, TIME_VALUE=str(ms)) for ms, s in slots[::-1]]
    merged = []
    for old in order:
        while waiting and _slot_ms(waiting[-1]) < _slot_ms(old):
            merged.append(waiting.pop())
        merged.append(old)
    order[:] = [*merged, *waiting[::-1]]
    indent(order, "    ", level=1)
