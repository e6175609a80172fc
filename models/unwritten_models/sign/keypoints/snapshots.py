"""A clip of one sign as a fixed number of frames, whatever its pace, seen from each hand's side."""

import numpy as np
from numpy.typing import NDArray

from unwritten_models.sign.keypoints import hands
from unwritten_models.sign.keypoints.augmenting import varied
from unwritten_models.sign.keypoints.features import described, handshape_columns
from unwritten_models.sign.keypoints.poses import Poses
from unwritten_models.sign.keypoints.skeleton import Skeleton
from unwritten_models.sign.sources import warped

Snapshots = NDArray[np.float32]
"""`(sides, N_FRAMES, dim)`. The second side, if there is one, is the mirror image."""

N_FRAMES = 16

_STRETCHES = ((0.1, 0.9), (0, 1), (0.03, 0.85), (0.15, 0.97))
_CROP = 0.2
_LOST_HAND_SHARE = 0.3
_OUTLINE = [0, 4, 8, 12, 20]
"""The wrist, and the tips of the thumb and of the index, middle and little fingers."""
_TOUCHING, _TOUCHED = [0, 4, 8, 12], [0, 8, 9]


def plain_snapshots(clip: Poses, skeleton: Skeleton) -> Snapshots:
    """Those of a few stretches of the clip, stacked, since nothing says where its sign starts."""
    frames = _with_a_hand(clip)
    shares = (np.arange(N_FRAMES) + 0.5) / N_FRAMES
    places = [(start + shares * (end - start)) * len(frames) for start, end in _STRETCHES]
    return np.stack([_sides(clip[frames[place.astype(int)]], skeleton) for place in places])


def varied_snapshots(clip: Poses, skeleton: Skeleton, rng: np.random.Generator) -> Snapshots:
    frames = _with_a_hand(clip)
    poses = varied(clip[frames[warped(len(frames), N_FRAMES, _CROP, rng)]], skeleton, rng)
    if skeleton.hands and rng.random() < _LOST_HAND_SHARE:
        start = rng.integers(N_FRAMES)
        end = start + rng.integers(1, N_FRAMES // 2)
        poses.hands[start:end, rng.integers(len(skeleton.hands))] = np.nan
    return _sides(poses, skeleton)


def columns(skeleton: Skeleton, dim: int, both_handshapes: bool) -> NDArray[np.int64]:
    """Those to read. Bones' directions say all that the points about the wrist do."""
    shapes = handshape_columns(skeleton)
    unread = [*shapes[:, hands.ABOUT_WRIST].ravel()]
    if not both_handshapes:
        unread += [*shapes[1:, : hands.PALM.start].ravel()]
    return np.setdiff1d(np.arange(dim), unread)


def _with_a_hand(clip: Poses) -> NDArray[np.int64]:
    frames = np.flatnonzero(~np.isnan(clip.hands[:, :, 0, 0]).all(axis=1))
    return frames if len(frames) else np.arange(len(clip))


def _sides(poses: Poses, skeleton: Skeleton) -> Snapshots:
    mirrored = [poses.mirrored(skeleton)] if skeleton.can_mirror else []
    return np.stack([np.hstack([described(side), _contacts(side)]) for side in (poses, *mirrored)])


def _contacts(poses: Poses) -> NDArray[np.float32]:
    """Where the fingertips are, and how near they come to the other hand."""
    flat = poses.hands[..., :2]
    parts = [flat[:, :, _OUTLINE]]
    if flat.shape[1] == 2:
        gaps = flat[:, 0][:, _TOUCHING, None] - flat[:, 1][:, None, _TOUCHED]
        parts.append(np.sqrt(hands.norms(gaps)))
    contacts = np.hstack([part.reshape(len(poses), -1) for part in parts])
    contacts[np.isnan(contacts)] = 0
    return contacts
