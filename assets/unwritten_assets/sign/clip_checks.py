"""Clips that cannot show what their text says: nothing moves, or there is no time for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unwritten_assets.engine.handles import Table
from unwritten_assets.engine.stage import Check, Outcome, Step, recipe
from unwritten_assets.sign.clips import Clips, VideoFrames
from unwritten_assets.sign.features import Features
from unwritten_assets.sign.traces import stored_thumbnails
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import VIDEO_FPS, Problem
from unwritten_corpus.signing.pictures import picture_motion
from unwritten_corpus.signing.plausibility import feature_change, is_too_short, still_features
from unwritten_corpus.signing.points import point_motion
from unwritten_corpus.spelling import translation_words
from unwritten_models.sign.features.store import FeatureStore
from unwritten_models.sign.features.stored_inputs import KeypointStore, open_store

HAS_MOTION = Check("has_motion", "Something moves in every clip. Others are still used.")
HAS_TIME = Check("long_enough", "Every clip is long enough for its text. Others are still used.")


@dataclass(frozen=True)
class ClipCheck:
    clip_id: str
    """The clip's id."""
    duration_s: float
    """Its length, in seconds."""
    n_words: int
    """The number of words in its translation."""
    is_still: bool
    """Whether nothing moves in it, beyond noise."""
    is_too_short: bool
    """Whether nobody could sign that many words in that time."""

    def problems(self) -> Iterator[Problem]:
        if self.is_still:
            reason = "nothing moves in it. Check its file, times and crop, or remove it"
            yield Problem(HAS_MOTION.name, self.clip_id, reason)
        if self.is_too_short:
            reason = f"{self.duration_s:.2f} s is too short for {self.n_words} words"
            yield Problem(HAS_TIME.name, self.clip_id, f"{reason}. Check its times, or remove it")


class ClipChecks(Table[ClipCheck]):
    row = ClipCheck


@recipe("splits", makes=ClipChecks, version=1, checks=[HAS_MOTION, HAS_TIME])
def clip_checks(step: Step, clips: Clips, media: VideoFrames | Features) -> Outcome:
    """Each readable clip's length, whether anything moves in it, and whether its text fits."""
    texts = {clip.id: clip.translation for clip in step.read(clips)}
    rows = []
    for name, n_frames, is_still in _measured(step, media):
        duration_s = n_frames / VIDEO_FPS
        n_words = len(translation_words(texts[name]))
        rows.append(
            ClipCheck(name, duration_s, n_words, is_still, is_too_short(duration_s, n_words))
        )
    step.write(ClipCheck, rows)
    return Outcome(problems=[problem for row in rows for problem in row.problems()])


def _measured(step: Step, media: VideoFrames | Features) -> Iterator[tuple[str, int, bool]]:
    """Each clip's id, its number of frames and whether it is still."""
    if isinstance(media, VideoFrames):
        return _of_video(step.path(media))
    store = open_store(step.path(media))
    return _of_keypoints(store) if isinstance(store, KeypointStore) else _of_features(store)


def _of_video(folder: Path) -> Iterator[tuple[str, int, bool]]:
    for clip, thumbnails in tracked(list(stored_thumbnails(folder)), "clips watched"):
        side = round(thumbnails.shape[1] ** 0.5)
        motion = picture_motion(thumbnails.reshape(-1, side, side), sway=0)
        yield clip.clip_id, clip.n_frames, motion.is_still


def _of_keypoints(store: KeypointStore) -> Iterator[tuple[str, int, bool]]:
    for name in tracked(list(store.clips), "clips watched"):
        points = store.points(name)
        yield name, len(points), point_motion(points).is_still


def _of_features(store: FeatureStore) -> Iterator[tuple[str, int, bool]]:
    clips = list(store.clips.values())
    # Wider windows are cut short at a clip's end, which changes them with nothing moving.
    changes = [feature_change(store.read(c.clip_id)[:, 0]) for c in tracked(clips, "clips watched")]
    for clip, is_still in zip(clips, still_features(changes), strict=True):
        yield clip.clip_id, clip.positions * clip.stride, is_still
