"""How much a signer moves in each frame, from pictures or from keypoints.

Input is taken in blocks, and four numbers are kept of each frame, so hours fit in memory.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

Series = NDArray[np.float32]
"""A number for each frame, at 25 fps."""

_BLOCK_FRAMES = 250
_CONTEXT_FRAMES = 12
_SMOOTHING_FRAMES = 5
_SPIKE_REACH_FRAMES = 5
_SPIKE_RATIO = 2.5
_CUT_RATIO = 7.0

_SIDE = 48
_PICTURE_LAG = 2
_CODEC_LEVELS = 4.0
"""A change of fewer grey levels may be compression."""
_NOISE_RATIO = 6.0
"""To the median change, which is the sensor's, since most of a picture is still."""
_SWAY = 0.005
"""The share of the picture's width by which a thing may move in that lag, and count as still."""
_LEAST_PICTURE_CHANGE = 0.01
_LEAST_CUT_CHANGE = 0.1
_BLANK_LEVELS = 3.0

_POINT_LAG = 4
_LONGEST_DROPOUT_FRAMES = 5
_MOST_MOVING_POINTS = 10
_STEADY_SHARE = 0.35
_LEAST_SHOWN_SHARE = 0.15
_LEAST_POINT_CHANGE = 0.03
_LEAST_JUMP = 0.06
"""These two are in units of the points' spread, which is near a shoulder's width."""


@dataclass(frozen=True)
class Motion:
    """`activity` is 0 where all change may be noise. Only its ratios mean anything.

    `height` is where the movement is, and grows downwards. `is_cut` marks the first frame of
    a new shot, and `is_absent` the frames that show nobody.
    """

    activity: Series
    height: Series
    is_cut: NDArray[np.bool_]
    is_absent: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.activity)

    @property
    def is_still(self) -> bool:
        """Of a few frames alone, nothing is claimed."""
        return len(self) > _SMOOTHING_FRAMES and not self.activity.any()


def small_grey(image: Image.Image) -> NDArray[np.uint8]:
    """A frame as `picture_motion` takes it. Shrinking averages most of the noise away."""
    return np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX))


def picture_motion(frames: Iterable[NDArray[np.uint8]]) -> Motion:
    """From small grey pictures `(height, width)`."""
    measures = [_of_pictures(block.astype(np.float32))[:, own] for block, own in _blocks(frames)]
    changes, height, steps, contrast = np.concatenate(measures, axis=1)
    activity = _activity(changes, steps, _PICTURE_LAG, _LEAST_PICTURE_CHANGE)
    is_cut = _spikes(steps, _LEAST_CUT_CHANGE) > _CUT_RATIO
    # The root makes it grow about as the hands' speed does.
    return Motion(np.sqrt(activity), _smoothed(height, changes), is_cut, contrast < _BLANK_LEVELS)


def point_motion(frames: Iterable[NDArray[np.float32]]) -> Motion:
    """From keypoints `(points, dims)` in any unit, with NaN where one is unseen."""
    measures = [_of_points(block[..., :2])[:, own] for block, own in _blocks(frames)]
    changes, height, steps, jumps, spreads, shown = np.concatenate(measures, axis=1)
    # A single point has no spread, and is measured by its own movement.
    size = np.median(spreads[spreads > 0]) if spreads.any() else changes.max() or 1
    activity = _activity(changes / size, steps / size, _POINT_LAG, _LEAST_POINT_CHANGE)
    is_cut = _spikes(jumps / size, _LEAST_JUMP) > _CUT_RATIO
    return Motion(activity, _smoothed(height, changes) / size, is_cut, shown < _LEAST_SHOWN_SHARE)


