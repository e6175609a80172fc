"""Putting results on the timelines of the user's own files, for sign and speech alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePosixPath

from unwritten_assets.common.corpus import Corpus
from unwritten_assets.engine.stage import Step
from unwritten_corpus.annotations import eaf_writing
from unwritten_corpus.annotations.document import OUR_PREFIX, Annotation, Document
from unwritten_corpus.annotations.draft_tiers import corrected_tiers
from unwritten_corpus.annotations.eaf_clearing import remove_tiers
from unwritten_corpus.annotations.new_tiers import NewTier, full_name, lanes
from unwritten_corpus.annotations.praat_writing import write_with_tiers
from unwritten_corpus.annotations.reading import EAF, TEXTGRID, has_suffix, read_document
from unwritten_corpus.annotations.xml_files import read_xml, write_xml
from unwritten_corpus.corpora.annotated.folders import Folder
from unwritten_corpus.corpora.corrections.edits import added_tiers
from unwritten_corpus.corpora.corrections.loose import own_tier_name
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import Interval, Item, Placement
from unwritten_corpus.text import fold


@dataclass(frozen=True)
class Exported:
    """An item with the length of its usable media. `transcription` is None for sign."""

    item: Item
    duration_s: float
    speaker: str
    transcription: str | None = None

    def annotation(self, text: str) -> Annotation:
        """The whole item, on the timeline of its media."""
        start_s = self.item.start_s or 0.0
        return Annotation(start_s, start_s + self.duration_s, text)


@dataclass(frozen=True)
class Shown(Interval):
    """An interval as a user sees it: with a note, such as its confidence, and perhaps parts.

    `positions` are those of all the words that share it, if several may. `is_own` says that its
    times are the user's, and `has_own_parts` that those of its parts are.
    """

    note: str = ""
    parts: tuple[Interval, ...] = ()
    positions: tuple[int, ...] = ()
    is_own: bool = False
    has_own_parts: bool = False


@dataclass(frozen=True)
class ResultTier:
    """What is shown of each item. `notes` and `parts` name the tiers under it, if it has them."""

    name: str
    spans: Mapping[str, Sequence[Shown]]
    notes: str = ""
    parts: str = ""


class Exporter:
    """Writes annotation files into a step's folder, under the names of the user's own."""

    def __init__(self, step: Step, corpus: Corpus) -> None:
        self._step, self._source, self._taken = step, corpus.source, set[str]()
        self._suffixes = corpus.reader.suffixes
        self._folder = Folder(corpus.source, self._suffixes) if self._suffixes else None

    def write(
        self,
        items: Sequence[Exported],
        placements: Sequence[Placement],
        results: Sequence[ResultTier],
        unheard: Mapping[str, NewTier] | None = None,
    ) -> None:
        """A copy of each EAF or TextGrid, and new files for the items that came from neither.

        `unheard` has a further tier for the new files of some recordings.
        """
        placed = {p.item_id: p for p in placements if has_suffix(p.document, (EAF, TEXTGRID))}
        by_document: dict[str, list[Exported]] = {}
        for own in (own for own in items if own.item.id in placed):
            by_document.setdefault(placed[own.item.id].document, []).append(own)
        for name, group in tracked([*by_document.items()], "files exported"):
            stand_in = placed[group[0].item.id].stand_in
            self._copy(name, stand_in or name, [*_result_tiers(group, placed, results)])
        recordings = by_media([own for own in items if own.item.id not in placed])
        for media, group in tracked([*recordings.items()], "recordings exported"):
            tiers = [*_result_tiers(group, self._placed(group), results)]
            if unheard and media in unheard:
                tiers.insert(0, unheard[media])
            self._write_new(media, group, tiers)

    def _write_new(
        self, media: str, items: Sequence[Exported], added: Iterable[NewTier] = ()
    ) -> None:
        """An EAF of the items and, for speech unless the corpus is in ELAN, a TextGrid."""
        tiers = [*self._own_tiers(items), *added]
        path, target = self._source.root / media, self.target(media, EAF)
        root = eaf_writing.new_eaf(path)
        eaf_writing.relink(root, {0: path}, self._final_folder(target))
        eaf_writing.add_tiers(root, tiers)
        write_xml(target, root)
        if items[0].transcription is not None and EAF not in self._suffixes:
            target = self.target(media, ".TextGrid")
            write_with_tiers(target, Document(target, ()), tiers)

    def target(self, name: str, suffix: str) -> Path:
        """A free path in the step's folder, like `name` but unable to leave the folder."""
        parts = (part for part in PurePosixPath(name).parts if part not in ("/", "..", "_audio"))
        path = self._step.folder.joinpath(*parts)
        paths = (path.with_name(f"{path.stem}{f' {n}' * (n > 1)}{suffix}") for n in count(1))
        free = next(path for path in paths if fold(str(path)) not in self._taken)
        self._taken.add(fold(str(free)))
        free.parent.mkdir(parents=True, exist_ok=True)
        return free

    def _copy(self, name: str, read_from: str, tiers: Sequence[NewTier]) -> None:
        """The tiers of an earlier export make way for the new ones. Corrected drafts are kept."""
        path = self._source.root / read_from
        target = self.target(name, path.suffix)
        document = read_document(path, self._source.encoding)
        tiers = [*corrected_tiers(document), *tiers]
        old = [tier.name for tier in added_tiers(document, self._source.tiers)]
        if has_suffix(path, (TEXTGRID,)):
            kept = tuple(tier for tier in document.tiers if tier.name not in old)
            write_with_tiers(target, replace(document, tiers=kept), tiers)
            return
        root = read_xml(path)
        found = self._folder.recordings(self._source.root / name) if self._folder else []
        media = {own.link: own.path for own in found if own.link is not None}
        eaf_writing.relink(root, media, self._final_folder(target))
        remove_tiers(root, old)
        eaf_writing.add_tiers(root, tiers)
        write_xml(target, root)

    def _final_folder(self, target: Path) -> Path:
        return self._step.published / target.parent.relative_to(self._step.folder)

    def _placed(self, items: Sequence[Exported]) -> dict[str, Placement]:
        """For a new file, whose timeline is that of the media. Overlaps go to further lanes."""
        by_speaker: dict[str, list[Exported]] = {}
        for own in items:
            by_speaker.setdefault(own.speaker, []).append(own)
        role = "translation" if items[0].transcription is None else "transcription"
        placed = {}
        for speaker, group in by_speaker.items():
            mark = speaker if len(by_speaker) > 1 else ""
            name = own_tier_name(role, self._source.tiers, mark)
            spans = [own.annotation("") for own in group]
            rows = lanes([(round(span.start_s, 3), round(span.end_s, 3)) for span in spans])
            numbers = {k: number for number, row in enumerate(rows, start=1) for k in row}
            for k, own in enumerate(group):
                lane = full_name(name, mark, numbers.get(k, 1))
                placed[own.item.id] = Placement(own.item.id, "", 0, mark, lane)
        return placed

    def _own_tiers(self, items: Sequence[Exported]) -> list[NewTier]:
        """The items as they came, on tiers that the project would read again."""
        tiers = []
        for (mark, speaker, _), own in _by_voice(items, self._placed(items)).items():
            written = own_tier_name("transcription", self._source.tiers, mark)
            translated = own_tier_name("translation", self._source.tiers, mark)
            if own[0].transcription is None:
                spans = [e.annotation(e.item.translation) for e in own]
                tiers.append(NewTier(translated, spans, mark, speaker))
            else:
                spans = [e.annotation(e.transcription or "") for e in own]
                texts = [e.item.translation for e in own]
                tiers.append(NewTier(written, spans, mark, speaker, translated, texts))
        return tiers


