"""From poses to a vector for each frame, and to windows of several widths, as video has."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unwritten_models.sign.keypoints import hands
from unwritten_models.sign.keypoints.hands import Points
from unwritten_models.sign.keypoints.poses import Poses, normalised
from unwritten_models.sign.keypoints.skeleton import Skeleton

_PLACE_WEIGHT = 4
_FARTHEST = 4
"""In radii of the signing space. Beyond it, a point is a tracker's slip."""


def frame_features(points: Points, skeleton: Skeleton) -> NDArray[np.float32]:
    """`(frames, dim)` of raw points at 25 fps: finite, and 0 for what is unseen."""
    return described(normalised(points, skeleton))


def described(poses: Poses) -> NDArray[np.float32]:
    """Where each hand and body point is and how it moves, the handshapes and the face."""
    n_frames = len(poses)
    places = np.concatenate([hands.middles(poses.hands), poses.body], axis=1)
    places = places.clip(-_FARTHEST, _FARTHEST)
    seen = ~np.isnan(places[..., :1])
    padded = np.concatenate([places[:1], places, places[-1:]])
    velocity = padded[2:] - padded[:-2]
    # The root keeps the small movements within a sign from being lost beside those between signs.
    parts = [places, seen, velocity / np.sqrt(np.abs(velocity) + 0.01), poses.face]
    if n_hands := poses.hands.shape[1]:
        hand_places = places[:, :n_hands]
        middle = np.nansum(hand_places, axis=0) / seen[:, :n_hands].sum(axis=0).clip(min=1)
        parts += [hand_places - middle, hands.shapes(poses.hands)]
        if n_hands == 2:
            parts.append(hand_places[:, 0] - hand_places[:, 1])
    flat = [part.reshape(n_frames, -1) for part in parts]
    features = np.concatenate(flat, axis=1, dtype=np.float32)
    features[np.isnan(features)] = 0
    return features


def emphasis(skeleton: Skeleton, dim: int) -> NDArray[np.float32]:
    """A weight for each standardised feature, lest the many of the handshapes drown out the few
    that say where the hands are and how they move."""
    n_hands = len(skeleton.hands)
    n_places = n_hands + len(skeleton.body)
    weights = np.ones(dim, np.float32)
    for start in (0, 3 * n_places, 5 * n_places + 2 * len(skeleton.face)):
        weights[start : start + 2 * n_hands] = _PLACE_WEIGHT
    if n_hands == 2:
        weights[-2:] = _PLACE_WEIGHT
    return weights


def handshape_columns(skeleton: Skeleton) -> NDArray[np.int64]:
    """`(hands, values)`: where each hand's shape is among the features."""
    n_hands = len(skeleton.hands)
    start = 5 * (n_hands + len(skeleton.body)) + 2 * len(skeleton.face) + 2 * n_hands
    return start + np.arange(n_hands * hands.SHAPE_VALUES).reshape(n_hands, hands.SHAPE_VALUES)


def windows(frames: NDArray[np.float32], widths: Sequence[int], stride: int) -> NDArray[np.float32]:
    """`(positions, scales, dim)`: the mean of each window, which stops at the clip's end."""
    sums = np.zeros((len(frames) + 1, frames.shape[1]), np.float32)
    np.cumsum(frames, axis=0, out=sums[1:])
    starts = np.arange(0, len(frames), stride)[:, None]
    ends = np.minimum(starts + np.asarray(widths), len(frames))
    means: NDArray[np.float32] = sums[ends] - sums[starts]
    means /= (ends - starts)[..., None].astype(np.float32)
    return means
