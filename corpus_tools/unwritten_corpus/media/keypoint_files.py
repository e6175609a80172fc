"""Keypoints as people save them, in `.npy` and `.pose` files, brought to one shape."""

import mmap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError, reaching
from unwritten_corpus.media.arrays import open_npy

Values = NDArray[np.float32]
"""`(frames, people, points, channels)`. The channels are x, y, perhaps z, perhaps a confidence."""

_CHANNELS = (2, 3, 4)
_HAND_POINTS = 21
_MOST_PEOPLE = 20
_FRAMES_LOOKED_AT = 200

_USUAL_COUNTS = (21, 42, 33, 75, 543, 553, 133, 137, 17, 25, 67)
"""The points of MediaPipe, COCO, MMPose and OpenPose, whole and in their usual selections."""

_HOLISTIC_WIDTHS = (258, 1662, 1692)
_HOLISTIC_BODY = 33
"""MediaPipe Holistic is often saved flat, with a fourth value for the body's points alone."""

_CLEARLY_NEARER = 0.6
_NEARER = 0.85


@dataclass(frozen=True)
class KeypointFile:
    """`frames(first, stop)` reads only those. `fps` and `names` are given if the file has them."""

    n_frames: int
    frames: Callable[[int, int], Values]
    fps: float | None = None
    names: tuple[str, ...] = ()


def open_keypoints(path: Path, n_points: int | None = None) -> KeypointFile:
    """`n_points`, if it is known, says how to divide a file with one flat row for each frame."""
    suffix = path.suffix.lower()
    if suffix == ".pose":
        return _open_pose(path)
    if suffix != ".npy" and path.exists():
        raise InputError(f"{path}: keypoints are read from .npy and .pose files. Save it as one.")
    array = open_npy(path)
    if array.ndim == 3 and array.shape[1] == 1 and array.shape[2] not in _CHANNELS:
        array = array[:, 0]
    if array.ndim == 2:
        unflatten = _unflattener(path, array, n_points)
        return KeypointFile(len(array), lambda first, stop: unflatten(_floats(array[first:stop])))
    shaped = _with_people(path, array)

    def frames(first: int, stop: int) -> Values:
        values = _floats(shaped[first:stop])
        is_two_hands = values.shape[1:3] == (2, _HAND_POINTS)
        return values.reshape(len(values), 1, 2 * _HAND_POINTS, -1) if is_two_hands else values

    return KeypointFile(len(shaped), frames)


