"""The fast path gives the plain one's features, so only counting its work shows that it is on."""

import platform
from collections import Counter
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from unwritten_models.sign.features.i3d_weights import prepare_i3d
from unwritten_models.sign.features.preprocessing import Framing, Preprocessing
from unwritten_models.sign.features.worker import FeatureWorker
from unwritten_models.sign.i3d import layers, onednn, winograd

WIDTHS = (8, 12, 16)
STRIDE = 2
N_FRAMES = 40

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="counts the work on a CPU")
# Asking `onednn.suits` instead would skip in just the case that must fail.
on_x86 = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="oneDNN is used on x86 alone"
)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """What the extractor of the assets does for one clip, once it has seen one like it."""
    folder = tmp_path_factory.mktemp("weights")
    prepare_i3d(folder, "untrained", None)
    extractor = FeatureWorker(folder, Preprocessing(Framing(), 72, WIDTHS, STRIDE))._extractor
    clip = np.random.default_rng(0).integers(256, size=(N_FRAMES, 72, 72, 3), dtype=np.uint8)
    list(extractor.extract([clip]))

    counts = Counter()
    convolve = layers._Convolution.__call__

    def count_slices(layer, *arguments):
        for block in convolve(layer, *arguments):
            if layer.timing.kernel == 7:
                counts["first-layer slices"] += len(block)
            yield block

    watched = {
        "plain convolutions": (torch.nn.functional, "conv2d"),
        "packed convolutions": (torch.ops.mkldnn, "_convolution_pointwise"),
        "packings": (onednn, "_pack"),
        "Winograd transforms": (winograd, "transform_input"),
    }
    spies = {name: Mock(wraps=getattr(*place, None)) for name, place in watched.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layers._Convolution, "__call__", count_slices)
        for name, place in watched.items():
            patch.setattr(*place, spies[name], raising=False)
        list(extractor.extract([clip]))
    return {**counts, **{name: spy.call_count for name, spy in spies.items()}}


def test_windows_share_their_slices(work):
    """The first layer halves time, so a window alone takes half as many slices as it has frames."""
    unshared = N_FRAMES // STRIDE * (5 + 6 + 8)
    assert 0 < work["first-layer slices"] < unshared / 2


@on_x86
def test_every_convolution_runs_on_weights_that_were_packed_once(work):
    assert work["packed convolutions"] > 0
    assert work["plain convolutions"] == 0
    assert work["packings"] == 0


@on_x86
def test_winograd_is_used(work):
    assert work["Winograd transforms"] > 0
