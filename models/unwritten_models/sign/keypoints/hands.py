"""Hands of 21 points, as MediaPipe, OpenPose and COCO-WholeBody all give them.

The wrist comes first, then four points of each finger from its base, the thumb first.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]
"""`(frames, points, dims)`, NaN where a point is unseen. The first two dims are x and y."""

HAND_POINTS = 21
PARENTS = np.array([0 if point % 4 == 1 else point - 1 for point in range(1, HAND_POINTS)])
"""The other end of the bone that ends at each point after the wrist."""

SHAPE_VALUES = 138
ABOUT_WRIST, PALM = slice(0, 60), slice(135, 138)
"""Among the values that `shapes` gives: the points, and the way that the palm faces."""

_TIPS_AND_WRIST = np.arange(0, HAND_POINTS, 4)
_INDEX_BASE, _LITTLE_BASE = 5, 17
_MEAN = np.full(HAND_POINTS, 1 / HAND_POINTS, np.float32)
_POINTS = np.eye(HAND_POINTS, dtype=np.float32)
_DIFFERENCES = np.vstack(
    [
        _POINTS[1:] - _POINTS[0],
        _POINTS[1:] - _POINTS[PARENTS],
        [_POINTS[a] - _POINTS[b] for a, b in combinations(_TIPS_AND_WRIST, 2)],
    ]
).T
_FROM_WRIST, _BONES, _BETWEEN_TIPS = slice(0, 20), slice(20, 40), slice(40, None)


def norms(vectors: Points) -> Points:
    lengths: Points = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths


def bones(hands: Points) -> Points:
    """`(..., 20, dims)` of `(..., 21, dims)`."""
    return hands[..., 1:, :] - hands[..., PARENTS, :]


def sizes(hands: Points) -> Points:
    """The mean length of a hand's bones, which a change of handshape leaves nearly alone."""
    lengths: Points = norms(bones(hands)).mean(axis=-1)
    return lengths


def middles(hands: Points) -> Points:
    """`(..., 2)` of `(..., 21, dims)`."""
    return (_MEAN @ hands)[..., :2]


def shapes(hands: Points) -> Points:
    """Handshape and orientation, whatever the hand's place and size: `(frames, hands, values)`."""
    # One product, with the coordinates apart: numpy is slow on rows of three.
    coordinates = np.moveaxis(hands, -1, 0).reshape(-1, HAND_POINTS)
    vectors = (coordinates @ _DIFFERENCES).reshape(3, *hands.shape[:2], -1)
    lengths = np.sqrt((vectors**2).sum(axis=0)) + 1e-6
    size = lengths[..., _BONES].mean(axis=-1, keepdims=True)
    local = vectors[..., _FROM_WRIST] / size
    directions = vectors[..., _BONES] / lengths[..., _BONES]
    index = local[..., _INDEX_BASE - 1]
    little = local[..., _LITTLE_BASE - 1]
    palm = index[[1, 2, 0]] * little[[2, 0, 1]] - index[[2, 0, 1]] * little[[1, 2, 0]]
    parts = [*local, *directions, lengths[..., _BETWEEN_TIPS] / size, *palm[..., None]]
    return np.concatenate(parts, axis=-1)


def curl(hands: Points) -> Points:
    """Above 0 for a right hand, since fingers curl towards the palm. It is 0 without depth."""
    local = hands - hands[..., :1, :]
    palm = np.cross(local[..., _INDEX_BASE, :], local[..., _LITTLE_BASE, :])
    volume: Points = (palm * local[..., _TIPS_AND_WRIST, :].sum(axis=-2)).sum(axis=-1)
    return volume


def tracked(hands: Points) -> Points:
    """Two hands `(frames, 2, 21, dims)` that came in any order, so that each keeps to one slot.

    This goes by place alone; `following` does better where there is depth. Where both are seen,
    the left-most is first. A lone hand continues the nearer of the two in the closest frame that is
    already settled.
    """
    places = middles(hands)
    seen = ~np.isnan(places[..., 0])
    both = seen.all(axis=1)
    swapped = both & (places[:, 0, 0] > places[:, 1, 0])
    lone = np.flatnonzero(seen.any(axis=1) & ~both)
    if not both.any():
        swapped = seen[:, 1]
    elif len(lone):
        paired = np.flatnonzero(both)
        nearest = paired[np.abs(lone[:, None] - paired).argmin(axis=1)]
        last_known = {k: places[k, ::-1] if swapped[k] else places[k] for k in nearest}
        for k in np.argsort(np.abs(lone - nearest), kind="stable"):
            frame = lone[k]
            given = int(seen[frame, 1])
            known = last_known[nearest[k]] = last_known[nearest[k]].copy()
            slot = int(norms(known - places[frame, given]).argmin())
            known[slot] = places[frame, given]
            swapped[frame] = slot != given
    return np.where(swapped[:, None, None, None], hands[:, ::-1], hands)
