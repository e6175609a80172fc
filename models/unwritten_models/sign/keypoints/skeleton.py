"""What the points of a skeleton are, inferred from how they lie and move."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError
from unwritten_models.sign.keypoints import hands
from unwritten_models.sign.keypoints.following import right_curl
from unwritten_models.sign.keypoints.hands import HAND_POINTS, Points, norms

SAMPLE_CLIPS = 200
"""Enough to infer a skeleton from."""

_SAMPLE_FRAMES = 24
_MOST_BODY_POINTS = 20
_FACE_POINTS = 16
_LEAST_FACE_POINTS = 40
_STEADY = 0.25
"""A steady point travels at most this share of the way that the liveliest does."""
_DEPTH_SPREAD = 0.4
"""A hand's usual extent in depth, against that in the picture. Trackers' units for depth differ."""


@dataclass(frozen=True)
class Skeleton:
    """Which points are read, and as what. Points are numbered as in the files."""

    n_points: int
    n_dims: int
    hands: tuple[int, ...]
    """The first point of each hand of 21."""
    body: tuple[int, ...]
    face: tuple[int, ...]
    anchors: tuple[int, ...]
    """Points that hardly move, such as the nose and shoulders. They give the origin and unit."""
    mirrored_body: tuple[int, ...] | None
    """For each body point, the place in `body` of its mirror image. None if that is unclear."""
    hands_swap: bool
    """Whether a hand may be in either slot."""
    centre: tuple[float, float]
    spread: float
    """The middle of the signing space and its radius, in the files' units."""
    hand_size: float
    depth_scale: float
    right_curl: float = 0.0
    """The usual curl of a right hand, if hands swap and their shape tells them apart. Else 0."""

    @classmethod
    def infer(cls, clips: Iterable[Points]) -> "Skeleton":
        """From some clips of one layout. Only a few frames of each are held."""
        with allowing_unseen():
            return _infer([_sampled(clip) for clip in clips])

    @property
    def can_mirror(self) -> bool:
        return len(self.hands) == 2 and self.mirrored_body is not None

    def describe(self) -> str:
        counts = {"hands of 21 points": self.hands, "body points": self.body}
        counts["face points"] = self.face
        parts = ", ".join(f"{name}: {len(part)}" for name, part in counts.items() if part)
        origin = "the signer's steady points" if self.anchors else "the picture"
        return f"{parts}; placed by {origin}; {'' if self.can_mirror else 'not '}mirrored"


