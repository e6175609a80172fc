"""Pipelines for sign-language translation and field speech, called from Python.

    project = unwritten.load_project("unwritten.toml")
    project.run("field/lexicon")
    lexicon = project.read("field/lexicon")

Each name is imported when it is first used, since some need torch or Dagster.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unwritten.component import ProjectComponent
    from unwritten.features import extract_features
    from unwritten.models import load_model
    from unwritten.projects import Project, load_project
    from unwritten_corpus.errors import InputError
    from unwritten_pipelines.saved_aligners import SpeechAligner
    from unwritten_pipelines.saved_models import SignModel
    from unwritten_pipelines.saved_transcribers import SpeechTranscriber

__all__ = [
    "InputError",
    "Project",
    "ProjectComponent",
    "SignModel",
    "SpeechAligner",
    "SpeechTranscriber",
    "extract_features",
    "load_model",
    "load_project",
]

_MODULES = {
    "InputError": "unwritten_corpus.errors",
    "Project": "unwritten.projects",
    "ProjectComponent": "unwritten.component",
    "SignModel": "unwritten_pipelines.saved_models",
    "SpeechAligner": "unwritten_pipelines.saved_aligners",
    "SpeechTranscriber": "unwritten_pipelines.saved_transcribers",
    "extract_features": "unwritten.features",
    "load_model": "unwritten.models",
    "load_project": "unwritten.projects",
}

if not TYPE_CHECKING:  # So that a type checker still refuses a name that is not there.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'unwritten' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