def by_media(items: Sequence[Exported]) -> dict[str, list[Exported]]:
    grouped: dict[str, list[Exported]] = {}
    for own in items:
        grouped.setdefault(own.item.media, []).append(own)
    return grouped


def _by_voice(
    items: Sequence[Exported], placed: Mapping[str, Placement]
) -> dict[tuple[str, str, str], list[Exported]]:
    """By mark, speaker and tier. A speaker's lanes come in the order of their numbers."""
    grouped: dict[tuple[str, str, str], list[Exported]] = {}
    for own in sorted(items, key=lambda own: (own.item.start_s or 0, own.duration_s)):
        placement = placed[own.item.id]
        grouped.setdefault((placement.mark, own.speaker, placement.tier), []).append(own)
    return grouped


def _result_tiers(
    items: Sequence[Exported], placed: Mapping[str, Placement], results: Sequence[ResultTier]
) -> Iterator[NewTier]:
    def on_timeline(span: Interval, own: Exported) -> Annotation:
        zero_s = (own.item.start_s or 0) - placed[own.item.id].origin_s
        return Annotation(
            zero_s + span.start_s, zero_s + min(span.end_s, own.duration_s), span.label
        )

    for (mark, speaker, own_tier), group in _by_voice(items, placed).items():
        for result in results:
            shown = [(span, own) for own in group for span in result.spans.get(own.item.id, ())]
            yield NewTier(
                OUR_PREFIX + result.name,
                [on_timeline(span, own) for span, own in shown],
                mark,
                speaker,
                child=result.notes and OUR_PREFIX + result.notes,
                child_texts=[span.note for span, _ in shown],
                subdivision=result.parts and OUR_PREFIX + result.parts,
                parts=[[on_timeline(part, own) for part in span.parts] for span, own in shown],
                parent=own_tier,
            )
