"""What decoding a clip shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import xxhash

from unwritten_corpus.media.video import Frame
from unwritten_corpus.records import Box


@dataclass(frozen=True, kw_only=True)
class Footage:
    """A clip that decodes."""

    clip_id: str
    """The clip's id."""
    media: str
    """Its file, relative to the corpus folder."""
    start_s: float | None
    """Where it starts in that file, in seconds."""
    end_s: float | None
    """Where it ends in that file, in seconds."""
    digest: str
    """A hash of the file's content."""
    pixels: str
    """A hash of its frames, whatever file they came from."""
    width: int
    """The width of its frames, in pixels."""
    height: int
    """The height of its frames, in pixels."""
    n_frames: int
    """The number of frames sampled."""
    frame_times_s: tuple[float, ...]
    """When each sampled frame appears in the source video, in seconds."""
    crop: Box | None = None
    """The clip's own crop, which overrules the corpus's."""


class FrameSurvey:
    """Notes what passes through `watch`: the digest of the pixels, their size and their times."""

    def __init__(self) -> None:
        self._pixels = xxhash.xxh3_128()
        self.size = 0, 0
        self.times_s: list[float] = []

    @property
    def pixels(self) -> str:
        return self._pixels.hexdigest()

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self.size = frame.image.size
            self._pixels.update(b"%d %d" % self.size)
            self._pixels.update(frame.image.tobytes())
            self.times_s.append(round(frame.source_s, 4))
            yield frame
