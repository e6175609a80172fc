"""The feature cache's workers: in this process, on a local Ray, and on two nodes."""

import logging
import shutil
import threading
import time
from contextlib import suppress

import psutil
import pytest

from helpers.projects import build, sign_project
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.footage import Footage
from unwritten_corpus.storage.parquet import read_records
from unwritten_models.cluster import private_ray
from unwritten_models.sign.features import extract
from unwritten_models.sign.features.cache import FeatureCache
from unwritten_models.sign.features.preprocessing import Framing, Preprocessing
from unwritten_models.sign.features.store import read_blocks

SETTINGS = Preprocessing(Framing(), 32, (4, 8), 4)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = sign_project(tmp_path_factory.mktemp("corpus"), n_clips=24)
    build(folder, "shapes/video_frames", "shapes/i3d_weights")
    return folder


def features(project, cache_folder, ray=None, n_clips=None):
    output, cache = project / "output/shapes", FeatureCache(cache_folder)
    footage = read_records(output / "video_frames/table.parquet", Footage)[:n_clips]
    stored, _ = extract.extract_missing(
        project / "shapes", footage, output / "i3d_weights", "", SETTINGS, cache, ray
    )
    return [next(read_blocks(cache.path(clip.key, clip.clip_id), 2)) for clip in stored]


@pytest.fixture(scope="module")
def local(project, tmp_path_factory):
    return features(project, tmp_path_factory.mktemp("cache"))


def assert_same(ours, theirs):
    """Another number of threads may add in another order."""
    assert len(ours) == len(theirs)
    assert all(abs(a - b).max() <= 1e-5 * abs(b).max() for a, b in zip(ours, theirs, strict=True))


def test_a_local_ray_gives_the_same_features_and_listens_on_this_machine_only(
    project, local, tmp_path, monkeypatch
):
    listening, commands = set(), set()

    def look(progress, amount):
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                commands.update(process.cmdline())
                listening.update(
                    c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"
                )

    monkeypatch.setattr(extract.Progress, "advance", look)
    assert_same(features(project, tmp_path, "local", 4), local[:4])
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not any(word.endswith("dashboard.py") for word in commands)


def test_two_nodes_give_the_same_features_though_a_worker_is_killed(project, local, tmp_path):
    done_at_kill = []

    def kill_a_worker():
        while not (done := list(tmp_path.rglob("[!.]*.parquet"))):
            time.sleep(0.01)
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "RayWorker" in " ".join(process.cmdline()) and not done_at_kill:
                    process.kill()
                    done_at_kill.append(len(done))

    with private_ray():
        from ray.cluster_utils import Cluster

        cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "num_gpus": 0})
        try:
            cluster.add_node(num_cpus=1, num_gpus=0)
            assert cluster.address.startswith("127.0.0.1:")
            threading.Thread(target=kill_a_worker, daemon=True).start()
            found = features(project, tmp_path, cluster.address)
        finally:
            cluster.shutdown()
    assert 0 < done_at_kill[0] < len(local)
    assert_same(found, local)


def test_a_long_run_says_what_it_needs_and_too_little_disk_stops_it_first(
    project, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(extract, "_LONG_RUN_POSITIONS", 1)
    with caplog.at_level(logging.INFO, "unwritten"):
        (clip,) = features(project, tmp_path / "a", n_clips=1)
    assert f"Extracting {2 * len(clip)} windows of 1 clips: about " in caplog.text
    usage = shutil.disk_usage(tmp_path)._replace(free=clip.nbytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(InputError, match="the features need"):
        features(project, tmp_path / "b", n_clips=1)
    assert not list((tmp_path / "b").rglob("*.parquet"))


def test_footage_that_changed_since_it_was_checked_is_not_cached(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    shutil.copy(copy / "shapes/clip005.mp4", copy / "shapes/clip001.mp4")
    with pytest.raises(InputError, match=r"clip001\.mp4: has changed"):
        features(copy, tmp_path / "cache", n_clips=2)
    assert [path.name for path in (tmp_path / "cache").rglob("*.parquet")] == ["clip000.parquet"]
