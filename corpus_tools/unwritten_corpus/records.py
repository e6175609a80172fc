"""What every reader returns. Nothing after a reader knows the corpus's format."""

from collections.abc import Iterable
from dataclasses import dataclass

from unwritten_corpus.text import legible

SPLITS = ("train", "dev", "test")

FRAMES_PER_S = 100
"""Speech is aligned and scored in frames of 10 ms."""

VIDEO_FPS = 25
MAX_UTTERANCE_S = 300
MAX_UTTERANCE_CHARS = 10_000

END_SLACK_S = 0.5
"""An item that ends this little past its media is an annotator's slip, and is clamped."""

Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels of the upright picture."""

Span = tuple[int, int]
"""A half-open range of frames or symbols."""


@dataclass(frozen=True, kw_only=True)
class Item:
    """A stretch of one media file, with its translation.

    `media` is relative to the corpus folder, so a corpus can move. `start_s` and `end_s` count
    from the start of that file; None means its edge. `digest` names the file's content. Readers
    leave it empty, and it stays so when the file cannot be read.
    """

    id: str
    media: str
    start_s: float | None = None
    end_s: float | None = None
    translation: str = ""
    split: str = ""
    digest: str = ""

    @property
    def place(self) -> str:
        """Where a person would find it."""
        if self.start_s is None and self.end_s is None:
            return self.media
        return f"{self.media} from {self.start_s or 0:.2f} s"


@dataclass(frozen=True, kw_only=True)
class Clip(Item):
    """A signed sentence: a video file or a folder of frames."""

    signer: str = ""


@dataclass(frozen=True, kw_only=True)
class Utterance(Item):
    """A spoken sentence."""

    speaker: str = ""


@dataclass(frozen=True)
class Transcription:
    """`as_written` keeps the corpus's own escapes, which its published statistics count."""

    utterance_id: str
    text: str
    as_written: str
    gloss: str = ""


@dataclass(frozen=True)
class Interval:
    """A labelled stretch of an utterance, timed from the utterance's start.

    `position` counts the intervals of one tier of one utterance. Annotated intervals are kept as
    they came, so one may be empty or reversed.
    """

    utterance_id: str
    tier: str
    position: int
    label: str
    start_s: float
    end_s: float

    @property
    def frames(self) -> Span:
        return round(self.start_s * FRAMES_PER_S), round(self.end_s * FRAMES_PER_S)


WORD_TIER = "word"
TRANSLATION_TIER = "translation"
SILENCE_TIER = "silence"
GRAPHEME_TIER = "grapheme"
UNIT_TIER = "unit"

SIL = "SIL"
"""The label of a pause among words or phones."""


@dataclass(frozen=True)
class Problem:
    """Something irregular about one item. `check` names the kind of irregularity."""

    check: str
    item_id: str
    reason: str

    def __post_init__(self) -> None:
        """Either may quote a file name that is not UTF-8, which could be written nowhere."""
        object.__setattr__(self, "item_id", legible(self.item_id))
        object.__setattr__(self, "reason", legible(self.reason))


@dataclass(frozen=True)
class Placement:
    """The annotation file that an item came from, relative to the corpus folder.

    A time in that file, plus `origin_s`, is a time in the item's media. `mark` tells the file's
    speakers apart, as the A of `tx@A` does.
    """

    item_id: str
    document: str
    origin_s: float = 0
    mark: str = ""


@dataclass(frozen=True)
class SignCorpus:
    clips: tuple[Clip, ...]
    problems: tuple[Problem, ...] = ()
    placements: tuple[Placement, ...] = ()


@dataclass(frozen=True)
class SpeechCorpus:
    """`times` holds the annotated word, translation and silence tiers.

    `units` are pseudo-phones that come with the corpus. `uncut` are recordings that nobody has
    annotated, relative to the corpus folder.
    """

    utterances: tuple[Utterance, ...]
    transcriptions: tuple[Transcription, ...] = ()
    times: tuple[Interval, ...] = ()
    units: tuple[Interval, ...] = ()
    problems: tuple[Problem, ...] = ()
    placements: tuple[Placement, ...] = ()
    uncut: tuple[str, ...] = ()


Tier = dict[str, list[Interval]]
"""One tier's intervals in order, by utterance id."""


def tier(intervals: Iterable[Interval], name: str) -> Tier:
    """The intervals of the tier `name`, by utterance."""
    grouped: Tier = {}
    for interval in intervals:
        if interval.tier == name:
            grouped.setdefault(interval.utterance_id, []).append(interval)
    return grouped
