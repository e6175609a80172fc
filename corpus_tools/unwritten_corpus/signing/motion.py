"""How much a signer moves in each frame, and what measuring it in pictures and points shares.

Input is taken in blocks, and four numbers are kept of each frame, so hours fit in memory.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Series = NDArray[np.float32]
"""A number for each frame, at 25 fps."""

_BLOCK_FRAMES = 250
_CONTEXT_FRAMES = 12
SMOOTHING_FRAMES = 5
BEND_FRAMES = 2
UNEVENNESS = 4.0
"""A change counts only up to this many times its `bend`."""
_SPIKE_REACH_FRAMES = 5
SPIKE_RATIO = 2.5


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
        return len(self) > SMOOTHING_FRAMES and not self.activity.any()


def moving_mean(values: NDArray[Any], n_frames: int) -> NDArray[np.float32]:
    """Over an odd number of frames, along the first axis. The ends are repeated."""
    reach = [(n_frames // 2, n_frames // 2)] + [(0, 0)] * (values.ndim - 1)
    windows = sliding_window_view(np.pad(values, reach, "edge"), n_frames, axis=0)
    means: NDArray[np.float32] = windows.mean(axis=-1, dtype=np.float32)
    return means


def blocks(frames: Iterable[NDArray[Any]]) -> Iterator[tuple[NDArray[Any], slice]]:
    """Blocks that overlap, each with the part of it that no other answers for."""
    remaining = iter(frames)
    block = list(islice(remaining, _BLOCK_FRAMES))
    first = 0
    while more := list(islice(remaining, _BLOCK_FRAMES)):
        yield np.array(block), slice(first, len(block) - _CONTEXT_FRAMES)
        block = block[-2 * _CONTEXT_FRAMES :] + more
        first = _CONTEXT_FRAMES
    yield np.array(block), slice(first, None)


def shifted(values: NDArray[Any], n_frames: int) -> NDArray[Any]:
    """What each frame has `n_frames` later, or the nearest end."""
    return values[(np.arange(len(values)) + n_frames).clip(0, len(values) - 1)]


def bend(values: NDArray[np.float32], reach: int) -> NDArray[np.float32]:
    """The second difference in time, which is 0 for a steady change."""
    bend: NDArray[np.float32] = shifted(values, -reach) + shifted(values, reach) - 2 * values
    return bend


def follows_stillness(activity: Series) -> NDArray[np.bool_]:
    """Frames that a fifth of a second with no movement leads up to."""
    follows: NDArray[np.bool_] = (
        shifted(moving_mean(activity, SMOOTHING_FRAMES), -SMOOTHING_FRAMES) == 0
    )
    return follows


def steps_around(steps: Series, reach: int) -> NDArray[np.float32]:
    """For each frame, those of the other frames within `reach`."""
    return np.delete(sliding_window_view(np.pad(steps, reach), 2 * reach + 1), reach, axis=1)


def spikes(steps: Series) -> Series:
    """Each step over the second largest of those around it, which may be a cut too."""
    around = np.partition(steps_around(steps, _SPIKE_REACH_FRAMES), -2, axis=1)[:, -2]
    return np.divide(steps, np.maximum(around, 1e-6), dtype=np.float32)


def smoothed_height(height: Series, changes: Series) -> Series:
    """Over the frames that make up each frame's activity. A still one has no height to give."""
    weights = moving_mean(changes, SMOOTHING_FRAMES)
    sums = moving_mean(height * changes, SMOOTHING_FRAMES)
    return np.divide(sums, np.where(weights, weights, 1), dtype=np.float32)


def activity_of(changes: Series, steps: Series, lag: int, least: float) -> Series:
    """Without what a single step explains: a cut, a codec's key frame or a tracker's slip."""
    is_spike = spikes(steps) > SPIKE_RATIO
    is_touched = np.any([shifted(is_spike, k) for k in range(1 - lag // 2, 1 + lag // 2)], axis=0)
    beside = np.minimum(shifted(changes, -lag), shifted(changes, lag))
    activity = moving_mean(np.where(is_touched, beside, changes), SMOOTHING_FRAMES)
    return np.where(activity > least, activity, np.float32(0))
