"""Keypoints as people save them."""

import pickle
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pose_format import Pose

from helpers.keypoints import moving_points, write_pose
from helpers.traps import Trap
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.keypoints import PointLayout, common_layout, read_keypoints


def saved(folder, array, name="clip"):
    np.save(path := folder / f"{name}.npy", array)
    return path


def with_gaps(dims, n_points=42):
    points = moving_points(n_points=n_points, dims=dims)
    points[3:7, :2] = points[10] = np.nan
    return points


def with_confidence(points):
    """Unseen points keep a stale place, as trackers leave them."""
    confidence = np.isfinite(points[..., :1]) * 0.8
    return np.concatenate([np.nan_to_num(points, nan=123), confidence], axis=-1)


def beside_bystander(points):
    return np.stack([np.broadcast_to(points[0] + 100, points.shape), points], axis=1)


SAVES = {
    "half": lambda p: p.astype(np.float16),
    "big-endian double, by columns": lambda p: np.asfortranarray(p.astype(">f8")),
    "zeros for gaps": lambda p: np.nan_to_num(p).astype(np.int16),
    "-1 for gaps": lambda p: np.nan_to_num(p, nan=-1),
    "confidence": with_confidence,
    "flat": lambda p: p.reshape(len(p), -1),
    "flat with confidence": lambda p: with_confidence(p).reshape(len(p), -1),
    "one person": lambda p: p[:, None],
    "a batch of one": lambda p: p[None],
    "two people": beside_bystander,
    "people first": lambda p: with_confidence(beside_bystander(p)).swapaxes(0, 1),
    "two hands": lambda p: p.reshape(len(p), 2, 21, -1),
}


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("save", SAVES)
def test_every_way_of_saving_gives_the_same_points(tmp_path, save, dims):
    points = with_gaps(dims)
    found = read_keypoints(saved(tmp_path, SAVES[save](points)))
    assert found.dtype == np.float32
    assert_array_equal(found, points)


def test_holistic_rows_lose_only_their_visibilities(tmp_path):
    points = moving_points(n_points=75, dims=3) / 1000
    body = with_confidence(points[:, :33]).reshape(20, -1)
    flat = np.hstack([body, points[:, 33:].reshape(20, -1)])
    assert_array_equal(read_keypoints(saved(tmp_path, flat)), points)


def test_a_corpus_settles_what_one_clip_cannot_show(tmp_path):
    clips = [moving_points(seed, dims=3) / 1000 for seed in range(3)]
    clips[0][..., 2] = np.abs(clips[0][..., 2])
    paths = [saved(tmp_path, clip, f"depth{k}") for k, clip in enumerate(clips)]
    assert read_keypoints(paths[0]).shape[-1] == 2
    assert_array_equal(read_keypoints(paths[0], layout=common_layout(paths)), clips[0])

    # Point 5 is never rated, like MediaPipe's hands. Point 0 is only lost in the first clip.
    rated = [with_confidence(clip) for clip in clips]
    for clip in rated:
        clip[:, 5, 3] = 0
    rated[0][:, 0, 3] = 0
    paths = [saved(tmp_path, clip, f"rated{k}") for k, clip in enumerate(rated)]
    is_seen = np.isfinite(read_keypoints(paths[0], layout=common_layout(paths))).all(axis=(0, 2))
    assert is_seen.tolist() == [False, True, True, True, True, True]


@pytest.mark.parametrize("gap", [0, np.nan])
@pytest.mark.parametrize(("n_parts", "origin"), [(2, 0), (1, 0), (1, 5), (1, -1)])
def test_the_joint_that_points_are_relative_to_is_seen_with_them(tmp_path, n_parts, origin, gap):
    fractions = np.float32(np.arange(42) / 64)[:, None]
    parts = (moving_points(n_points=42) + fractions).reshape(20, n_parts, -1, 2)
    parts = parts - parts[:, :, [origin]]
    parts[3:7, -1] = np.nan
    points = parts.reshape(20, 42, 2)
    assert_array_equal(read_keypoints(saved(tmp_path, np.nan_to_num(points, nan=gap))), points)


@pytest.mark.parametrize(("shift", "lost"), [(0, [7]), (300, [7, 8, 9])])
def test_points_that_were_never_tracked_are_no_origin(tmp_path, shift, lost):
    points = moving_points(n_points=42) - shift
    points[:, lost] = np.nan
    assert_array_equal(read_keypoints(saved(tmp_path, np.nan_to_num(points))), points)