@contextmanager
def allowing_unseen() -> Iterator[None]:
    """A point that is never seen has a NaN for its mean, which is no cause for a warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def own_shape(face: Points) -> Points:
    """About the middle of the points that are seen in each frame, and in their size."""
    face = face - np.nanmean(face, axis=1, keepdims=True)
    shape: Points = face / (np.nanmean(norms(face), axis=1)[:, None, None] + 1e-9)
    return shape


def _sampled(clip: Points) -> Points:
    frames = clip[~np.isnan(clip[..., 0]).all(axis=1)]
    return frames[:: max(1, len(frames) // _SAMPLE_FRAMES)].astype(np.float32)


def _infer(clips: list[Points]) -> Skeleton:
    clips = [clip for clip in clips if len(clip)]
    if not clips:
        raise InputError(
            "No keypoint is seen in any training clip. Check the pose tracker's files."
        )
    frames = np.concatenate(clips)
    flat = frames[..., :2]
    seen = ~np.isnan(flat[..., 0])
    travel = np.nanmean([norms(np.nanstd(clip[..., :2], axis=0)) for clip in clips], axis=0)
    travel = np.nan_to_num(travel)
    starts = _find_hands(flat, travel)
    in_hands = np.add.outer(np.array(starts, dtype=int), np.arange(HAND_POINTS))
    others = np.setdiff1d(np.flatnonzero(seen.mean(axis=0) >= 0.1 * seen.mean(0).max()), in_hands)
    face = _find_face(flat, others)
    body = _spread_out(flat, _off_hands(flat, np.setdiff1d(others, face), in_hands), face[:1])
    steady = (travel[body] <= _STEADY * travel.max()) & (seen[:, body].mean(axis=0) > 0.8)
    read = flat[:, [*in_hands.ravel(), *body]]
    centre = np.nanmean(read, axis=(0, 1))
    lone = seen[:, starts][seen[:, starts].sum(axis=1) == 1]
    can_be_followed = len(starts) == 2 and bool(travel[starts].all())
    # With no body to tell left from right, trackers list hands as they find them.
    hands_swap = can_be_followed and (not len(body) or bool(len(lone) and lone[:, 0].all()))
    return Skeleton(
        n_points=frames.shape[1],
        n_dims=frames.shape[2],
        hands=tuple(starts),
        body=tuple(body.tolist()),
        face=tuple(_expressive(flat, face)),
        anchors=tuple(body[steady].tolist()),
        mirrored_body=_mirror_images(flat[:, body], steady),
        hands_swap=hands_swap,
        centre=(float(centre[0]), float(centre[1])),
        spread=float(np.nanpercentile(norms(read - centre), 90)) or 1.0,
        hand_size=float(np.nanmedian(hands.sizes(flat[:, in_hands]))) if starts else 0.0,
        depth_scale=_depth_scale(frames[:, in_hands]),
        right_curl=right_curl(frames[:, in_hands]) if hands_swap else 0.0,
    )


def _find_hands(flat: Points, travel: Points) -> list[int]:
    """Runs of 21 points that are seen together, move as one, and whose bones are short.

    A run that is shifted into the next part has at least one long bone.
    """
    candidates = []
    for start in range(flat.shape[1] - HAND_POINTS + 1):
        run = flat[:, start : start + HAND_POINTS]
        run = run[~np.isnan(run[..., 0]).any(axis=1)]
        moved = np.median(travel[start : start + HAND_POINTS])
        if len(run) and moved > 0.15 * travel.max():
            lengths = np.median(norms(hands.bones(run)), axis=0)
            # In a hand, the points of a finger are nearer to each other than to the rest.
            within_fingers = lengths[hands.PARENTS > 0].mean()
            radius = np.median(norms(run - run.mean(axis=1, keepdims=True)))
            if 0 < within_fingers < 0.9 * radius and radius < 3 * moved:
                candidates.append((float(np.mean(lengths**2)) ** 0.5 / moved**0.5, start))
    if not candidates:
        return []
    # Where each hand is given about its own wrist, a run across both may be the best by itself.
    least_misfit, best = min(candidates)
    pairs = [
        (misfit + other_misfit, [first, second])
        for (misfit, first), (other_misfit, second) in combinations(candidates, 2)
        if second - first >= HAND_POINTS
        and (best in (first, second) or max(misfit, other_misfit) < 2 * least_misfit)
    ]
    return min(pairs)[1] if pairs else [best]


def _find_face(flat: Points, others: NDArray[np.int64]) -> NDArray[np.int64]:
    """Only a face has so many points so close together. The most central comes first."""
    if len(others) < _LEAST_FACE_POINTS + 10:
        return others[:0]
    points = flat[:, others]
    away = np.nanmedian(norms(points - np.nanmedian(points, axis=1, keepdims=True)), axis=0)
    near = np.argsort(away, kind="stable")[: (away <= 2.5 * np.nanmedian(away)).sum()]
    return others[near] if len(near) >= _LEAST_FACE_POINTS else others[:0]


def _off_hands(
    flat: Points, body: NDArray[np.int64], in_hands: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Less the body's own points for wrists and thumbs, which only repeat the hands."""
    for hand in in_hands:
        gaps = norms(flat[:, body] - flat[:, hand].mean(axis=1, keepdims=True))
        body = body[~(np.nanmedian(gaps, axis=0) < 4 * np.nanmedian(hands.sizes(flat[:, hand])))]
    return body


def _spread_out(
    flat: Points, body: NDArray[np.int64], head: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The body points that lie farthest from each other, if there are too many."""
    body = np.concatenate([head, body])
    if len(body) <= _MOST_BODY_POINTS:
        return np.sort(body)
    chosen = [0]
    nearest = np.full(len(body), np.inf)
    while len(chosen) < _MOST_BODY_POINTS:
        gaps = np.nanmean(norms(flat[:, body] - flat[:, body[chosen[-1]], None]), axis=0)
        nearest = np.minimum(nearest, np.nan_to_num(gaps))
        chosen.append(int(nearest.argmax()))
    return np.unique(body[chosen])


def _expressive(flat: Points, face: NDArray[np.int64]) -> list[int]:
    """Each next point is the one whose movement those before it explain least."""
    if not len(face):
        return []
    points = own_shape(flat[:, face])
    left = np.nan_to_num(points - np.nanmean(points, axis=0))
    left = left.transpose(0, 2, 1).reshape(-1, len(face))
    chosen = []
    for _ in range(_FACE_POINTS):
        chosen.append(int((left**2).sum(axis=0).argmax()))
        column = left[:, chosen[-1]]
        left = left - np.outer(column, column @ left) / (column @ column + 1e-12)
    return sorted({*face[chosen].tolist()})


def _mirror_images(body: Points, steady: NDArray[np.bool_]) -> tuple[int, ...] | None:
    if not body.shape[1]:
        return ()
    if steady.sum() < 2:
        return None
    usual = np.nanmedian(body - np.nanmean(body[:, steady], axis=1, keepdims=True), axis=0)
    gaps = norms(usual[:, None] * np.array([-1, 1], np.float32) - usual)
    images = gaps.argmin(axis=1)
    are_pairs = (images[images] == np.arange(len(images))).all()
    are_close = gaps.min(axis=1).max() < 0.5 * np.abs(usual[:, 0]).max()
    return tuple(images.tolist()) if are_pairs and are_close else None


def _depth_scale(hand_points: Points) -> float:
    if hand_points.shape[-1] < 3 or not hand_points.size:
        return 0.0
    extent = np.nanmean(np.std(hand_points, axis=2), axis=(0, 1))
    return float(_DEPTH_SPREAD * extent[:2].mean() / extent[2]) if extent[2] > 0 else 0.0
