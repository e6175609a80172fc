import shutil

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from PIL import Image

from helpers.projects import (
    SIGN,
    TINY_MODEL,
    attempt,
    build,
    command,
    edit,
    failing,
    made,
    run,
    scores,
    sign_project,
    table,
    write_project,
)
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.video import sample_frames
from unwritten_corpus.media.video_writing import write_video


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = sign_project(tmp_path_factory.mktemp("sign"))
    run(folder)
    return folder


@pytest.fixture
def project(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def add_row(project, row):
    with (project / "shapes/clips.csv").open("a") as file:
        file.write(row + "\n")


def test_features_open_in_pandas_with_a_window_at_every_stride(finished):
    rows = table(finished, "shapes/segment_features")
    assert [*rows.columns] == ["clip_id", "width", "start_frame", "start_s", "end_s", "feature"]
    schema = pq.read_schema(finished / "output/shapes/segment_features/clip000.parquet")
    assert (
        str(schema.field("feature").type.value_type) == "float"
        and schema.field("feature").type.list_size == 1024
    )
    for clip in table(finished, "shapes/video_frames").itertuples():
        own = rows.query("clip_id == @clip.clip_id and width == 8")
        assert own.start_frame.tolist() == [*range(0, clip.n_frames, 8)]
        assert (own.end_s - own.start_s).tolist() == pytest.approx([8 / 25] * len(own))


def test_a_second_run_computes_nothing_and_touches_no_result(finished):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in (finished / "output/shapes").rglob("*")}

    before = stamps()
    assert "Computed 0 of" in command("run", finished).output
    assert stamps() == before


def test_adding_a_clip_shorter_than_a_window_extracts_that_one(project):
    write_video(project / "shapes/new.mp4", [Image.new("RGB", (32, 32), "red")])
    add_row(project, "../new one,new.mp4,,,")
    run(project)
    assert made(project, "shapes/segment_features").facts["clips extracted"] == 1
    assert made(project, "shapes/translation_model").facts["trained"] is False
    assert table(project, "shapes/segment_features").query(
        "clip_id == '../new one'"
    ).width.tolist() == [4, 8]
    assert (
        table(project, "shapes/translations").set_index("clip_id").split["../new one"]
        == "untranslated"
    )


def test_broken_and_missing_media_are_set_aside_and_counted(project):
    (project / "shapes/broken.mp4").write_bytes(b"not a video")
    add_row(project, "broken,broken.mp4,the fox,,test\nmissing,missing.mp4,the owl,,test")
    add_row(project, "unused,missing.mp4,the hen,,train")
    result = command("run", project)
    assert "fails media_readable for broken, missing" in result.output
    assert failing(project, "shapes/video_frames") == {
        "media_readable": ["broken", "missing", "unused"]
    }
    found = scores(project, "shapes/translation_scores")
    counts = "items", "left_out", "train_left_out"
    assert [found["tspnet-joint", "video", "test", "tspnet", m] for m in counts] == [1, 2, 1]


def test_the_training_copy_of_a_test_folder_of_frames_is_left_out_and_counted(project):
    (project / "shapes/frames").mkdir()
    for k, frame in enumerate(sample_frames(project / "shapes/clip000.mp4")):
        frame.image.save(project / f"shapes/frames/{k}.png")
    add_row(project, "again,frames,the fox,,test")
    said = command("run", project).output
    assert "clip000: shows the same footage as again, which is in test" in said
    assert "clip000" not in set(table(project, "shapes/training_sentences").clip_id)
    found = scores(project, "shapes/translation_scores")
    counts = "items", "left_out", "train_left_out"
    assert [found["tspnet-joint", "video", "test", "tspnet", m] for m in counts] == [2, 0, 1]


def test_a_corpus_with_no_usable_clip_blocks(project):
    for video in (project / "shapes").glob("*.mp4"):
        video.write_bytes(b"")
    assert "has_usable_items" in attempt(project).errors[0]
    assert len(table(project, "shapes/segment_features"))


def test_only_training_text_reaches_the_vocabulary_and_test_text_only_the_scores(project):
    rows = pd.read_csv(project / "shapes/clips.csv")
    rows.loc[rows.split == "test", "translation"] = "zzz"
    rows.to_csv(project / "shapes/clips.csv", index=False)
    assert not build(project) & {"vocabulary", "translation_model", "translations"}
    rows.loc[rows.split == "dev", "translation"] = "qqq"
    rows.to_csv(project / "shapes/clips.csv", index=False)
    assert "translation_model" in build(project)
    assert not set("".join(table(project, "shapes/vocabulary").piece)) & set("qz")


