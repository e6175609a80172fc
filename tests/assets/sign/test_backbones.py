import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers.hub_models import own_vectors, save_hub_model
from helpers.projects import (
    SIGN,
    build,
    command,
    edit,
    failing,
    made,
    scores,
    sign_project,
    table,
    write_project,
)
from helpers.traps import Trap
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.video import read_frames, sample_frames
from unwritten_corpus.media.video_writing import write_video
from unwritten_models.sign.features import i3d_weights
from unwritten_models.sign.features.frame_backbones import AlexNet, pool_windows
from unwritten_models.sign.i3d.weights import untrained_i3d
from unwritten_pipelines.saved_models import SignModel

UNTRAINED = 'weights = "untrained"\nframe_size = 32'


def first_feature(folder, asset="segment_features"):
    return table(folder, f"shapes/{asset}").feature[0]


def test_weights_of_unknown_order_are_refused_and_bgr_ones_get_bgr(tmp_path):
    network = untrained_i3d(seed=3)
    torch.save(network.state_dict(), tmp_path / "mine.pt")
    edit(sign_project(tmp_path, n_clips=1) / "unwritten.toml", '"untrained"', '"mine.pt"')
    with pytest.raises(InputError, match=r"mine\.pt: .* Set features\.channel_order"):
        build(tmp_path, "shapes/segment_features")
    edit(tmp_path / "unwritten.toml", '"mine.pt"', '"mine.pt"\nchannel_order = "BGR"')
    build(tmp_path, "shapes/segment_features")
    rgb = np.stack([*read_frames(tmp_path / "shapes/clip000.mp4", size=32)])[[0, 1, 2] + [3] * 6]
    with torch.no_grad():
        wanted = network.features(
            torch.from_numpy(rgb).flip(3).permute(3, 0, 1, 2)[None] / 127.5 - 1
        )
    np.testing.assert_allclose(first_feature(tmp_path), wanted[0], rtol=1e-3, atol=1e-3)
    edit(tmp_path / "unwritten.toml", '"mine.pt"', '"mine.pt"\nkind = "sign-tuned"')
    assert not build(tmp_path, "shapes/segment_features")


def test_weights_that_cannot_be_had_stop_the_run_and_nothing_stands_in(
    tmp_path, monkeypatch, served
):
    edit(sign_project(tmp_path, n_clips=1) / "unwritten.toml", 'weights = "untrained"', "")
    monkeypatch.setattr(i3d_weights, "KINETICS_URL", f"{served.url}/i3d.pt")
    with pytest.raises(
        InputError, match=r"Could not download .* set features\.weights to the file"
    ):
        build(tmp_path)
    torch.save(untrained_i3d().state_dict(), served.folder / "i3d.pt")
    with pytest.raises(InputError, match="did not give the expected file"):
        build(tmp_path)
    assert not (tmp_path / "output/shapes/segment_features").exists()


@given(
    st.integers(1, 40),
    st.lists(st.integers(1, 9), min_size=1, max_size=3),
    st.integers(1, 12),
    st.integers(1, 9),
)
def test_pooled_windows_are_means_with_the_last_frame_repeated(n_frames, widths, stride, block):
    frames = np.random.default_rng(0).random((n_frames, 2), np.float32)
    blocks = (frames[k : k + block] for k in range(0, n_frames, block))
    padded = np.pad(frames, ((0, 9), (0, 0)), "edge")
    wanted = [[padded[k : k + w].mean(axis=0) for w in widths] for k in range(0, n_frames, stride)]
    np.testing.assert_allclose(
        np.concatenate([*pool_windows(blocks, widths, stride)]), wanted, rtol=1e-5
    )


def test_alexnet_has_the_shapes_of_the_published_weights():
    with torch.device("meta"):
        sizes = {name: tensor.numel() for name, tensor in AlexNet().state_dict().items()}
    layers = [
        "features.0",
        "features.3",
        "features.6",
        "features.8",
        "features.10",
        "classifier.1",
        "classifier.4",
    ]
    assert [*sizes] == [f"{layer}.{part}" for layer in layers for part in ("weight", "bias")]
    # torchvision gives 61,100,840 parameters, of which the 1,000-way output layer is not used.
    assert sum(sizes.values()) == 61_100_840 - 4097 * 1000


def test_alexnet_feeds_an_rnn_by_frame_and_tspnet_by_window(tmp_path):
    torch.save(AlexNet().state_dict(), tmp_path / "alexnet.pth")
    sign_project(
        tmp_path, '[corpora.shapes.experiments.luong]\nmodel.encoder = "rnn-luong"\n', n_clips=2
    )
    edit(tmp_path / "unwritten.toml", UNTRAINED, 'backbone = "alexnet.pth"\nframe_size = 64')
    build(tmp_path)
    frames = table(tmp_path, "shapes/frame_features").query("clip_id == 'clip000'")
    assert frames.start_frame.tolist() == [
        *range(table(tmp_path, "shapes/video_frames").n_frames[0])
    ]
    np.testing.assert_allclose(
        first_feature(tmp_path), np.stack(frames.feature[:4]).mean(axis=0), rtol=1e-5
    )
    said = table(tmp_path, "shapes/translations_luong").translation[0]
    video = tmp_path / "shapes/clip000.mp4"
    translated = command(
        "translate", video, "--project", tmp_path, "--model", "shapes/translation_model_luong"
    )
    assert translated.output == f"{video}\t{said}\n"


