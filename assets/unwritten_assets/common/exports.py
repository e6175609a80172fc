"""Putting results on the timelines of the user's own files, for sign and speech alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from unwritten_assets.common.corpus import Corpus
from unwritten_assets.engine.stage import Step
from unwritten_corpus.annotations import eaf_writing
from unwritten_corpus.annotations.document import OUR_PREFIX, Annotation, Document
from unwritten_corpus.annotations.new_tiers import NewTier
from unwritten_corpus.annotations.praat import read_textgrid
from unwritten_corpus.annotations.praat_writing import write_with_tiers
from unwritten_corpus.annotations.reading import EAF, TEXTGRID, has_suffix
from unwritten_corpus.annotations.xml_files import read_xml
from unwritten_corpus.corpora.annotated.folders import Folder
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import Item, Placement, Tier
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
        results: Mapping[str, Tier],
    ) -> None:
        """A copy of each EAF or TextGrid, and new files for the items that came from neither."""
        placed = {p.item_id: p for p in placements if has_suffix(p.document, (EAF, TEXTGRID))}
        by_document: dict[str, list[Exported]] = {}
        for own in (own for own in items if own.item.id in placed):
            by_document.setdefault(placed[own.item.id].document, []).append(own)
        for name, group in tracked([*by_document.items()], "files exported"):
            self._copy(name, [*_result_tiers(group, placed, results)])
        recordings = by_media([own for own in items if own.item.id not in placed])
        for media, group in tracked([*recordings.items()], "recordings exported"):
            self.write_new(media, group, _result_tiers(group, _by_speaker(group), results))

    def write_new(
        self, media: str, items: Sequence[Exported], added: Iterable[NewTier] = ()
    ) -> None:
        """An EAF of the items and, for speech unless the corpus is in ELAN, a TextGrid."""
        tiers = [*self._own_tiers(items), *added]
        path, target = self._source.root / media, self.target(media, EAF)
        root = eaf_writing.new_eaf(path)
        eaf_writing.relink(root, {0: path}, self._final_folder(target))
        eaf_writing.add_tiers(root, tiers)
        eaf_writing.write_eaf(target, root)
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

    def _copy(self, name: str, tiers: Sequence[NewTier]) -> None:
        path = self._source.root / name
        target = self.target(name, path.suffix)
        if has_suffix(path, (TEXTGRID,)):
            write_with_tiers(target, read_textgrid(path, self._source.encoding), tiers)
            return
        root, found = read_xml(path), self._folder.recordings(path) if self._folder else []
        media = {own.link: own.path for own in found if own.link is not None}
        eaf_writing.relink(root, media, self._final_folder(target))
        eaf_writing.add_tiers(root, tiers)
        eaf_writing.write_eaf(target, root)

    def _final_folder(self, target: Path) -> Path:
        return self._step.published / target.parent.relative_to(self._step.folder)

    def _own_tiers(self, items: Sequence[Exported]) -> list[NewTier]:
        """The items as they came, on tiers that the project would read again."""
        tiers = []
        for (mark, speaker), own in _by_voice(items, _by_speaker(items)).items():
            written = _tier_name("transcription", self._source.tiers.transcription, mark)
            translated = _tier_name("translation", self._source.tiers.translation, mark)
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


def _tier_name(role: str, patterns: Sequence[str], mark: str) -> str:
    if mark:
        patterns = [pattern.removesuffix("@*") for pattern in patterns]
    names = (p.replace("*", "A").replace("?", "A") for p in patterns if ":" not in p)
    return next(names, role)


def _by_speaker(items: Sequence[Exported]) -> dict[str, Placement]:
    """For a new file, whose timeline is that of the media."""
    several = len({own.speaker for own in items}) > 1
    return {own.item.id: Placement(own.item.id, "", 0, own.speaker * several) for own in items}


def _by_voice(
    items: Sequence[Exported], placed: Mapping[str, Placement]
) -> dict[tuple[str, str], list[Exported]]:
    grouped: dict[tuple[str, str], list[Exported]] = {}
    for own in items:
        grouped.setdefault((placed[own.item.id].mark, own.speaker), []).append(own)
    return grouped


def _result_tiers(
    items: Sequence[Exported], placed: Mapping[str, Placement], results: Mapping[str, Tier]
) -> Iterator[NewTier]:
    for (mark, speaker), group in _by_voice(items, placed).items():
        for name, intervals in results.items():
            spans = [
                Annotation(zero_s + i.start_s, zero_s + min(i.end_s, own.duration_s), i.label)
                for own in group
                for zero_s in [(own.item.start_s or 0) - placed[own.item.id].origin_s]
                for i in intervals.get(own.item.id, ())
            ]
            yield NewTier(OUR_PREFIX + name, spans, mark, speaker)
