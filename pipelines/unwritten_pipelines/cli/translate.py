"""`unwritten translate`: a line for each new video, and plots of the model's attention."""

import os
from collections.abc import Sequence
from pathlib import Path

from unwritten_assets.common import pictures
from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import log
from unwritten_corpus.storage.files import atomically, file_stem
from unwritten_pipelines.saved_models import SignModel, find_sign_model, project_encoders


def translate_videos(
    videos: Sequence[Path],
    project: Path,
    model_name: str | None,
    plots: Path | None,
    weights: str | None = None,
    channel_order: str | None = None,
) -> None:
    """Prints as it goes. A video that cannot be used stops no other, and is an error at the end."""
    folder = find_sign_model(project, model_name)
    model = SignModel(folder, project_encoders(project), weights, channel_order)
    blueprint = model.translator.blueprint
    common = Path(os.path.commonpath([video.absolute().parent for video in videos])).parts
    n_failed = 0
    for video in videos:
        try:
            seen = model.see(video)
        except InputError as error:
            log.error("%s", error)
            n_failed += 1
            continue
        sentence = model.sentence(seen)
        print(f"{video}\t{sentence}", flush=True)
        attention = model.translator.attention(seen.features) if plots else None
        if plots and attention is None:
            log.warning("This encoder has no inter-scale attention to plot.")
            plots = None
        elif plots and attention is not None:
            figure = pictures.inter_scale_attention(
                sentence, attention, blueprint.widths, blueprint.stride, seen.preview
            )
            name = "-".join(video.absolute().parts[len(common) :])
            with atomically(plots / f"{file_stem(name)}.png") as draft:
                figure.savefig(draft)
    if n_failed:
        raise InputError(f"{n_failed} of {len(videos)} videos could not be translated.")
