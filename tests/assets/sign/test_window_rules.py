"""Features and models of one window rule are never taken for the other's."""

import numpy as np

from helpers.projects import build, edit, made, sign_project
from helpers.released_project import unpack
from unwritten_models.sign.features.store import FeatureStore
from unwritten_pipelines.saved_models import SignModel


def seen_by(model, video):
    saved = SignModel(model)
    return saved.see(*saved.passages(video, whole=True)).features


def test_each_rule_has_its_own_cache_and_a_model_keeps_its_rule(tmp_path):
    file = sign_project(tmp_path, n_clips=3) / "unwritten.toml"
    default = file.read_text()
    features = {}
    for rule in ("full-width", "tspnet"):
        file.write_text(default.replace("stride = 8", f'stride = 8\nwindow_rule = "{rule}"'))
        build(tmp_path, "shapes/translation_model")
        assert made(tmp_path, "shapes/segment_features").facts["clips extracted"] == 3
        features[rule] = FeatureStore(tmp_path / "output/shapes/segment_features").read("clip000")
        seen = seen_by(
            tmp_path / "output/shapes/translation_model", tmp_path / "shapes/clip000.mp4"
        )
        np.testing.assert_allclose(seen, features[rule], rtol=1e-4, atol=1e-5)
    assert not np.allclose(*features.values(), rtol=0.05)

    file.write_text(default)
    assert not build(tmp_path, "shapes/translation_model")


def test_a_format_1_model_sees_video_as_it_did_and_its_features_are_kept(tmp_path):
    folder = unpack(tmp_path)
    stored = FeatureStore(folder / "output/signs/segment_features").read("clip0")
    seen = seen_by(folder / "output/signs/translation_model", folder / "signs/clip0.mp4")
    assert abs(seen - stored).max() < 1e-4 * abs(stored).max()

    edit(folder / "unwritten.toml", "widths = [8]", 'widths = [8], window_rule = "full-width"')
    build(folder, "signs/segment_features")
    assert made(folder, "signs/segment_features").facts["clips extracted"] == 0
