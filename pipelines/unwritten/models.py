"""Loading a model that a project has trained."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from unwritten_assets.sign.training import MODEL
from unwritten_corpus.errors import InputError
from unwritten_pipelines.saved_models import SignModel


def load_model(folder: str | PathLike[str], encoders: Sequence[str] = ()) -> SignModel:
    """The model in a folder such as `output/weather/translation_model`, or in a copy of one.

    It needs neither the project nor its corpus. If its encoder is your own, `encoders` must name
    that as `module:name`: a model file alone never has code imported.
    """
    path = Path(folder).expanduser()
    if not (path / MODEL).is_file():
        raise InputError(
            f"{path}: holds no model. Give a folder such as output/CORPUS/translation_model."
        )
    return SignModel(path, encoders)
