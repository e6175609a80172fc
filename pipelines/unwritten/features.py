"""I3D features of any video, with no project."""

from collections.abc import Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from unwritten_assets.sign.settings import FeatureSettings
from unwritten_corpus.errors import InputError
from unwritten_corpus.records import Box
from unwritten_corpus.storage.digests import signature
from unwritten_corpus.storage.files import at_home
from unwritten_models.sign.features.i3d_weights import named_i3d
from unwritten_models.sign.features.preprocessing import Backbone, Framing, Preprocessing
from unwritten_models.sign.features.worker import Stretch, frames
from unwritten_models.sign.i3d.extractor import Extractor
from unwritten_pipelines.project_file import validated


def extract_features(
    video: str | PathLike[str],
    weights: str | PathLike[str] = "kinetics",
    *,
    channel_order: Literal["rgb", "bgr"] | None = None,
    widths: Sequence[int] = (8, 12, 16),
    stride: int = 2,
    frame_size: int = 224,
    window_rule: Literal["tspnet", "full-width"] = "tspnet",
    start_s: float | None = None,
    end_s: float | None = None,
    crop: Box | None = None,
    device: str | None = None,
) -> dict[int, NDArray[np.float32]]:
    """For each width, a `(windows, 1024)` array: the features that a project would store.

    `video` is a file or a folder of frames, and the other arguments are the project's keys of the
    same names. The weights stay loaded for the next call.
    """
    if end_s is not None and end_s <= (start_s or 0):
        raise InputError(f"{video}: the end, {end_s} s, is not after the start.")
    keys = {
        "weights": str(weights),
        "channel_order": channel_order,
        "widths": tuple(widths),
        "stride": stride,
        "frame_size": frame_size,
        "window_rule": window_rule,
    }
    settings = validated(FeatureSettings, keys, Path("extract_features"), ())
    extractor, backbone = _loaded(settings, signature(Path(settings.weights)), device)
    preprocessing = Preprocessing(Framing(crop=crop), frame_size, settings.widths, stride)
    clip = frames(Stretch(at_home(video), start_s, end_s), preprocessing, backbone)
    blocks = [block for _, block in extractor.extract([clip])]
    return {
        width: np.concatenate([block[:, k] for block in blocks])
        for k, width in enumerate(settings.widths)
    }


@lru_cache(maxsize=1)
def _loaded(
    settings: FeatureSettings, _weights_signature: str, device: str | None
) -> tuple[Extractor, Backbone]:
    network, backbone = named_i3d(settings.weights, settings.channel_order)
    rule = settings.window_rule
    return Extractor(network, settings.widths, settings.stride, device, window_rule=rule), backbone
