"""`unwritten features`."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import unwritten
from helpers.projects import command
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.video_writing import write_video
from unwritten_models.sign.features.precomputed import read_precomputed
from unwritten_models.sign.i3d.weights import save_i3d, untrained_i3d

SMALL = ["--weights", "untrained", "--frame-size", "32", "--widths", "8,12"]
FILE = "out/span=8_stride=2/a.npy"


def pictures(seed, n_frames=5):
    noise = np.random.default_rng(seed).integers(256, size=(n_frames, 48, 64, 3), dtype=np.uint8)
    return [Image.fromarray(pixels) for pixels in noise]


def features(*arguments):
    """What the command says that it did, for each video."""
    output = command("features", "--out", "out", *SMALL, *arguments).stdout
    return [line.partition("\t")[2] for line in output.splitlines()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos").mkdir()
    write_video(tmp_path / "videos/a.mp4", pictures(0))
    return tmp_path


def test_each_format_holds_the_librarys_features_as_its_readers_expect_them(folder):
    (frames := folder / "videos/größe 1.2").mkdir()
    for k, picture in enumerate(pictures(1)):
        picture.save(frames / f"{k}.png")
    before = sorted(folder.glob("videos/**/*"))
    for file_format in ("npy", "pt", "parquet"):
        features(frames, "--format", file_format, "--crop", "4,2,40,30")
    assert sorted(folder.glob("videos/**/*")) == before

    wanted = unwritten.extract_features(
        frames, "untrained", widths=[8, 12], frame_size=32, crop=(4, 2, 40, 30)
    )
    rows = pd.read_parquet("out/größe 1.2.parquet")
    for width, matrix in wanted.items():
        name = f"out/span={width}_stride=2/größe 1.2"
        assert matrix.shape == (3, 1024)
        assert np.array_equal(np.load(f"{name}.npy"), matrix)
        # As the TSPNet authors' loader reads it.
        assert np.array_equal(torch.cat(torch.load(f"{name}.pt"), dim=0), matrix)
        assert np.array_equal(np.stack(rows.feature[rows.width == width]), matrix)
    for suffix in ("npy", "pt"):
        paths = [folder / f"out/span={w}_stride=2/größe 1.2.{suffix}" for w in wanted]
        ours = read_precomputed(paths, (8, 12), 2)
        assert np.array_equal(ours, np.stack([*wanted.values()], axis=1))


def test_a_file_is_skipped_only_if_it_was_made_the_same_way(folder):
    save_i3d(untrained_i3d(), "i3d.safetensors")
    choices = ["videos/a.mp4", "--weights", "i3d.safetensors", "--channel-order", "rgb"]
    assert features(*choices) == ["extracted"]
    assert features(*choices) == ["up to date"]
    for change in (
        lambda: choices.extend(["--channel-order", "bgr"]),
        lambda: choices.extend(["--window-rule", "full-width"]),
        lambda: choices.extend(["--crop", "0,0,32,32"]),
        lambda: save_i3d(untrained_i3d(seed=1), "i3d.safetensors"),
        lambda: write_video(folder / "videos/a.mp4", pictures(2)),
    ):
        earlier = np.load(FILE)
        change()
        assert features(*choices) == ["replaced"]
        assert not np.allclose(np.load(FILE), earlier)
    (folder / FILE).unlink()
    assert features(*choices) == ["extracted"]


def test_a_users_file_and_another_videos_features_are_replaced_only_when_asked(folder, caplog):
    features("videos/a.mp4")
    write_video(folder / "a.mp4", pictures(1))
    with pytest.raises(InputError, match="1 of 1 videos"):
        features("a.mp4")
    assert "holds the features of" in caplog.text

    np.save(FILE, np.zeros(3))
    with pytest.raises(InputError, match="1 of 1 videos"):
        features("videos/a.mp4")
    assert np.load(FILE).shape == (3,)
    assert features("videos/a.mp4", "--overwrite") == ["replaced"]


def test_bad_videos_are_named_and_leave_no_file_while_the_others_go_on(folder, caplog):
    (folder / "text.mp4").write_text("no video")
    with pytest.raises(InputError, match="3 of 4 videos"):
        features("text.mp4", "absent.mp4", "videos", "videos/a.mp4")
    for words in ("text.mp4: not readable", "absent.mp4: no such", "videos: holds no frames"):
        assert words in caplog.text
    assert [path.name for path in folder.glob("out/*/*")] == ["a.npy", "a.npy"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["A.mov"], 'both be written as "A"'),
        (["--widths", "8,x"], "--widths takes whole numbers"),
        (["--crop", "1,2,3"], "--crop takes 4"),
        (["--stride", "0"], "stride"),
        (["--out", "A.mov"], "is a file"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(folder, arguments, message):
    shutil.copy("videos/a.mp4", "A.mov")
    with pytest.raises(InputError, match=message):
        features("videos/a.mp4", *arguments)
    assert not (folder / "out").exists()


def test_it_needs_no_dagster():
    program = (
        "import sys; sys.modules['dagster'] = None\n"
        "from unwritten_pipelines.cli import main; main()"
    )
    arguments = ["features", "videos/a.mp4", "--out", "out", *SMALL]
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    assert np.load(FILE).shape == (3, 1024)
