"""The same signing as another signer and another camera might show it."""

import numpy as np

from unwritten_models.sign.keypoints.hands import Points
from unwritten_models.sign.keypoints.poses import Poses
from unwritten_models.sign.keypoints.skeleton import Skeleton

_MIRRORED_SHARE = 0.2
_CAMERA_SPREAD = 0.1
_HAND_TURN = 0.1
_SHIFT = 0.07


def varied(poses: Poses, skeleton: Skeleton, rng: np.random.Generator) -> Poses:
    """Mirrored at times; turned, stretched and shifted; each moving part a little by itself."""
    if skeleton.can_mirror and rng.random() < _MIRRORED_SHARE:
        poses = poses.mirrored(skeleton)

    def normal(spread: float, *shape: int) -> Points:
        return spread * rng.standard_normal(shape, dtype=np.float32)

    # Anchors have taken out most of what differs between cameras.
    strength = 0.4 if skeleton.anchors else 1
    camera = np.eye(3, dtype=np.float32) + normal(strength * _CAMERA_SPREAD, 3, 3)
    camera[2, :2] = camera[:2, 2] = 0
    camera *= np.exp(normal(strength * 0.15, 1))
    shift = normal(strength * 2 * _SHIFT, 2)
    n_hands = poses.hands.shape[1]
    turns = np.eye(3, dtype=np.float32) + normal(_HAND_TURN, n_hands, 3, 3)
    offsets = np.zeros((n_hands, 1, 3), np.float32)
    offsets[..., :2] = shift + normal(0.3 * _SHIFT, n_hands, 1, 2)
    wrists = poses.hands[:, :, :1]
    hand_points = poses.hands @ (turns @ camera) + (wrists @ (camera - turns @ camera) + offsets)
    body = poses.body @ camera[:2, :2] + shift + normal(0.2 * _SHIFT, poses.body.shape[1], 2)
    return Poses(hand_points, body, poses.face @ camera[:2, :2])
