"""Telling the right hand from the left, where a tracker lists hands as it finds them.

Place alone misleads: hands cross, a lone hand may be anywhere, and a tracker at times reports one
hand twice. With depth, a hand's own shape says which it is.
"""

import numpy as np
from numpy.typing import NDArray

from unwritten_models.sign.keypoints import hands
from unwritten_models.sign.keypoints.hands import Points, norms

# Distances are in bones: the mean length of a hand's bones in the picture.
_SAME_HAND = 0.9
_WELL_APART = 4
_LONGEST_STEP = 8
_APPEARING = 4
"""A hand that comes or goes counts as a step of this length."""
_LEAST_AGREEMENT = 0.65
_LEAST_FRAMES = 20


def right_curl(pairs: Points) -> float:
    """The usual curl of a right hand, from `(frames, 2, 21, dims)` of many clips.

    Of two hands, the right is mostly the left-most in the picture. This is 0 if curl does not go
    with that, as when the third dimension is no depth.
    """
    pairs = pairs[~np.isnan(pairs).any(axis=(1, 2, 3))]
    if pairs.shape[-1] < 3 or len(pairs) < _LEAST_FRAMES:
        return 0.0
    across = hands.middles(pairs)[..., 0]
    curls = _curls(pairs[..., :3]) * np.sign(across[:, ::-1] - across)
    usual = float(np.median(curls))
    return usual if (curls * usual > 0).mean() >= _LEAST_AGREEMENT else 0.0


def followed(pairs: Points, usual_right_curl: float) -> Points:
    """A clip's `(frames, 2, 21, 3)`, with the right hand first and no hand there twice."""
    bone = np.nanmedian(hands.sizes(pairs[..., :2]))
    if not bone > 0:
        return pairs
    pairs = pairs.copy()
    apart = norms(pairs[:, 0, :, :2] - pairs[:, 1, :, :2]).mean(axis=-1)
    pairs[apart < _SAME_HAND * bone, 1] = np.nan
    frames = np.flatnonzero(~np.isnan(pairs[:, :, 0, 0]).all(axis=1))
    places = hands.middles(pairs[frames]) / bone
    by_shape = np.nan_to_num(np.tanh(_curls(pairs[frames]) / usual_right_curl))
    by_side = np.nan_to_num(np.tanh((places[:, 1, 0] - places[:, 0, 0]) / _WELL_APART))
    ties = _steps(places[:-1, ::-1], places[1:]) - _steps(places[:-1], places[1:])
    is_swapped = _best_swaps(by_shape[:, 0] - by_shape[:, 1] + by_side, ties / np.diff(frames))
    pairs[frames[is_swapped]] = pairs[frames[is_swapped], ::-1]
    return pairs


def _curls(hand_points: Points) -> Points:
    curls: Points = hands.curl(hand_points) / (hands.sizes(hand_points[..., :2]) ** 3 + 1e-20)
    return curls


def _steps(before: Points, after: Points) -> Points:
    """How far both hands go from each frame to the next, if each keeps its slot."""
    lengths = np.nan_to_num(norms(after - before)).clip(max=_LONGEST_STEP)
    comes_or_goes = np.isnan(before[..., 0]) != np.isnan(after[..., 0])
    steps: Points = np.where(comes_or_goes, _APPEARING, lengths).sum(axis=1)
    return steps


def _best_swaps(for_keeping: Points, ties: Points) -> NDArray[np.bool_]:
    """Viterbi's path through two states, keep and swap, which needs only their difference.

    `for_keeping` is each frame's own evidence. `ties` is that for treating it like the next frame.
    """
    leads = [float(for_keeping[0])]
    for evidence, tie in zip(for_keeping[1:].tolist(), ties.tolist(), strict=True):
        carried = max(-abs(tie), min(abs(tie), leads[-1]))
        leads.append(evidence + (carried if tie > 0 else -carried))
    swaps = [leads.pop() < 0]
    for lead, tie in zip(leads[::-1], ties[::-1].tolist(), strict=True):
        swaps.append(lead + (-tie if swaps[-1] else tie) < 0)
    return np.array(swaps[::-1])