def test_the_official_phoenix_layout_gives_the_features_of_its_videos(finished, tmp_path):
    frames = tmp_path / "phoenix/features/fullFrame-210x260px/train/clip000"
    frames.mkdir(parents=True)
    for k, frame in enumerate(sample_frames(finished / "shapes/clip000.mp4"), start=1):
        frame.image.save(frames / f"images{k:04}.png")
    (tmp_path / "phoenix/annotations/manual").mkdir(parents=True)
    (tmp_path / "phoenix/annotations/manual/PHOENIX-2014-T.train.corpus.csv").write_text(
        "name|video|start|end|speaker|orth|translation\n"
        "clip000|clip000/1/*.png|-1|-1|S1|REGEN|es regnet\n"
    )
    text = SIGN.replace('"table"', '"phoenix"').replace("shapes/clips.csv", "phoenix")
    build(write_project(tmp_path, text), "shapes/segment_features")
    ours, theirs = (
        table(f, "shapes/segment_features").query("clip_id == 'clip000'")
        for f in (tmp_path, finished)
    )
    assert np.array_equal(np.stack(ours.feature), np.stack(theirs.feature))


def test_experiments_share_features_and_one_table(project):
    experiments = """
        [corpora.shapes.experiments]
        wide.model = { encoder = "single", widths = [8] }
        slow.training.learning_rate = 1e-5
    """
    build(project)
    computed = build(write_project(project, SIGN + experiments))
    own = {
        f"{asset}_{name}"
        for asset in ("translation_model", "translations", "translation_scores")
        for name in ("wide", "slow")
    }
    assert own <= computed <= own | {"translation_scores", "report"}
    settings = made(project, "shapes/translation_model_wide").settings
    assert (settings["model"]["encoder_dim"], settings["training"]["epochs"]) == (32, 2)
    defaults = scores(project, "shapes/translation_scores", "default")
    assert {key[0]: value for key, value in defaults.items()} == {
        "tspnet-joint": True,
        "wide": False,
        "slow": False,
        "nearest": False,
        "constant": False,
    }
    assert len(list((project / "output/shapes/_tensorboard").glob("*/events.*"))) == 3


def test_translate_uses_the_preprocessing_stored_with_the_model(project, tmp_path):
    said = table(project, "shapes/translations").set_index("clip_id").translation["clip007"]
    edit(project / "unwritten.toml", "frame_size = 32", "frame_size = 64")
    shutil.rmtree(project / "output/shapes/i3d_weights")
    (project / "shapes/clips.csv").unlink()
    video = project / "shapes/clip007.mp4"
    result = command("translate", video, "--project", project, "--plots", tmp_path / "plots")
    assert result.output == f"{video}\t{said}\n"
    assert Image.open(tmp_path / "plots/clip007.mp4.png").width > 500
    with pytest.raises(InputError, match="1 of 2 videos"):
        command("translate", tmp_path / "missing.mp4", video, "--project", project)


def test_short_translations_choose_their_checkpoint_by_chrf(project):
    rows = pd.read_csv(project / "shapes/clips.csv")
    rows.assign(translation=rows.translation.str.replace(" ", "")).to_csv(
        project / "shapes/clips.csv"
    )
    build(project, "shapes/translation_model")
    assert "dev chrf (greedy)" in made(project, "shapes/translation_model").facts


def test_real_clips_are_learned_from_their_pixels(shared, tmp_path):
    """With the real Kinetics weights, at a small frame size to be quick."""
    clips = shutil.copytree(
        shared / "data/phoenix/clips", tmp_path / "clips", copy_function=shutil.copyfile
    )
    weights = shared / "data/i3d/i3d_kinetics400_rgb.pt"
    settings = f"""
        [corpora.weather]
        format = "table"
        path = "clips/clips.csv"
        features = {{ weights = "{weights}", frame_size = 64, stride = 4 }}
    """
    run(
        write_project(
            tmp_path,
            settings + TINY_MODEL.format(name="weather", epochs=150) + 'checkpoint = "last"',
        )
    )
    rows = pd.read_csv(clips / "clips.csv").query("split == 'train'")
    said = table(tmp_path, "weather/translations").set_index("clip_id").translation
    assert said[rows.id].tolist() == rows.translation.tolist()
    assert (
        scores(tmp_path, "weather/translation_scores")[
            "tspnet-joint", "video", "dev", "sacrebleu", "items"
        ]
        == 2
    )
    cases = shared / "cases/sign"
    videos = cases / "no-signer/still.mp4", cases / "several-sentences/three.mp4"
    nobody, *lines = command("translate", *videos, "--project", tmp_path).stdout.splitlines()
    assert nobody == f"{videos[0]}\t"
    assert [line.split("\t")[1] for line in lines] == rows.translation.iloc[[1, 2, 4]].tolist()
    # Each file now holds its neighbour's video, and the sentence goes with the video.
    (tmp_path / "swapped").mkdir()
    for name, video in zip(rows.video, np.roll(rows.video, 1), strict=True):
        shutil.copyfile(clips / video, tmp_path / "swapped" / name)
    lines = command(
        "translate", *(tmp_path / "swapped" / name for name in rows.video), "--project", tmp_path
    ).output
    assert [line.split("\t")[1] for line in lines.splitlines()] == np.roll(
        rows.translation, 1
    ).tolist()
