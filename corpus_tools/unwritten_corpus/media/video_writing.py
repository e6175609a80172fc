"""Writing video that any player or browser can show."""

from collections.abc import Iterable
from pathlib import Path

import av
from PIL import Image

from unwritten_corpus.records import VIDEO_FPS

# Without cpu-independent, x264 encodes the same frames differently from one call to the next.
_OPTIONS = {"preset": "fast", "threads": "1", "x264-params": "cpu-independent=1"}


def write_video(path: Path, images: Iterable[Image.Image]) -> None:
    """H.264 at 25 fps."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", VIDEO_FPS, options=_OPTIONS)
        for k, image in enumerate(images):
            if k == 0:
                stream.width, stream.height = image.size
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
