"""What a corpus format has to supply."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from unwritten_corpus.records import SignCorpus, SpeechCorpus
from unwritten_corpus.spelling import Conventions

Kind = Literal["sign", "speech"]
Signing = Literal["video", "keypoints", "features"]


@dataclass(frozen=True)
class TierChoice:
    """For each role, the patterns that pick its tiers."""

    transcription: tuple[str, ...] = ()
    translation: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    translation_words: tuple[str, ...] = ()
    silences: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """Where a corpus is, and how to read it. The fields are the project file's keys.

    `cameras` pairs a pattern for tiers with one for the names of media files. `files` picks
    annotation files by name, and `media` is another folder in which to look for recordings.
    `columns` has the name of a table's column for each role, or "" for none. `others` are the
    files and folders that other keys name, such as features, which are not to be called unused.
    With `has_feature_folder`, clips are found there by their ids, and need no media.
    `corrections` is the folder of the files that were saved from its report. No reader opens it.
    """

    path: Path
    kind: Kind | None = None
    tiers: TierChoice = TierChoice()
    cameras: tuple[tuple[str, str], ...] = ()
    files: str = "*"
    media: Path | None = None
    encoding: str = ""
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    times_per_second: float | None = None
    split_files: Mapping[str, Path] = field(default_factory=dict, hash=False)
    conventions: Conventions = field(default_factory=Conventions)
    others: tuple[Path, ...] = field(default=(), compare=False)
    has_feature_folder: bool = field(default=False, compare=False)
    corrections: Path | None = field(default=None, compare=False)

    @property
    def root(self) -> Path:
        """The folder that its media paths are relative to."""
        return self.path.parent if os.path.isfile(self.path) else self.path  # noqa: PTH113


@dataclass(frozen=True)
class Contents:
    """What a corpus holds, which decides the assets that it gets."""

    kind: Kind
    transcriptions: bool = False
    word_times: bool = False
    translation_times: bool = False
    silences: bool = False
    units: bool = False
    translations: bool = True
    untimed: bool = False
    """Whether `SpeechCorpus.untimed` may have any text. `transcriptions` is then true too."""
    corrections: bool = False
    """Whether an export has been put back. No reader need say."""
    signing: Signing = field(default="video", kw_only=True)
    """What a sign corpus is learned from: each clip's media, or the file in this field of it."""


@dataclass(frozen=True)
class Format:
    """How to read one format.

    `contents` is quick and decodes no media. `files` lists every file and frame folder whose change
    can alter what `read` returns or points to. `suffixes` are those of its annotation files, and
    `keys` are the fields of `Source` that it heeds, besides `path` and `encoding`.
    """

    contents: Callable[[Source], Contents]
    read: Callable[[Source], SignCorpus | SpeechCorpus]
    files: Callable[[Source], list[Path]]
    suffixes: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
