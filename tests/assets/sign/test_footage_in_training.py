"""A copy of held-out footage is left out of training, and nothing else is."""

import av
import numpy as np
import pytest
import torch

from helpers.filming import film, sign_corpus, split_table, take, write_rows
from helpers.projects import TINY_MODEL, build, failing, made, run, scores, table, write_project
from unwritten_corpus.simulated.shapes import write_shapes


def row(name, split, video=None, **more):
    return {"id": name, "video": video or f"{name}.mp4", "translation": name, "split": split} | more


def left_out(folder, rows):
    write_rows(folder / "corpus/clips.csv", rows)
    splits = split_table(write_project(folder, sign_corpus()))
    assert splits.split.to_dict() == {row["id"]: row["split"] for row in rows}
    return splits.left_out[splits.left_out != ""].to_dict()


def remux(source, target):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.dts is not None:
                packet.stream = stream
                new.mux(packet)


@pytest.mark.parametrize(
    ("held_out", "learned_from"), [("test", "train"), ("test", "dev"), ("dev", "train")]
)
def test_every_kind_of_copy_is_left_out_and_named(tmp_path, held_out, learned_from):
    corpus, original = tmp_path / "corpus", take(0, 60)
    film(corpus / "original.mp4", original)
    film(corpus / "reencoded.mp4", original, crf=32)
    film(corpus / "trimmed.mp4", original[13:41])
    film(corpus / "rescaled.mp4", original, size=112)
    film(corpus / "slower_rate.mp4", original, fps=15)
    film(corpus / "faster_rate.mp4", original[5:], fps=30, size=48)
    film(corpus / "longer.mp4", take(1) + original + take(2))
    copies = [row(path.stem, learned_from) for path in corpus.glob("*") if path.stem != "original"]
    remux(corpus / "original.mp4", corpus / "remuxed.mkv")
    copies.append(row("remuxed", learned_from, "remuxed.mkv", start=0.2, end=1.8))
    copies.append(row("overlapping", learned_from, "longer.mp4", start=2.8, end=5.2))
    # The longer clip's other parts are not held out, so they may be trained on.
    others = [row(f"other{seed}", "train") for seed in range(1, 9)]
    for seed in range(1, 9):
        film(corpus / f"other{seed}.mp4", take(seed))
    found = left_out(tmp_path, [row("original", held_out), *copies, *others])
    reason = f"shows the same footage as original, which is in {held_out}"
    assert found == {copy["id"]: reason for copy in copies}
    assert set(failing(tmp_path, "c/splits")[f"{held_out}_footage_unseen"]) == set(found)


@pytest.mark.parametrize("source", ["session.mp4", "copy.mp4"])
def test_neighbours_may_share_an_edge_or_a_still_pose_but_not_signing(tmp_path, source):
    session = [image for seed in range(4) for image in take(seed, 30, still_frames=10)]
    film(tmp_path / "corpus/session.mp4", session)
    film(tmp_path / "corpus/copy.mp4", session, crf=28)
    rows = [
        row("before", "train", source, start=0, end=2.2),
        row("held", "test", "session.mp4", start=2, end=4),
        row("after", "train", source, start=4, end=6),
        row("across", "train", source, start=2.8, end=5),
        row("last", "dev", source, start=6, end=8),
    ]
    assert set(left_out(tmp_path, rows)) == {"across"}


def test_the_demos_clips_are_distinct(tmp_path):
    write_shapes(tmp_path / "corpus", 48)
    assert not any(split_table(write_project(tmp_path, sign_corpus())).left_out)


def test_a_published_split_that_repeats_features_is_scored_whole(tmp_path):
    values = np.random.default_rng(0).normal(size=(8, 20, 6)).astype(np.float32)
    values[:, :3] = values[:, -3:] = 0
    features = {f"v{k}": values[k] for k in range(8)}
    features |= {"equal": values[6], "trimmed": values[7, 5:14].astype(np.float16)}
    (folder := tmp_path / "features/span=8_stride=2").mkdir(parents=True)
    for name, matrix in features.items():
        torch.save(torch.tensor(matrix), folder / f"{name}.pt")
    splits = {"v5": "dev", "v6": "test", "v7": "test"}
    write_rows(tmp_path / "corpus/clips.csv", [row(n, splits.get(n, "train")) for n in features])
    settings = sign_corpus(more='features = { path = "features", widths = [8] }')
    build(write_project(tmp_path, settings + TINY_MODEL.format(name="c", epochs=1)))
    assert failing(tmp_path, "c/splits") == {"test_footage_unseen": ["equal", "trimmed"]}
    found = scores(tmp_path, "c/translation_scores")
    place = "tspnet-joint", "precomputed", "test", "tspnet"
    assert [found[*place, count] for count in ("items", "left_out", "train_left_out")] == [2, 0, 2]


def tuning_corpus(folder, name, videos, weights="untrained"):
    rows = [row(video, "train") | {"translation": f"sign{k % 2}"} for k, video in enumerate(videos)]
    write_rows(folder / f"corpus/{name}.csv", rows)
    settings = f"""features = {{ weights = "{weights}", frame_size = 32 }}
        finetune = {{ epochs = 1, frames = 8, batch_clips = 2 }}"""
    return sign_corpus(f"corpus/{name}.csv", name, settings)


@pytest.mark.parametrize("others", [[], ["other1", "other2"]])
def test_weights_are_not_tuned_on_the_test_footage_of_a_corpus_that_uses_them(tmp_path, others):
    for seed, name in enumerate(["held", "trained", "other1", "other2", "other3", "other4"]):
        film(tmp_path / f"corpus/{name}.mp4", take(seed, 30))
    film(tmp_path / "corpus/copy.mp4", take(0, 30)[5:], crf=30)
    write_rows(tmp_path / "corpus/clips.csv", [row("held", "test"), row("trained", "train")])
    features = 'features = { weights = "second/finetuned_i3d", frame_size = 32, widths = [8] }'
    write_project(
        tmp_path,
        sign_corpus(more=features)
        + tuning_corpus(tmp_path, "first", ["copy", "trained", *others])
        + tuning_corpus(tmp_path, "second", ["other3", "other4"], "first/finetuned_i3d"),
    )
    assert "segment_features" in run(tmp_path, "c/segment_features")
    problems = made(tmp_path, "first/splits").problems
    assert [(p["item_id"], p["reason"]) for p in problems if "footage" in p["check"]] == [
        ("copy", "shows the same footage as held, which is in test of c")
    ]
    assert "copy" not in set(table(tmp_path, "first/training_sentences").clip_id)
    assert ("weights_tuned" in failing(tmp_path, "first/finetuned_i3d")) == (not others)
