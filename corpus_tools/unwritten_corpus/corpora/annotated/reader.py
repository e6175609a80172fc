"""Corpora of long recordings with ELAN, Praat or subtitle files beside them."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from unwritten_corpus.annotations import cues
from unwritten_corpus.annotations.reading import EAF, SRT, TEXTGRID, VTT, has_suffix, read_document
from unwritten_corpus.corpora.account import Account
from unwritten_corpus.corpora.annotated.folders import Folder
from unwritten_corpus.corpora.annotated.items import Items
from unwritten_corpus.corpora.annotated.sentences import read_tracks
from unwritten_corpus.corpora.annotated.tier_account import TierAccount
from unwritten_corpus.corpora.base import Contents, Format, Source, TierChoice
from unwritten_corpus.errors import InputError
from unwritten_corpus.records import Clip, SignCorpus, SpeechCorpus, Utterance
from unwritten_corpus.storage.digests import signature

_Suffixes = tuple[str, ...]
_KEYS = "kind", "tiers", "cameras", "files", "media"


def contents(suffixes: _Suffixes, source: Source) -> Contents:
    folder = Folder(source, suffixes)
    tiers = _choice(suffixes, folder)
    if folder.documents and not (tiers.transcription or tiers.translation or tiers.words):
        first = read_document(folder.documents[0], source.encoding)
        raise InputError(
            f"{first.path}: no tier is chosen. Its tiers are {', '.join(first.labels)}. "
            "Set tiers.transcription or tiers.translation in the project file."
        )
    if not (kind := folder.kind()):
        raise InputError(
            f"{source.path}: its files do not say whether it is signed or spoken. "
            'Set kind = "sign" or kind = "speech" in the project file.'
        )
    if kind == "sign" or not (folder.documents or folder.companions):
        return Contents(kind)
    return Contents(
        kind,
        transcriptions=bool(tiers.transcription or tiers.words),
        word_times=_is_timed(folder, tiers.words),
        translation_times=_is_timed(folder, tiers.translation_words),
        silences=_is_timed(folder, tiers.silences),
        translations=bool(tiers.translation),
    )


def files(suffixes: _Suffixes, source: Source) -> list[Path]:
    folder = Folder(source, suffixes)
    documents = [*folder.documents, *folder.companions]
    media = [path for document in documents for path in folder.media_files(document)]
    unannotated, _ = folder.unannotated([*folder.documents, *folder.left_out()])
    return [*dict.fromkeys([*documents, *media, *unannotated])]


def read(suffixes: _Suffixes, source: Source) -> SignCorpus | SpeechCorpus:
    """Whatever is wrong with one file sets that file aside."""
    source = replace(source, kind=contents(suffixes, source).kind)
    folder, account = Folder(source, suffixes), Account(source)
    reading = _Reading(folder, _choice(suffixes, folder), account)
    reading.add_all()
    unannotated, copies = folder.unannotated([*reading.claiming, *folder.left_out()])
    used = {source.root / item.media for item in reading.items.utterances.values()}
    for copy in (copy for copy in copies if copy not in used):
        account.remark(copy, f"is taken for another form of {account.name(copies[copy])}")
    for path in folder.left_out():
        account.remark(path, f'does not match files = "{source.files}"')
    items = reading.items
    if not items.utterances and not unannotated:
        raise account.nothing_left(
            f"{source.path}: no sentence can be read from its {' or '.join(suffixes)} files."
        )
    utterances, placements = tuple(items.utterances.values()), tuple(items.placements)
    if source.kind == "sign":
        return SignCorpus(tuple(map(_as_clip, utterances)), account.problems, placements)
    return SpeechCorpus(
        utterances,
        tuple(items.transcriptions),
        tuple(items.times),
        problems=account.problems,
        placements=placements,
        uncut=tuple(map(account.name, unannotated)),
    )


class _Reading:
    """`claiming` are the files whose recordings do not count as unannotated."""

    def __init__(self, folder: Folder, choice: TierChoice, account: Account) -> None:
        self._folder, self._choice, self._account = folder, choice, account
        self._tiers = TierAccount(choice, account)
        self.items = Items(account)
        self.claiming = dict.fromkeys(folder.documents)

    def add_all(self) -> None:
        folder, account = self._folder, self._account
        claimants: dict[Path, list[Path]] = {}
        for path in folder.documents:
            for recording in folder.recordings(path):
                claimants.setdefault(recording.path, []).append(path)
        for path in folder.documents:
            with account.trying(path):
                self._refuse_rival_subtitles(path, claimants)
                if not self._add(path):
                    del self.claiming[path]
        for path in folder.companions:
            recordings = [recording.path for recording in folder.recordings(path)]
            rivals = (other for own in recordings for other in claimants.get(own, ()))
            if first := next((other for other in rivals if other in self.claiming), None):
                account.remark(path, f"is not read, as {account.name(first)} has its recording")
                continue
            with account.trying(path):
                if self._add(path):
                    self.claiming[path] = None
                    claimants.update({recording: [path] for recording in recordings})
        self._tiers.close()

    def _add(self, path: Path) -> bool:
        """False if nothing is annotated there yet."""
        account, choice = self._account, self._choice
        document = read_document(path, self._folder.source.encoding)
        account.note_encoding(path, document.guessed_encoding)
        tracks, strays = read_tracks(document, choice, self._folder.source.conventions)
        if not tracks and any(tier.filled for tier in document.tiers):
            wanted = choice.transcription + choice.translation or choice.words
            raise InputError(f"{document.no_such_tier(wanted)} Set tiers in the project file.")
        if not any(track.sentences for track in tracks):
            tiers = ", ".join(document.labels) or "none"
            account.set_aside(path, f"has no sentence on the chosen tiers. Its tiers are {tiers}")
            return False
        self._tiers.add(document)
        for stray in strays:
            account.set_aside(path, f"{stray} lies in no sentence")
        for track in (track for track in tracks if track.sentences):
            with account.trying(path):
                self.items.add(path, track, self._folder.recording_for(document, track.tier))
        return True

    def _refuse_rival_subtitles(self, path: Path, claimants: dict[Path, list[Path]]) -> None:
        """Two files for one recording are likely to be in two languages."""
        for recording in self._folder.recordings(path) if has_suffix(path, (SRT, VTT)) else ():
            for other in (other for other in claimants[recording.path] if other != path):
                raise InputError(
                    f"subtitles {recording.path.name}, as {other.name} does. Choose with "
                    f'files = "*{"".join(path.suffixes[-2:])}" in the project file.'
                )


def _as_clip(utterance: Utterance) -> Clip:
    fields = dict(vars(utterance))
    return Clip(signer=fields.pop("speaker"), **fields)


def _choice(suffixes: _Suffixes, folder: Folder) -> TierChoice:
    """Subtitles need no choice. Nor do the files of `to_transcribe` among them."""
    source = folder.source
    if SRT not in suffixes or source.tiers != TierChoice():
        return source.tiers
    is_transcribed = source.kind != "sign" and any(
        _timed_in(path, signature(path), ("transcription",)) for path in folder.companions
    )
    transcription = ("transcription",) if is_transcribed else ()
    return TierChoice(transcription, translation=(cues.TIER, "translation"))


def _is_timed(folder: Folder, patterns: tuple[str, ...]) -> bool:
    """Whether any file has such a tier with times of its own."""
    paths = [*folder.documents, *folder.companions] if patterns else []
    return any(_timed_in(p, signature(p), patterns, folder.source.encoding) for p in paths)


@lru_cache(maxsize=50_000)
def _timed_in(path: Path, _signature: str, patterns: tuple[str, ...], encoding: str = "") -> bool:
    with suppress(InputError):
        return any(tier.is_timed for tier in read_document(path, encoding).pick(patterns))
    return False


def _format(*suffixes: str) -> Format:
    functions = partial(contents, suffixes), partial(read, suffixes), partial(files, suffixes)
    return Format(*functions, suffixes=suffixes, keys=_KEYS)


ELAN, PRAAT, SUBTITLES = _format(EAF), _format(TEXTGRID), _format(SRT, VTT)
