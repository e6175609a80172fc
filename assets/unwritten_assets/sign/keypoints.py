"""The keypoints of every clip, read and checked."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from unwritten_assets.common import pictures
from unwritten_assets.common.corpus import MEDIA_READABLE, USABLE_ITEMS, none_usable
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.sign.clips import Clips
from unwritten_assets.sign.features import Features, link_clips
from unwritten_assets.sign.given import GivenClips, are_recordings
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.keypoints import (
    PointLayout,
    Points,
    common_layout,
    keypoints_length_s,
    read_keypoints,
    seen_share,
)
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import VIDEO_FPS, Clip
from unwritten_corpus.signing.points import upright, y_grows_upwards
from unwritten_models.sign.features import store
from unwritten_models.sign.features.stored_inputs import GivenInputs, KeypointStore
from unwritten_models.sign.settings import MAX_POSITIONS

_VERSION = 1
_CLIPS_LOOKED_AT = 100
_SHEET_CLIPS, _SHEET_FRAMES, _SHEET_SIDE = 4, 8, 160


class KeypointFrames(Features):
    """A folder that `KeypointStore` reads."""


@recipe("features", makes=KeypointFrames, version=_VERSION, checks=[MEDIA_READABLE, USABLE_ITEMS])
def keypoints(step: Step, clips: Clips, *, root: Path, frame_rate: float, stride: int) -> Outcome:
    """Each clip's keypoints at 25 fps, a row for each frame, in the units of their files.

    A point that was not seen is NaN. Models normalise the points themselves.
    """
    listed = step.read(clips)
    layout = common_layout([root / name for name in sorted({c.keypoints for c in listed})])
    is_uncut = are_recordings(listed, lambda clip: clip.keypoints)
    limit_s = MAX_POSITIONS * stride / VIDEO_FPS
    given = GivenClips(step, (1,), 1, _VERSION, layout and asdict(layout), frame_rate, is_uncut)
    for clip in tracked(listed, "clips read"):
        path = root / clip.keypoints
        given.add(clip, [path], partial(_read, path, clip, layout, frame_rate, is_uncut, limit_s))
    link_clips(step, given.cache, given.stored)

    facts: dict[str, int | str] = {
        "clips": len(given.stored),
        "clips set aside": len(given.problems),
    }
    problems = given.problems + none_usable(given.stored, "no clip has keypoints that can be read")
    if not layout or not given.stored:
        GivenInputs(layout, frame_rate).save(step.folder)
        return Outcome(facts, problems)
    facts |= {"clips read": given.n_read, "points": layout.n_points, "dimensions": layout.dims}
    facts["frames"] = sum(clip.positions for clip in given.stored)
    stored = KeypointStore(step.folder, layout)
    sample = given.stored[:: len(given.stored) // _CLIPS_LOOKED_AT + 1]
    y_is_up = y_grows_upwards(stored.points(clip.clip_id) for clip in sample)
    GivenInputs(layout, frame_rate, y_is_up=y_is_up).save(step.folder)
    facts["y grows"] = "upwards" if y_is_up else "downwards"
    shown = [clip.clip_id for clip in given.stored[:_SHEET_CLIPS]]
    strips = {name: keypoint_strip(upright(stored.points(name), y_is_up)) for name in shown}
    return Outcome(facts, problems, pictures.contact_sheet(strips))


def keypoint_strip(points: Points) -> list[pictures.Pixels]:
    """The middle of each eighth of a clip, drawn within the area that its points cover."""
    places = points[..., :2].astype(float)
    low, high = np.nanmin(places, axis=(0, 1)), np.nanmax(places, axis=(0, 1))
    side = float((high - low).max()) or 1
    places = ((places - (low + high) / 2) / side * 0.9 + 0.5) * _SHEET_SIDE
    strip = []
    for k in range(_SHEET_FRAMES):
        frame = places[int((k + 0.5) * len(places) / _SHEET_FRAMES)]
        image = Image.new("RGB", (_SHEET_SIDE, _SHEET_SIDE), "#f2f3f5" if k % 2 else "#e7e9ec")
        pen = ImageDraw.Draw(image)
        for x, y in frame[np.isfinite(frame[:, 0])]:
            pen.circle((x, y), 4 if len(frame) < 20 else 1.5, fill="#3572b0")
        strip.append(np.array(image))
    return strip


def _read(
    path: Path,
    clip: Clip,
    layout: PointLayout | None,
    frame_rate: float,
    is_uncut: bool,
    limit_s: float,
) -> store.Features:
    start_s, end_s = clip.start_s, clip.end_s
    length_s = keypoints_length_s(path, frame_rate, layout)
    if not is_uncut and _is_cut_already(clip, length_s):
        start_s = end_s = None
    if min(end_s or length_s, length_s) - (start_s or 0) > limit_s:
        raise InputError(f"{path}: the clip is over the limit of {limit_s:.0f} s. Cut it up.")
    points = read_keypoints(path, start_s, end_s, fps=frame_rate, layout=layout)
    if not seen_share(points):
        raise InputError(f"{path}: no point is seen in any frame of the clip. Track it again.")
    return points.reshape(len(points), 1, -1)


def _is_cut_already(clip: Clip, length_s: float) -> bool:
    """Whether a file's length is nearer to that of its clip than to the time at which that ends."""
    if clip.end_s is None or not clip.start_s:
        return False
    duration_s = clip.end_s - clip.start_s
    longest_s = min((duration_s + clip.end_s) / 2, 2 * duration_s)
    return duration_s / 2 < length_s < longest_s
