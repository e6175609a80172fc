"""One signer's keypoints at 25 fps, with NaN for each point that was not seen."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError
from unwritten_corpus.media.arrays import stretch_within
from unwritten_corpus.media.keypoint_files import KeypointFile, Values, open_keypoints
from unwritten_corpus.records import VIDEO_FPS

Points = NDArray[np.float32]
"""`(frames, points, dims)`, in the units of the file."""

_FILES_LOOKED_AT, _FRAMES_LOOKED_AT = 200, 500
_BLOCK_FRAMES = 2000

_MOST_CONFIDENCE = 1.5
"""Some trackers' scores pass 1."""
_SMALL_BESIDE_PIXELS = 0.02
_UNSEEN_MARKS = (0, -1)
_LEAST_NEGATIVE_SHARE = 0.1
"""Of x and y, where they are relative to a joint. A picture's are negative only off its edge."""


@dataclass(frozen=True)
class PointLayout:
    """What all the clips of a corpus have in common. `names` are `COMPONENT/POINT`, if known.

    The `unrated` points move though their confidence is always 0, as MediaPipe's hands do. The
    `origins` are at 0 because others are given relative to them, as to a wrist or the nose.
    """

    n_points: int
    dims: int
    names: tuple[str, ...] = ()
    unrated: tuple[int, ...] = ()
    origins: tuple[int, ...] = ()


def common_layout(paths: Sequence[Path]) -> PointLayout | None:
    """That of most of these files, going by a sample. None if none can be read.

    One clip may not show whether a third value is depth or confidence. A corpus does.
    """
    surveys = []
    step = len(paths) // _FILES_LOOKED_AT + 1
    for first in range(step):
        for path in paths[first::step]:
            with suppress(InputError):
                surveys.append(_survey(path))
        if surveys:
            break
    if not surveys:
        return None
    votes = Counter(survey.layout for survey in surveys if survey.shows_any)
    layout = (votes.most_common(1) or [(surveys[0].layout, 0)])[0][0]
    alike = [survey for survey in surveys if survey.layout == layout]
    is_rated = np.any([survey.is_rated for survey in alike], axis=0)
    moves = np.any([survey.moves for survey in alike], axis=0)
    unrated = tuple(np.flatnonzero(moves & ~is_rated).tolist())
    return replace(layout, unrated=unrated, origins=_origins(alike))


def keypoints_length_s(path: Path, fps: float, layout: PointLayout | None = None) -> float:
    """Reads no frames. `fps` is for a file that does not give its own."""
    file = open_keypoints(path, layout.n_points if layout else None)
    return file.n_frames / (file.fps or fps)


def read_keypoints(
    path: Path,
    start_s: float | None = None,
    end_s: float | None = None,
    *,
    fps: float = VIDEO_FPS,
    layout: PointLayout | None = None,
) -> Points:
    """For each 40 ms from `start_s`, the frame that is on show in the middle of it.

    `fps` is for a file that does not give its own. With no `layout`, the file's own is taken. Of
    several people, the signer is the one who moves most.
    """
    layout = layout or common_layout([path]) or _survey(path).layout
    file = open_keypoints(path, layout.n_points)
    rate = file.fps or fps
    start_s, end_s = stretch_within(path, file.n_frames / rate, start_s, end_s)
    n_frames = max(1, round((end_s - start_s) * VIDEO_FPS))
    middles_s = start_s + (np.arange(n_frames) + 0.5) / VIDEO_FPS
    # A middle that falls on the edge between two frames goes to the first, whatever the rounding.
    shown = np.floor(middles_s * rate - 1e-6).astype(int).clip(0, file.n_frames - 1)
    blocks = []
    for block in np.split(shown, range(_BLOCK_FRAMES, n_frames, _BLOCK_FRAMES)):
        values = file.frames(int(block[0]), int(block[-1]) + 1)[block - block[0]]
        blocks.append(_coordinates(_in_layout(path, values, file, layout), layout))
    people = np.concatenate(blocks)
    return np.ascontiguousarray(people[:, _signer(people)])


def seen_share(points: Points) -> float:
    """The share of the points, over all frames, that were seen."""
    return float(np.isfinite(points[..., 0]).mean())


@dataclass(frozen=True)
class _Survey:
    """A file's layout, and whether each point is ever rated, ever moves, and ever is at 0."""

    layout: PointLayout
    is_rated: NDArray[np.bool_]
    moves: NDArray[np.bool_]
    is_zero: NDArray[np.bool_]
    is_elsewhere: NDArray[np.bool_]
    negative_share: float

    @property
    def shows_any(self) -> bool:
        return bool(self.is_elsewhere.any())


