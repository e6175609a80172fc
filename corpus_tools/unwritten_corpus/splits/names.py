"""The split that a cell, a file or a folder is named for."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from unwritten_corpus.text import fold

_NAMES = {
    "train": "train training entrenamiento entraînement apprentissage treino treinamento",
    "dev": "dev devel development val valid validation validación validação desarrollo",
    "test": "test testing eval evaluation holdout heldout prueba teste",
}
_SPLIT_OF = {name: split for split, names in _NAMES.items() for name in names.split()}


def split_named(text: str) -> str:
    """For `val`, `test-clean`, `PublicTest` or `how2sign_train`. Empty for none, or for several."""
    words = re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))
    splits = {_SPLIT_OF[word] for word in words if word in _SPLIT_OF}
    return splits.pop() if len(splits) == 1 else ""


def splits_by_folder(paths: Sequence[str]) -> list[str]:
    """Each path's split, where the folders are `train`, `test` and their like. Else all empty."""
    splits = []
    for path in paths:
        named = filter(None, map(split_named, reversed(PurePosixPath(path).parts[:-1])))
        splits.append(next(named, ""))
    is_divided = "train" in splits and len({*splits} - {""}) > 1
    return splits if is_divided else [""] * len(paths)