def moving_mean(values: NDArray[Any], n_frames: int) -> NDArray[np.float32]:
    """Over an odd number of frames, along the first axis. The ends are repeated."""
    reach = [(n_frames // 2, n_frames // 2)] + [(0, 0)] * (values.ndim - 1)
    windows = sliding_window_view(np.pad(values, reach, "edge"), n_frames, axis=0)
    means: NDArray[np.float32] = windows.mean(axis=-1, dtype=np.float32)
    return means


def _blocks(frames: Iterable[NDArray[Any]]) -> Iterator[tuple[NDArray[Any], slice]]:
    """Blocks that overlap, each with the part of it that no other answers for."""
    remaining = iter(frames)
    block = list(islice(remaining, _BLOCK_FRAMES))
    first = 0
    while more := list(islice(remaining, _BLOCK_FRAMES)):
        yield np.array(block), slice(first, len(block) - _CONTEXT_FRAMES)
        block = block[-2 * _CONTEXT_FRAMES :] + more
        first = _CONTEXT_FRAMES
    yield np.array(block), slice(first, None)


def _shifted(values: NDArray[Any], n_frames: int) -> NDArray[Any]:
    """What each frame has `n_frames` later, or the nearest end."""
    return values[(np.arange(len(values)) + n_frames).clip(0, len(values) - 1)]


def _of_pictures(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    reach = _PICTURE_LAG // 2
    differences = _differences(_shifted(frames, -reach), _shifted(frames, reach))
    noise = _CODEC_LEVELS + _NOISE_RATIO * _typical(differences)
    # Edges change a lot when a signer sways or the camera shakes, though they hardly move.
    slopes = np.maximum(*(_steepest(frames, axis) for axis in (1, 2)))
    changes = (differences - noise - _SWAY * frames.shape[2] * slopes).clip(min=0)
    by_row = changes.mean(axis=2)
    rows = np.linspace(0, 1, by_row.shape[1], dtype=np.float32)
    height = by_row @ rows / np.maximum(by_row.sum(axis=1), 1e-6)

    # A cut changes pixels that change neither just before it nor just after. The root lets a
    # slight change everywhere outweigh a fast hand.
    sudden = _differences(_shifted(frames, -1), frames)
    beside = np.zeros_like(sudden)
    beside[1:] = sudden[:-1]
    beside[:-1] = np.maximum(beside[:-1], sudden[1:])
    steps = np.sqrt((sudden - 2 * beside - _CODEC_LEVELS).clip(min=0)).mean(axis=(1, 2))
    return np.array([by_row.mean(axis=1), height, steps, frames.std(axis=(1, 2))])


def _differences(before: NDArray[np.float32], after: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each pixel, the change that the exposure does not explain."""
    brightness = after.mean(axis=(1, 2)) + 1, before.mean(axis=(1, 2)) + 1
    gain = np.divide(*brightness).clip(0.8, 1.25)[:, None, None]
    difference = after - gain * before
    sizes: NDArray[np.float32] = np.abs(difference - _typical(difference))
    return sizes


def _steepest(frames: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    """The larger of each pixel's differences from its two neighbours along an axis."""
    along = frames.swapaxes(0, axis)
    sides = (np.abs(along - _shifted(along, step)) for step in (-1, 1))
    steepest: NDArray[np.float32] = np.maximum(*sides).swapaxes(0, axis)
    return steepest


def _typical(pictures: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each picture's median, from a ninth of its pixels."""
    medians: NDArray[np.float32] = np.median(pictures[:, ::3, ::3], axis=(1, 2), keepdims=True)
    return medians


def _of_points(points: NDArray[np.float32]) -> NDArray[np.float32]:
    points = _bridged(points)
    before, after = _shifted(points, -1), _shifted(points, 1)
    steps = _lengths(points - before)
    # A tracker's jitter turns at every frame, and a movement does not.
    jitter = moving_mean(_lengths(before + after - 2 * points), _SMOOTHING_FRAMES)
    reach = _POINT_LAG // 2
    moves = (_lengths(_shifted(points, reach) - _shifted(points, -reach)) - jitter).clip(min=0)
    weights = np.square(moves)
    height = (weights * np.nan_to_num(points[..., 1])).sum(axis=1)
    height /= np.maximum(weights.sum(axis=1), np.finfo(np.float32).tiny)

    seen = np.isfinite(points).all(axis=2)
    # At a cut even the head and the trunk jump. Hands are too often lost or swapped to tell by.
    pace = moves.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    is_steady = (pace <= _STEADY_SHARE * pace.max()) & (seen.mean(axis=0) > 0.5)
    jumps = np.median(steps[:, is_steady], axis=1) if is_steady.any() else np.zeros(len(points))

    # The liveliest points are the hands, which a resting signer may have out of the picture.
    liveliness = np.square(pace) if pace.any() else np.ones_like(pace)
    shown = seen @ liveliness / liveliness.sum()

    n_seen = seen.sum(axis=1)
    centre = np.nansum(points, axis=1) / np.maximum(n_seen, 1)[:, None]
    spreads = _lengths(points - centre[:, None]).sum(axis=1) / np.maximum(n_seen, 1)
    measures = [_of_fastest(moves), height, _of_fastest(steps), jumps, spreads, shown]
    return np.array(measures, dtype=np.float32)


def _bridged(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """With straight lines across the moments for which a tracker loses a point."""
    seen = np.isfinite(points).all(axis=2)
    frames = np.arange(len(points))[:, None]
    last = np.maximum.accumulate(np.where(seen, frames, 0))
    following = np.minimum.accumulate(np.where(seen, frames, len(points) - 1)[::-1])[::-1]
    share = ((frames - last) / np.maximum(following - last, 1)).astype(np.float32)[..., None]
    each = np.arange(points.shape[1])
    lines = (1 - share) * points[last, each] + share * points[following, each]
    is_brief = following - last <= _LONGEST_DROPOUT_FRAMES + 1
    return np.where(is_brief[..., None], lines, np.float32(np.nan))


def _lengths(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """0 where a point is unseen."""
    lengths: NDArray[np.float32] = np.nan_to_num(np.hypot(vectors[..., 0], vectors[..., 1]))
    return lengths


def _of_fastest(lengths: NDArray[np.float32]) -> Series:
    """The mean of the few largest, so that hundreds of points on a face hide no hand."""
    n_points = int(np.clip(lengths.shape[1] // 4, 1, _MOST_MOVING_POINTS))
    means: Series = np.partition(lengths, -n_points, axis=1)[:, -n_points:].mean(axis=1)
    return means


def _spikes(steps: Series, least: float) -> Series:
    """Each step over the second largest of those around it, which may be a cut too."""
    reach = _SPIKE_REACH_FRAMES
    windows = sliding_window_view(np.pad(steps, reach), 2 * reach + 1)
    around = np.partition(np.delete(windows, reach, axis=1), -2, axis=1)[:, -2]
    ratios: Series = steps / np.maximum(around, least / _SPIKE_RATIO)
    return ratios


def _smoothed(height: Series, changes: Series) -> Series:
    """Over the frames that make up each frame's activity. A still one has no height to give."""
    weights = moving_mean(changes, _SMOOTHING_FRAMES)
    means: Series = moving_mean(height * changes, _SMOOTHING_FRAMES) / np.where(weights, weights, 1)
    return means


def _activity(changes: Series, steps: Series, lag: int, least: float) -> Series:
    """Without what a single step explains: a cut, a codec's key frame or a tracker's slip."""
    is_spike = _spikes(steps, 1e-6) > _SPIKE_RATIO
    is_touched = np.any([_shifted(is_spike, k) for k in range(1 - lag // 2, 1 + lag // 2)], axis=0)
    beside = np.minimum(_shifted(changes, -lag), _shifted(changes, lag))
    activity = moving_mean(np.where(is_touched, beside, changes), _SMOOTHING_FRAMES)
    return np.where(activity > least, activity, np.float32(0))
