"""Trained models at work on new recordings, with no corpus at hand."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unwritten_assets.engine.provenance import Provenance
from unwritten_assets.engine.store import Store
from unwritten_assets.sign.keypoints import keypoint_strip
from unwritten_assets.sign.training import MODEL
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.kinds import is_array
from unwritten_corpus.media.video import sample_frames
from unwritten_corpus.outside import OutsideCode, names_code
from unwritten_corpus.records import VIDEO_FPS
from unwritten_models.sign.features.store import Features
from unwritten_models.sign.features.worker import Stretch
from unwritten_models.sign.settings import MAX_POSITIONS, SearchSettings
from unwritten_models.sign.translator import Translator
from unwritten_pipelines.model_inputs import ModelInputs
from unwritten_pipelines.project_file import find_project_file, read_top_level

_ASSET = "translation_model"
_PREVIEW_FRAMES, _PREVIEW_PIXELS = 8, 96


@dataclass(frozen=True)
class SeenVideo:
    """A video as a model takes it in, and a few small frames that show it."""

    features: Features
    preview: list[NDArray[np.uint8]]


class SignModel:
    """A translator, with the backbone and the preprocessing that it was trained with."""

    def __init__(
        self,
        folder: Path,
        encoders: Iterable[str] = (),
        weights: str | PathLike[str] | None = None,
        channel_order: str | None = None,
    ) -> None:
        """`encoders` names, as `module:name`, the user's own code that the model may import."""
        self.translator, preprocessing = Translator.load(folder / MODEL, encoders=encoders)
        blueprint = self.translator.blueprint
        self.inputs = ModelInputs(folder, blueprint, preprocessing, weights, channel_order)
        self._search = _last_search(folder)

    def translate(self, videos: Iterable[str | PathLike[str]]) -> list[str]:
        """A sentence for each video, folder of frames, or file of keypoints or features."""
        if isinstance(videos, str | PathLike):
            raise TypeError("translate takes a list of videos, such as [path].")
        return [self.sentence(self.see(Path(video))) for video in videos]

    def see(self, video: Path) -> SeenVideo:
        """Decoding comes first, to refuse a long or damaged video before the slow part."""
        if self.inputs.layout or is_array(video):
            return self._see_numbers(video)
        preprocessing = self.inputs.preprocessing(video)
        limit = MAX_POSITIONS * preprocessing.stride
        framing = preprocessing.framing
        frames = []
        for frame in sample_frames(video, folder_fps=framing.folder_fps, crop=framing.crop):
            frames.append(frame.square(_PREVIEW_PIXELS))
            if len(frames) > limit:
                raise InputError(
                    f"{video}: longer than the limit of {limit // VIDEO_FPS} s. "
                    "Cut it into sentences."
                )
        step = len(frames) / _PREVIEW_FRAMES
        preview = [frames[int((k + 0.5) * step)] for k in range(_PREVIEW_FRAMES)]
        return SeenVideo(self.inputs.features(Stretch(video)), preview)

    def _see_numbers(self, path: Path) -> SeenVideo:
        limit_s = MAX_POSITIONS * self.translator.blueprint.stride / VIDEO_FPS
        if self.inputs.length_s(path) > limit_s:
            raise InputError(f"{path}: longer than the limit of {limit_s:.0f} s. Cut it up.")
        features, layout = self.inputs.features(Stretch(path)), self.inputs.layout
        if not layout:
            return SeenVideo(features, [])
        return SeenVideo(features, keypoint_strip(features.reshape(len(features), -1, layout.dims)))

    def sentence(self, video: SeenVideo) -> str:
        lengths = {"": len(video.features)}
        return self.translator.translate(lengths, lambda _: video.features, self._search)[""]


def find_sign_model(project: Path, model: str | None) -> Path:
    """`model` is a folder, `CORPUS` or `CORPUS/ASSET`. Looks at no corpus, which may be away."""
    if model and (Path(model) / MODEL).exists():
        return Path(model)
    file = find_project_file(project)
    top = read_top_level(file)
    store = Store(top.output, file, {})
    keys = sorted(
        f"{name}/{path.parent.name}"
        for name in top.corpora
        for path in store.folder(name).glob(f"{_ASSET}*/{MODEL}")
    )
    if not keys:
        raise InputError(f"{file}: has no trained model yet. Run `unwritten run` first.")
    corpus, _, asset = (model or "").partition("/")
    wanted = asset.replace("-", "_") or _ASSET
    fitting = [key for key in keys if key == f"{corpus or key.partition('/')[0]}/{wanted}"]
    if len(fitting) != 1:
        raise InputError(f"{file}: choose a model with --model. It has {', '.join(keys)}.")
    return store.folder(fitting[0])


def project_encoders(project: Path) -> list[OutsideCode]:
    """The user's own encoders that a project names and has. None if there is no such project."""
    try:
        file = find_project_file(project)
        corpora = read_top_level(file).corpora
    except InputError:
        return []
    encoders = []
    for name in _encoders_in(corpora):
        with suppress(InputError):
            encoders.append(OutsideCode.locate(name, file.parent))
    return encoders


def _encoders_in(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _encoders_in(value)
        elif key == "encoder" and names_code(value):
            yield value


def _last_search(folder: Path) -> SearchSettings:
    """The settings with which the pipeline last used this model, or else the defaults."""
    made = Provenance.read(folder.parent / folder.name.replace(_ASSET, "translations"))
    return SearchSettings(**made.settings.get("search", {})) if made else SearchSettings()