@pytest.mark.parametrize("n_points", [21, 42])
def test_rows_of_every_x_and_then_every_y_are_refused(tmp_path, n_points):
    limbs = np.random.default_rng(0).normal(0, 0.02, (20, n_points, 3)).cumsum(axis=1)
    points = np.float32(limbs + np.array([0.5, 0.5, 0]))
    assert_array_equal(read_keypoints(saved(tmp_path, points.reshape(20, -1))), points)
    with pytest.raises(InputError, match="every x and then every y"):
        read_keypoints(saved(tmp_path, points.swapaxes(1, 2).reshape(20, -1)))


def test_a_stretch_shows_the_frames_of_its_times(tmp_path):
    numbered = np.broadcast_to(np.arange(1.0, 9001)[:, None, None], (9000, 3, 2))
    path = saved(tmp_path, numbered)
    assert read_keypoints(path, 2, 2.2)[:, 0, 0].tolist() == [51, 52, 53, 54, 55]
    assert read_keypoints(path, 2, 2.2, fps=50)[:, 0, 0].tolist() == [101, 103, 105, 107, 109]
    assert_array_equal(read_keypoints(path, fps=12.5), numbered.repeat(2, axis=0))
    with pytest.raises(InputError, match=r"runs past the file's 360\.00 s"):
        read_keypoints(path, 350, 370)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones(5), "has the shape"),
        (np.ones((30, 21, 7)), "has the shape"),
        (np.ones((3, 30, 21, 2)), "with the frames first"),
        (np.ones((0, 21, 3)), "empty|damaged"),
        (np.random.default_rng(0).random((30, 6)), "one sure way"),
        (np.full((3, 3, 2), "a"), "not real numbers"),
    ],
)
def test_other_arrays_are_refused_by_name(tmp_path, array, cause):
    with pytest.raises(InputError, match=rf"clip\.npy: .*({cause})"):
        read_keypoints(saved(tmp_path, array))


def test_no_file_runs_code_and_damage_is_named(tmp_path):
    trap = Trap(tmp_path / "sprung")
    whole = saved(tmp_path, with_gaps(2), "whole").read_bytes()
    pose = write_pose(tmp_path / "whole.pose", {"BODY": with_gaps(2)[:, None]}).read_bytes()
    contents = {"pickle.npy": pickle.dumps(trap), "pickle.pose": pickle.dumps(trap)}
    contents |= {
        "short.npy": whole[:-9],
        "short.pose": pose[:-9],
        "none.npy": b"",
        "none.pose": b"",
    }
    contents["objects.npy"] = saved(tmp_path, np.array([trap])).read_bytes()
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: (damaged|is cut short)"):
            read_keypoints(tmp_path / name)
    assert not trap.path.exists()


def test_a_pose_file_gives_its_rate_confidence_and_names(tmp_path):
    hand, body = with_gaps(3, n_points=4), moving_points(1, n_points=2, dims=3)
    parts = {"HAND": hand, "POSE_WORLD_LANDMARKS": body / 500, "BODY": body}
    parts = {name: points[:, None] for name, points in parts.items()}
    path = write_pose(tmp_path / "a.pose", parts, fps=50)
    layout = common_layout([path])
    assert layout.names == ("HAND/p0", "HAND/p1", "HAND/p2", "HAND/p3", "BODY/p0", "BODY/p1")
    wanted = np.concatenate([hand, body], axis=1)
    assert_array_equal(read_keypoints(path, 0.08, 0.32, fps=10), wanted[4:16:2])

    reordered = write_pose(tmp_path / "b.pose", dict(reversed(parts.items())))
    assert_array_equal(read_keypoints(reordered, layout=layout), wanted)
    other = write_pose(tmp_path / "c.pose", {"HAND": parts["HAND"], "FACE": parts["BODY"]})
    with pytest.raises(InputError, match=r"c\.pose: lacks 2 of the corpus's 6 points"):
        read_keypoints(other, layout=layout)
    with pytest.raises(InputError, match="has 6 points of 3 values, where the corpus has 7"):
        read_keypoints(other, layout=PointLayout(7, 3))


def test_the_earlier_pose_version_is_read(tmp_path):
    points = with_gaps(2)
    content = write_pose(tmp_path / "a.pose", {"BODY": points[:, None]}).read_bytes()
    counts = struct.pack("<fI", 25, 20), struct.pack("<HH", 25, 20)
    (tmp_path / "a.pose").write_bytes(struct.pack("<f", 0.1) + content[4:].replace(*counts, 1))
    assert_array_equal(read_keypoints(tmp_path / "a.pose", 0.2, 0.6), points[5:15])


def test_real_poses_are_as_their_library_reads_them(shared):
    paths = sorted((shared / "data/poses").glob("*.pose"))
    layout = common_layout(paths)
    assert (len(paths), layout.n_points, layout.dims) == (4, 178, 3)
    for path in paths:
        wanted = Pose.read(path.read_bytes()).body.data[:, 0].filled(np.nan)
        assert_array_equal(read_keypoints(path, layout=layout), wanted)
