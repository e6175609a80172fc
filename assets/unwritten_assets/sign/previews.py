"""What the report plays of a clip: a small video, or else its keypoints."""

import base64
from pathlib import Path

import numpy as np

from unwritten_assets.engine.stage import Step
from unwritten_assets.sign.clips import frames_of
from unwritten_corpus.media.footage import Footage
from unwritten_corpus.media.video_writing import write_video
from unwritten_corpus.signing.points import upright
from unwritten_corpus.storage.digests import file_digest
from unwritten_corpus.storage.files import atomically
from unwritten_models.sign.features.preprocessing import Framing
from unwritten_models.sign.features.stored_inputs import GivenInputs, KeypointStore
from unwritten_models.sign.keypoints import Skeleton
from unwritten_models.sign.keypoints.hands import HAND_POINTS
from unwritten_models.sign.keypoints.skeleton import SAMPLE_CLIPS

_PREVIEWS, _PREVIEW_HEIGHT = "previews", 260
_UNSEEN = 0xFFFF
_MARGIN = 0.06


def video_preview(step: Step, root: Path, clip: Footage, framing: Framing) -> Path:
    """The frames that the model saw, small and in a form that browsers play."""
    path = step.cache / _PREVIEWS / f"{clip.pixels}.mp4"
    if not path.exists() or file_digest(path) != step.memo.get(clip.pixels):
        scale = min(1, _PREVIEW_HEIGHT / clip.height)
        # H.264 needs even sides.
        width, height = (2 * max(1, round(scale * side / 2)) for side in (clip.width, clip.height))
        frames = frames_of(root, clip, framing)
        with atomically(path) as draft:
            write_video(draft, (frame.image.resize((width, height)) for frame in frames))
        step.memo.put(clip.pixels, file_digest(path))
    return path


class PointPreviews:
    """The points that a model reads: whole hands, the body, and a few of a face's hundreds."""

    def __init__(self, store: KeypointStore, y_is_up: bool) -> None:
        self.store = store
        skeleton = Skeleton.infer(map(store.points, [*store.clips][:SAMPLE_CLIPS]))
        of_hands = [first + k for first in skeleton.hands for k in range(HAND_POINTS)]
        self._shown = [*of_hands, *skeleton.body, *skeleton.face]
        self._y_is_up = y_is_up
        self._hands = [*range(0, len(of_hands), HAND_POINTS)]

    def of(self, clip_id: str) -> dict[str, object]:
        """For keypoints.js: x and y in 16 bits, within the square that the clip's points cover."""
        places = upright(self.store.points(clip_id)[:, self._shown], self._y_is_up).astype(float)
        is_seen = np.isfinite(places).all(axis=2)
        stored = np.full(places.shape, _UNSEEN, "<u2")
        if len(seen := places[is_seen]):
            low, high = seen.min(axis=0), seen.max(axis=0)
            side = (float((high - low).max()) or 1) / (1 - 2 * _MARGIN)
            stored[is_seen] = np.rint(((seen - (low + high) / 2) / side + 0.5) * _UNSEEN)
        encoded = base64.b64encode(stored.tobytes()).decode()
        return {"count": len(self._shown), "hands": self._hands, "places": encoded}


def point_previews(folder: Path) -> PointPreviews | None:
    """Of the asset `keypoints`. None if it could read no file."""
    given = GivenInputs.load(folder)
    if not given.layout:
        return None
    return PointPreviews(KeypointStore(folder, given.layout), given.y_is_up)