def _floats(values: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.array(values, np.float32)


def _with_people(path: Path, array: NDArray[Any]) -> NDArray[Any]:
    """Of two leading axes, the shorter is that of the people."""
    shaped = array[:, None] if array.ndim == 3 else array
    if shaped.ndim == 4 and shaped.shape[0] < shaped.shape[1]:
        if shaped.shape[0] in _CHANNELS and shaped.shape[3] == 2:
            raise InputError(
                f"{path}: its shape {list(array.shape)} may be (people, frames, points, values) "
                "or (values, frames, points, people). Save keypoints with the frames first."
            )
        shaped = shaped.swapaxes(0, 1)
    if shaped.ndim != 4 or shaped.shape[3] not in _CHANNELS or shaped.shape[1] > _MOST_PEOPLE:
        raise InputError(
            f"{path}: has the shape {list(array.shape)}. Save keypoints as (frames, points, 2), "
            "or with 3 or 4 values for each point."
        )
    return shaped


def _unflattener(
    path: Path, rows: NDArray[Any], n_points: int | None
) -> Callable[[NDArray[np.float32]], Values]:
    width = rows.shape[1]
    if width in _HOLISTIC_WIDTHS and n_points in (None, (width - _HOLISTIC_BODY) // 3):
        visibilities = np.arange(3, 4 * _HOLISTIC_BODY, 4)
        return lambda flat: np.delete(flat, visibilities, axis=1).reshape(len(flat), 1, -1, 3)
    fitting = [n for n in _CHANNELS if width % n == 0 and n_points in (None, width // n)]
    gaps = _gaps(rows, fitting)
    if fitting and width >= 2 * _HAND_POINTS and gaps[1] < _NEARER * min(gaps[n] for n in fitting):
        raise InputError(
            f"{path}: its rows do not go point by point, and may hold every x and then every y. "
            "Save keypoints as (frames, points, values). If they are features, put them in a "
            "features column."
        )
    n_channels = fitting[0] if len(fitting) == 1 else _likely_channels(width, fitting, gaps)
    if not n_channels:
        doubt = f"{n_points} points" if n_points else "points in one sure way"
        raise InputError(
            f"{path}: its {width} values a frame do not divide into {doubt}. Save keypoints as "
            "(frames, points, values). If they are features, put them in a features column."
        )
    return lambda flat: flat.reshape(len(flat), 1, -1, n_channels)


def _gaps(rows: NDArray[Any], fitting: list[int]) -> dict[int, float]:
    """How much a value differs from the next, and from the one that many places on."""
    sample = _floats(rows[:: len(rows) // _FRAMES_LOOKED_AT + 1])
    sample[~np.isfinite(sample) | (sample == 0)] = np.nan

    def gap(step: int) -> float:
        gaps = np.abs(sample[:, step:] - sample[:, :-step])
        return float(np.nanmean(gaps)) if np.isfinite(gaps).any() else np.inf

    return {step: gap(step) for step in (1, *fitting)}


def _likely_channels(width: int, fitting: list[int], gaps: dict[int, float]) -> int | None:
    """Points that follow each other lie close together, so a value is like the one a point on."""
    nearest = min(fitting, key=gaps.__getitem__, default=None)
    rivals = [step for step in (1, *fitting) if nearest and step % nearest]
    if nearest and all(gaps[nearest] < _CLEARLY_NEARER * gaps[step] for step in rivals):
        return nearest
    return next((n for n in fitting if width // n in _USUAL_COUNTS), None)


def _open_pose(path: Path) -> KeypointFile:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    header, body = _read_pose(path, None)
    # MediaPipe's "world" points repeat the body in metres, which do not mix with pixels.
    parts = [part for part in header.components if "WORLD" not in part.name] or header.components
    is_kept = np.array([part in parts for part in header.components for _ in part.points])
    names = tuple(f"{part.name}/{point}" for part in parts for point in part.points)
    if not body.data.size or body.data.shape[-1] not in (2, 3):
        raise InputError(f"{path}: holds no points in two or three dimensions.")

    def frames(first: int, stop: int) -> Values:
        if header.version:
            _, read = _read_pose(path, (first, stop))
        else:
            read = body[first:stop]
        values = np.concatenate([np.ma.getdata(read.data), read.confidence[..., None]], axis=-1)
        return _floats(values[:, :, is_kept])

    fps = float(body.fps) if 1 <= body.fps <= 1000 else None
    return KeypointFile(len(body.data), frames, fps, names)


def _read_pose(path: Path, frames: tuple[int, int] | None) -> tuple[Any, Any]:
    """The header, and those frames. With none, only their shape, if the file's version allows."""
    from pose_format.numpy import NumPyPoseBody
    from pose_format.pose_body import EmptyPoseBody
    from pose_format.pose_header import PoseHeader
    from pose_format.utils.reader import BufferReader

    first, stop = frames or (None, None)
    with reaching(path), path.open("rb") as file:
        try:
            # Mapped, since an hour of signing is over a gigabyte.
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                reader = BufferReader(content)
                header = PoseHeader.read(reader)
                kind = NumPyPoseBody if frames or not header.version else EmptyPoseBody
                body = kind.read(header, reader, start_frame=first, end_frame=stop)
                is_whole = reader.bytes_left() >= 0
        except Exception as error:  # A damaged file can raise nearly anything.
            raise InputError(f"{path}: damaged, or no .pose file. Save it again.") from error
    if not is_whole:
        raise InputError(f"{path}: is cut short. Copy or save it again.")
    return header, body
