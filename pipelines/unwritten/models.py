"""Loading a model that a project has trained."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from unwritten_corpus.errors import InputError
from unwritten_corpus.outside import OutsideCode
from unwritten_corpus.storage.files import at_home
from unwritten_models.speech.forced.files import DESCRIPTION
from unwritten_models.speech.transcription import files as transcriber_files
from unwritten_pipelines.saved_aligners import SpeechAligner
from unwritten_pipelines.saved_transcribers import SpeechTranscriber

if TYPE_CHECKING:
    from unwritten_pipelines.saved_models import SignModel


def load_model(
    folder: str | PathLike[str],
    encoders: Sequence[str] = (),
    *,
    weights: str | PathLike[str] | None = None,
    channel_order: Literal["rgb", "bgr"] | None = None,
) -> "SignModel | SpeechAligner | SpeechTranscriber":
    """The model in a `translation_model`, `forced_model` or `transcription_model`, or a copy.

    It needs neither the project nor its corpus. If its encoder is your own, `encoders` must name
    that as `module:name`: a model file alone never has code imported. A model of precomputed
    features reads video once `weights` and `channel_order` name the I3D that made them.
    """
    path = at_home(folder)
    if (path / DESCRIPTION).is_file():
        return SpeechAligner.load(path, _own_speech_encoder(encoders))
    if (path / transcriber_files.DESCRIPTION).is_file():
        return SpeechTranscriber(path, _own_speech_encoder(encoders))

    # These import torch, which an aligner does without.
    from unwritten_assets.sign.training import MODEL
    from unwritten_pipelines.saved_models import SignModel

    if not (path / MODEL).is_file():
        raise InputError(
            f"{path}: holds no model. Give a folder such as output/CORPUS/translation_model, "
            "output/CORPUS/forced_model or output/CORPUS/transcription_model."
        )
    return SignModel(path, encoders, weights, channel_order)


def _own_speech_encoder(encoders: Sequence[str]) -> OutsideCode | Path | None:
    """A speech model has one encoder: a user's code, or a folder that may have moved."""
    if not encoders:
        return None
    folder = at_home(encoders[0])
    return folder if folder.is_dir() else OutsideCode.locate(encoders[0], Path())
