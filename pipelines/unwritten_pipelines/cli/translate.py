"""Translating new video with a stored model and the preprocessing that was stored with it."""

import os
from collections.abc import Sequence
from pathlib import Path

from unwritten_assets.common import pictures
from unwritten_assets.engine.provenance import Provenance
from unwritten_assets.engine.store import open_store
from unwritten_assets.sign.training import BACKBONE, MODEL
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.video import sample_frames
from unwritten_corpus.progress import log
from unwritten_corpus.records import VIDEO_FPS
from unwritten_corpus.storage.files import atomically, file_stem
from unwritten_models.sign.features.preprocessing import Preprocessing
from unwritten_models.sign.features.worker import Stretch, Worker
from unwritten_models.sign.settings import MAX_POSITIONS, SearchSettings
from unwritten_models.sign.translator import Translator
from unwritten_pipelines.project_file import find_project_file, read_top_level

_ASSET = "translation_model"


def translate_videos(
    videos: Sequence[Path], project: Path, model: str | None, plots: Path | None
) -> None:
    """Prints as it goes. A video that cannot be used stops no other, and is an error at the end."""
    folder = _find_model(project, model)
    search = _last_search(folder)
    translator, stored = Translator.load(folder / MODEL)
    if stored is None:
        raise InputError(
            f"{folder}: this model learned from precomputed features, so it cannot read video."
        )
    worker, n_failed = Worker(folder / BACKBONE, Preprocessing.from_json(stored)), 0
    common = Path(os.path.commonpath([video.absolute().parent for video in videos])).parts
    for video in videos:
        try:
            frames = _preview(video, worker.preprocessing)
            features = worker.features(Stretch(video))
        except InputError as error:
            log.error("%s", error)
            n_failed += 1
            continue
        (sentence,) = translator.translate(
            {"": len(features)}, {"": features}.__getitem__, search
        ).values()
        print(f"{video}\t{sentence}", flush=True)
        weights = translator.attention(features) if plots else None
        if plots and weights is None:
            log.warning("This encoder has no inter-scale attention to plot.")
            plots = None
        elif plots and weights is not None:
            scales = translator.blueprint.widths, translator.blueprint.stride
            figure = pictures.inter_scale_attention(sentence, weights, *scales, frames)
            name = "-".join(video.absolute().parts[len(common) :])
            with atomically(plots / f"{file_stem(name)}.png") as draft:
                figure.savefig(draft)
    if n_failed:
        raise InputError(f"{n_failed} of {len(videos)} videos could not be translated.")


def _preview(video: Path, preprocessing: Preprocessing) -> list[pictures.Pixels]:
    """Eight small frames. Decoding first refuses a long or damaged video before the slow part."""
    limit, framing = MAX_POSITIONS * preprocessing.stride, preprocessing.framing
    frames = []
    for frame in sample_frames(video, folder_fps=framing.folder_fps, crop=framing.crop):
        frames.append(frame.square(96))
        if len(frames) > limit:
            raise InputError(
                f"{video}: longer than the limit of {limit // VIDEO_FPS} s. Cut it into sentences."
            )
    return [frames[int((k + 0.5) * len(frames) / 8)] for k in range(8)]


def _find_model(project: Path, model: str | None) -> Path:
    """Looks at no corpus, whose disk may be elsewhere."""
    if model and (Path(model) / MODEL).exists():
        return Path(model)
    file = find_project_file(project)
    top = read_top_level(file)
    store = open_store(top.output, file, {})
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


def _last_search(folder: Path) -> SearchSettings:
    """The settings with which the pipeline last used this model, or else the defaults."""
    made = Provenance.read(folder.parent / folder.name.replace(_ASSET, "translations"))
    return SearchSettings(**made.settings.get("search", {})) if made else SearchSettings()
