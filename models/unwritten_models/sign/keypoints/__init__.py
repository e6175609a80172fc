"""Keypoints of any skeleton as a translator's input. Only numpy is imported here."""

from unwritten_models.sign.keypoints.features import frame_features
from unwritten_models.sign.keypoints.skeleton import Points, Skeleton

__all__ = ["Points", "Skeleton", "frame_features"]
