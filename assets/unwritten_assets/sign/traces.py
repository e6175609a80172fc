"""What each clip is known by: thumbnails of its frames, or digests of its precomputed features."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from unwritten_assets.stage import Step
from unwritten_corpus.copies import Trace
from unwritten_corpus.files import atomically
from unwritten_corpus.footage import Footage
from unwritten_corpus.likeness import (
    SIGNATURE_BYTES,
    THUMBNAIL_BYTES,
    exact_signatures,
    motion_signatures,
)
from unwritten_corpus.records import VIDEO_FPS
from unwritten_models.sign.feature_store import FeatureStore

_THUMBNAILS = "_thumbnails.npy"


class ThumbnailCache:
    """A file for each clip, named by its pixels, so that a killed run loses no decoding."""

    def __init__(self, cache: Path) -> None:
        self._folder = cache / "thumbnails"

    def put(self, pixels: str, thumbnails: bytes) -> None:
        with atomically(self._path(pixels)) as partial:
            np.save(partial, np.frombuffer(thumbnails, np.uint8).reshape(-1, THUMBNAIL_BYTES))

    def has(self, pixels: str) -> bool:
        try:
            np.load(self._path(pixels))
        except (OSError, ValueError, EOFError):
            return False
        return True

    def publish(self, folder: Path, footage: Sequence[Footage]) -> None:
        """Write the clips' thumbnails end to end, and forget those of clips that have gone."""
        shape = sum(clip.n_frames for clip in footage), THUMBNAIL_BYTES
        with (folder / _THUMBNAILS).open("wb") as file:
            header = {"descr": "|u1", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for clip in footage:
                file.write(np.load(self._path(clip.pixels)).tobytes())
        used = {self._path(clip.pixels) for clip in footage}
        for path in set(self._folder.glob("*.npy")) - used:
            path.unlink()

    def _path(self, pixels: str) -> Path:
        return self._folder / f"{pixels}.npy"


def read_traces(step: Step, corpus: str = "") -> dict[str, Trace]:
    """Of the clips that can be read, by id. `corpus` names another corpus than the step's own."""
    frames = f"{corpus}/video_frames" if corpus else "video_frames"
    traces = _of_video(step, frames) if frames in step.inputs else _of_features(step)
    return {trace.clip_id: trace for trace in traces}


def _of_video(step: Step, frames: str) -> Iterator[Trace]:
    # Mapped, so that only the clips that are compared take memory.
    everything = np.asarray(np.load(step.inputs[frames] / _THUMBNAILS, mmap_mode="r"))
    first = 0
    for clip in step.read(frames, Footage):
        thumbnails = everything[first : first + clip.n_frames]
        first += clip.n_frames
        yield Trace(
            clip_id=clip.clip_id,
            content=clip.pixels,
            recording=clip.digest,
            start_s=clip.start_s or 0,
            signatures=motion_signatures(thumbnails),
            thumbnails=thumbnails,
        )


def _of_features(step: Step) -> Iterator[Trace]:
    store = FeatureStore(step.inputs["segment_features"])
    for clip in store.clips.values():
        if not (encoded := step.memo.get(clip.key)):
            # Trimming a clip changes the fewest windows of the narrowest width.
            signatures = exact_signatures(store.read(clip.clip_id)[:, 0])
            encoded = base64.b64encode(signatures.tobytes()).decode()
            step.memo.put(clip.key, encoded)
        rows = np.frombuffer(base64.b64decode(encoded), np.uint8)
        yield Trace(
            clip_id=clip.clip_id,
            content=clip.key,
            recording="",
            start_s=0,
            signatures=rows.reshape(-1, SIGNATURE_BYTES),
            row_s=clip.stride / VIDEO_FPS,
        )
