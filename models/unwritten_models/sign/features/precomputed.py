"""Features in the TSPNet authors' layout: `span=W_stride=S/<id>.pt`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError
from unwritten_models.sign.features.store import Features


def span_folders(root: Path, widths: Sequence[int], stride: int) -> list[Path]:
    folders = [root / f"span={width}_stride={stride}" for width in widths]
    for folder in folders:
        if not folder.is_dir():
            raise InputError(
                f"{folder}: no such folder. Check features.path, features.widths and "
                "features.stride. If its disk is unplugged, plug it in."
            )
    return folders


def read_precomputed(paths: Sequence[Path]) -> Features:
    """One clip from its file for each width. A shorter scale repeats its last window."""
    scales = [_read(path) for path in paths]
    if len({scale.shape[1] for scale in scales}) > 1:
        raise InputError(f"{paths[0]}: its dimension is not that of the clip's other widths.")
    positions = np.arange(max(map(len, scales)))
    return np.stack([scale[positions.clip(max=len(scale) - 1)] for scale in scales], axis=1)


def _read(path: Path) -> NDArray[np.float32]:
    import torch

    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        tensor = torch.cat(list(content)) if isinstance(content, list | tuple) else content
        matrix: NDArray[np.float32] = tensor.detach().float().numpy()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(
            f"{path}: damaged, or holds more than a list of [1, D] tensors or one [L, D] tensor "
            f"({type(error).__name__})."
        ) from error
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{path}: has the shape {list(matrix.shape)}, not [L, D].")
    if not np.isfinite(matrix).all():
        raise InputError(f"{path}: holds values that are not finite.")
    return matrix
