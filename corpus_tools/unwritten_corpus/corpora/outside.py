"""A format from a user's own package. What it returns is checked before anything uses it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass, replace
from functools import cache, partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from unwritten_corpus.corpora.base import Contents, Format, Source
from unwritten_corpus.errors import InputError
from unwritten_corpus.outside import OutsideCode
from unwritten_corpus.records import (
    SILENCE_TIER,
    SPLITS,
    TRANSLATION_TIER,
    WORD_TIER,
    Clip,
    Item,
    SignCorpus,
    SpeechCorpus,
    Utterance,
)
from unwritten_corpus.storage.listing import EntryKind, walk

_Answer = TypeVar("_Answer")
_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def outside_format(code: OutsideCode) -> Format:
    """`code` names a `Format`, or just its `read` function."""
    given = code.load()
    if isinstance(given, Format):
        return replace(
            given,
            contents=partial(_call, code, given.contents, _checked_contents),
            read=partial(_call, code, given.read, _checked_corpus),
            files=partial(_call, code, given.files, _checked_files),
        )
    if not callable(given):
        raise InputError(f"{code} is neither a function nor a Format")
    read = partial(_call, code, given, _checked_corpus)
    return Format(lambda source: _contents_of(read(source)), read, partial(_all_files, read))


def _call(
    code: OutsideCode,
    function: Callable[[Source], Any],
    check: Callable[[Any], _Answer],
    source: Source,
) -> _Answer:
    with code.blamed():
        answer = function(source)
    try:
        return check(answer)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The format {code} gave a wrong answer: {error}.") from None


def _checked_contents(contents: Any) -> Contents:
    if not isinstance(contents, Contents) or contents.kind not in ("sign", "speech"):
        raise TypeError('`contents` must return Contents("sign") or Contents("speech", ...)')
    return contents


def _checked_files(files: Any) -> list[Path]:
    return [Path(file) for file in files]


def _checked_corpus(corpus: Any) -> SignCorpus | SpeechCorpus:
    if not isinstance(corpus, SignCorpus | SpeechCorpus):
        raise TypeError(f"it returned a {type(corpus).__name__}, not a SpeechCorpus or SignCorpus")
    tables: dict[str, Any] = {name: tuple(rows) for name, rows in vars(corpus).items()}
    corpus = type(corpus)(**tables)
    for rows in tables.values():
        for row in filter(is_dataclass, rows):
            _check_fields(row)
    if isinstance(corpus, SignCorpus):
        _check_items(corpus.clips, Clip)
        return corpus
    _check_items(corpus.utterances, Utterance)
    ids = {item.id for item in corpus.utterances}
    for row in (*corpus.transcriptions, *corpus.times, *corpus.units):
        if row.utterance_id not in ids:
            raise ValueError(f'a {type(row).__name__} is of "{row.utterance_id}", an unknown id')
    return corpus


def _check_fields(record: Any) -> None:
    for name, hint in _hints(type(record)).items():
        value, kinds = getattr(record, name), get_args(hint) or (hint,)
        if get_origin(hint) is tuple or (value is None and type(None) in kinds):
            continue
        wanted = {float: Real, int: Integral}.get(kinds[0], get_origin(kinds[0]) or kinds[0])
        if not isinstance(value, wanted):
            owner = next(iter(vars(record).values()))
            raise TypeError(
                f'the {name} of "{owner}" must be a {kinds[0].__name__}, not {value!r:.60}'
            )


def _check_items(items: Sequence[Item], kind: type[Item]) -> None:
    for item in items:
        if not isinstance(item, kind):
            raise TypeError(f"{item!r:.60} is no {kind.__name__}")
        if item.split not in ("", *SPLITS):
            raise ValueError(f'the split of "{item.id}" must be empty or among {", ".join(SPLITS)}')
        start_s = item.start_s or 0
        if not 0 <= start_s < (float("inf") if item.end_s is None else item.end_s):
            raise ValueError(f'"{item.id}" must start at 0 s or later, and end after it starts')
    for name, count in Counter(item.id for item in items).items():
        if count > 1 or not name:
            raise ValueError(f'each item needs an id of its own, and {count} have "{name}"')


def _contents_of(corpus: SignCorpus | SpeechCorpus) -> Contents:
    if isinstance(corpus, SignCorpus):
        if any(clip.keypoints for clip in corpus.clips):
            return Contents("sign", signing="keypoints")
        has_features = any(clip.features for clip in corpus.clips)
        return Contents("sign", signing="features" if has_features else "video")
    tiers = {interval.tier for interval in corpus.times}
    return Contents(
        "speech",
        transcriptions=bool(corpus.transcriptions),
        word_times=WORD_TIER in tiers,
        translation_times=TRANSLATION_TIER in tiers,
        silences=SILENCE_TIER in tiers,
        units=bool(corpus.units),
        translations=any(item.translation for item in corpus.utterances),
    )


def _all_files(read: Callable[[Source], SignCorpus | SpeechCorpus], source: Source) -> list[Path]:
    """It has not said which it reads, so all under the corpus's path count, and its media."""
    files = {source.path}
    if source.path.is_dir():
        files = {entry.path for entry in walk(source.path) if entry.kind is EntryKind.FILE}
    corpus = read(source)
    if isinstance(corpus, SignCorpus):
        names = {name for c in corpus.clips for name in (c.media, c.keypoints, c.features) if name}
    else:
        names = {item.media for item in corpus.utterances}
    return sorted(files | {source.root / name for name in names})