@pytest.mark.parametrize("source", ["a folder", "facebook/dinov2-small"])
def test_a_hub_model_gives_its_own_pooled_output(tmp_path, source):
    transformers = pytest.importorskip("transformers")
    if source == "a folder":
        config = transformers.Dinov2Config(
            hidden_size=16, num_hidden_layers=1, num_attention_heads=2
        )
        model = transformers.Dinov2Model(config).eval()
        model.save_pretrained(tmp_path / source)
        (tmp_path / source / "preprocessor_config.json").write_text("{}")
    else:
        try:
            model = transformers.AutoModel.from_pretrained(source)
        except OSError:
            pytest.skip("the model hub cannot be reached")
    edit(
        sign_project(tmp_path, n_clips=1) / "unwritten.toml",
        UNTRAINED,
        f'backbone = "{source}"\nframe_size = 56',
    )
    build(tmp_path, "shapes/segment_features")
    rgb = np.stack([*read_frames(tmp_path / "shapes/clip000.mp4", size=56)][:4]) / 255
    images = torch.from_numpy((rgb - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    with torch.no_grad():
        wanted = model(images.permute(0, 3, 1, 2)).pooler_output.mean(dim=0)
    np.testing.assert_allclose(first_feature(tmp_path), wanted, atol=1e-3)


def test_with_no_frame_size_a_hub_model_resizes_and_crops_for_itself_on_new_video_too(tmp_path):
    model, processor = save_hub_model(tmp_path / "clip", "clip")
    edit(sign_project(tmp_path, n_clips=3) / "unwritten.toml", UNTRAINED, 'backbone = "clip"')
    build(tmp_path, "shapes/translation_model")
    video = tmp_path / "shapes/clip000.mp4"
    wanted = own_vectors(model, processor, [frame.image for frame in sample_frames(video)][:4])
    np.testing.assert_allclose(first_feature(tmp_path), wanted.mean(axis=0), atol=1e-5)
    saved = SignModel(tmp_path / "output/shapes/translation_model")
    seen = saved.see(*saved.passages(video, whole=True))
    np.testing.assert_allclose(seen.features[0, 0], wanted.mean(axis=0), atol=1e-5)


def test_precomputed_features_replace_video_and_no_pickle_runs(tmp_path):
    sign_project(tmp_path)
    for video in (tmp_path / "shapes").glob("*.mp4"):
        video.unlink()
    values = torch.randn(8, 5, 6)
    for width, form in (
        (4, lambda x: [row[None].clone() for row in x]),
        (8, lambda x: x[:4].clone()),
    ):
        (folder := tmp_path / f"theirs/span={width}_stride=8").mkdir(parents=True)
        for k in range(8):
            torch.save(form(values[k]), folder / f"clip00{k}.pt")
    (folder / "clip001.pt").write_bytes(pickle.dumps(Trap(tmp_path / "sprung"), protocol=2))
    edit(tmp_path / "unwritten.toml", UNTRAINED, 'path = "theirs"\nkind = "simulated"')
    build(tmp_path)
    rows = table(tmp_path, "shapes/segment_features").query("clip_id == 'clip002'")
    assert np.array_equal(np.stack(rows.feature[rows.width == 4]), values[2])
    assert np.array_equal(np.stack(rows.feature[rows.width == 8]), values[2, [0, 1, 2, 3, 3]])
    assert failing(tmp_path, "shapes/segment_features") == {"media_readable": ["clip001"]}
    assert not (tmp_path / "sprung").exists()
    assert ("tspnet-joint", "simulated", "test", "tspnet", "bleu4") in scores(
        tmp_path, "shapes/translation_scores"
    )
    torch.save(values[0, :4].clone(), folder / "clip007.pt")
    torch.save(values[0].clone(), tmp_path / "theirs/span=4_stride=8/clip007.pt")
    build(tmp_path, "shapes/splits")
    assert failing(tmp_path, "shapes/splits") == {"test_footage_unseen": ["clip000"]}


@pytest.mark.parametrize("data", ["simulated", "wlasl"])
def test_finetuning_fits_its_clips_and_downstream_features_follow(tmp_path, request, data):
    sign_project(tmp_path, n_clips=3)
    if data == "simulated":
        colours, weights, size = ["red", "green", "blue"], "untrained", 32
        for colour in colours:
            write_video(tmp_path / f"{colour}.mp4", [Image.new("RGB", (32, 32), colour)] * 10)
        rows = pd.DataFrame({"id": colours, "translation": colours})
        rows["video"] = rows.id + ".mp4"
    else:
        folder = request.getfixturevalue("shared") / "data"
        weights, size = folder / "i3d/i3d_kinetics400_rgb.pt", 48
        rows = pd.read_csv(folder / "wlasl/clips.csv", dtype=str)[:4]
        rows["video"] = f"{folder}/wlasl/" + rows.video
    rows.assign(split="train").to_csv(tmp_path / "signs.csv", index=False)
    # Twelve epochs are too few to learn real clips by heart in every crop and mirrored too.
    views = "" if data == "simulated" else ", smallest_crop = 1, flip = false"
    signs = f"""
        [corpora.signs]
        format = "table"
        path = "signs.csv"
        features = {{ weights = "{weights}", frame_size = {size} }}
        finetune = {{ epochs = 12, frames = 8, batch_clips = 2{views} }}
    """
    build(
        write_project(tmp_path, SIGN.replace('"untrained"', f'"{weights}"')),
        "shapes/segment_features",
    )
    before = first_feature(tmp_path)
    write_project(tmp_path, SIGN.replace('"untrained"', '"signs/finetuned_i3d"') + signs)
    build(tmp_path, "shapes/segment_features")
    assert made(tmp_path, "signs/finetuned_i3d").facts["train accuracy"] == 100
    features = made(tmp_path, "shapes/segment_features")
    assert "signs/finetuned_i3d" in features.inputs and features.facts["clips extracted"] == 3
    assert not np.allclose(first_feature(tmp_path), before, rtol=0.01)
