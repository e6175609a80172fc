"""Simulated keypoints, and the files that people keep them in."""

import numpy as np
from pose_format import Pose
from pose_format.numpy import NumPyPoseBody
from pose_format.pose_header import PoseHeader, PoseHeaderComponent, PoseHeaderDimensions


def moving_points(seed=0, n_frames=20, n_points=6, dims=2):
    """In whole pixels, which half precision holds exactly. Depth has both signs."""
    random = np.random.default_rng(seed)
    places = random.integers(-20, 20, (n_points, dims)) + np.array([500, 200, 0])[:dims]
    steps = random.integers(-3, 4, (n_frames, n_points, dims))
    return (places + steps.cumsum(axis=0)).astype(np.float32)


def write_pose(path, parts, fps=25.0):
    """`parts` has `(frames, people, points, dims)` by component. NaN gets no confidence."""
    components = [
        PoseHeaderComponent(
            name,
            [f"p{k}" for k in range(values.shape[2])],
            [],
            [],
            "XYZ"[: values.shape[3]] + "C",
        )
        for name, values in parts.items()
    ]
    values = np.concatenate([*parts.values()], axis=2)
    confidence = np.isfinite(values[..., 0]) * np.float32(0.9)
    body = NumPyPoseBody(fps, np.nan_to_num(values, nan=77), confidence)
    with path.open("wb") as file:
        Pose(PoseHeader(0.2, PoseHeaderDimensions(640, 480, 0), components), body).write(file)
    return path
