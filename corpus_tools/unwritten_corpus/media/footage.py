"""What decoding a clip shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import xxhash

from unwritten_corpus.media.video import Frame


@dataclass(frozen=True, kw_only=True)
class Footage:
    """A clip that decodes. `pixels` is a digest of its frames, whatever file they came from.

    `frame_times_s` says when each sampled frame appears in the source video.
    """

    clip_id: str
    media: str
    start_s: float | None
    end_s: float | None
    digest: str
    pixels: str
    width: int
    height: int
    n_frames: int
    frame_times_s: tuple[float, ...]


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
