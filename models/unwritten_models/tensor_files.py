"""Tensors with notes in JSON, as safetensors: opening one runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from unwritten_corpus.errors import InputError, require_known_format
from unwritten_corpus.storage.files import atomically

FORMAT = 2
"""From 2, a model's preprocessing names its window rule, which a reader of 1 would ignore."""


def save_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Mapping[str, Any]) -> None:
    """The file appears whole or not at all."""
    from safetensors.torch import save

    # Copies, because a GRU on CUDA keeps all its weights in one buffer.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomically(path) as partial:
        partial.write_bytes(save(copies, {"unwritten": json.dumps({"format": FORMAT, **notes})}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="pt") as file:
            notes = json.loads((file.metadata() or {}).get("unwritten", "{}"))
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: not readable as safetensors ({error}).") from error
    require_known_format(path, notes.get("format", FORMAT), FORMAT)
    return tensors, notes