def _survey(path: Path) -> _Survey:
    file = open_keypoints(path)
    first = max(0, (file.n_frames - _FRAMES_LOOKED_AT) // 2)
    values = file.frames(first, min(file.n_frames, first + _FRAMES_LOOKED_AT))
    n_points, n_channels = values.shape[2:]
    is_seen = _is_seen(values[..., :2])
    has_confidence = bool(file.names) or n_channels == 4
    if n_channels == 3 and not has_confidence:
        has_confidence = _ends_in_confidence(values[is_seen])
    is_rated = (values[..., -1] > 0).any(axis=(0, 1)) | (not has_confidence)
    steps = np.diff(np.where(is_seen, values[..., 0], np.nan), axis=0)
    layout = PointLayout(n_points, n_channels - has_confidence, file.names)
    places = values[is_seen][:, :2]
    return _Survey(
        layout,
        is_rated=np.asarray(is_rated),
        moves=np.asarray((np.abs(steps) > 0).any(axis=(0, 1))),
        is_zero=np.asarray((values[..., :2] == 0).all(axis=-1).any(axis=(0, 1))),
        is_elsewhere=np.asarray(is_seen.any(axis=(0, 1))),
        negative_share=np.count_nonzero(places < 0) / max(places.size, 1),
    )


def _origins(surveys: Sequence[_Survey]) -> tuple[int, ...]:
    """Single points that never leave 0, among others that lie around it.

    Several in a row are a part that was never tracked, such as the legs.
    """
    if np.mean([survey.negative_share for survey in surveys]) < _LEAST_NEGATIVE_SHARE:
        return ()
    is_fixed = ~np.any([survey.is_elsewhere for survey in surveys], axis=0)
    is_fixed &= np.any([survey.is_zero for survey in surveys], axis=0)
    padded = np.pad(is_fixed, 1)
    return tuple(np.flatnonzero(is_fixed & ~padded[:-2] & ~padded[2:]).tolist())


def _ends_in_confidence(points: NDArray[np.float32]) -> bool:
    """For `(n, 3)`. Depth has both signs, or is of the size of x and y."""
    last = points[np.isfinite(points[:, 2]), 2]
    if not last.size or last.min() < 0:
        return False
    return bool(last.max() <= max(_MOST_CONFIDENCE, _SMALL_BESIDE_PIXELS * points[:, :2].max()))


def _in_layout(path: Path, values: Values, file: KeypointFile, layout: PointLayout) -> Values:
    """Points that have names are picked by them."""
    if file.names and layout.names and file.names != layout.names:
        places = {name: place for place, name in enumerate(file.names)}
        if lacking := [name for name in layout.names if name not in places]:
            raise InputError(
                f"{path}: lacks {len(lacking)} of the corpus's {layout.n_points} points, such as "
                f"{lacking[0]}. Track all clips in the same way."
            )
        values = values[:, :, [places[name] for name in layout.names]]
    n_points, n_channels = values.shape[2:]
    dims = n_channels - bool(file.names)
    if n_points != layout.n_points or dims < layout.dims:
        raise InputError(
            f"{path}: has {n_points} points of {dims} values, where the corpus has "
            f"{layout.n_points} in {layout.dims} dimensions. Track all clips in the same way."
        )
    return values


def _coordinates(values: Values, layout: PointLayout) -> Values:
    coordinates = values[..., : layout.dims]
    is_seen = _is_seen(coordinates)
    for origin, stop in pairwise([*layout.origins, layout.n_points]):
        # A lost hand is all 0 too, so an origin is seen along with the points that follow it.
        relatives = slice(origin + 1, stop) if origin + 1 < stop else slice(origin)
        is_zero = (coordinates[..., origin, :] == 0).all(axis=-1)
        is_seen[..., origin] |= is_zero & is_seen[..., relatives].any(axis=-1)
    if values.shape[-1] > layout.dims:
        is_doubted = values[..., -1] == 0
        is_doubted[..., list(layout.unrated)] = False
        is_seen &= ~is_doubted
    return np.where(is_seen[..., None], coordinates, np.float32("nan"))


def _is_seen(coordinates: Values) -> NDArray[np.bool_]:
    marked = [(coordinates == mark).all(axis=-1) for mark in _UNSEEN_MARKS]
    is_seen: NDArray[np.bool_] = np.isfinite(coordinates).all(axis=-1) & ~np.any(marked, axis=0)
    return is_seen


def _signer(people: Values) -> int:
    """Where nobody moves, the one who is seen most."""
    if people.shape[1] == 1:
        return 0
    travel = np.nansum(np.abs(np.diff(people[..., :2], axis=0)), axis=(0, 2, 3))
    n_seen = np.isfinite(people[..., 0]).sum(axis=(0, 2))
    return max(range(people.shape[1]), key=lambda person: (travel[person], n_seen[person]))
