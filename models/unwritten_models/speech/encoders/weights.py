"""Safetensors files mapped into memory, so that only the weights in use are ever read.

The library's own reader copies each tensor, and through numpy it cannot read bfloat16.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"

_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def weight_files(folder: Path) -> list[Path]:
    """The one file or the shards that a model has, whether or not they are there."""
    if (folder / WEIGHTS).exists() or not (folder / SHARD_INDEX).exists():
        return [folder / WEIGHTS]
    shards = json.loads((folder / SHARD_INDEX).read_bytes())["weight_map"].values()
    return [folder / name for name in sorted({Path(shard).name for shard in shards})]


def read_weights(folder: Path) -> dict[str, Callable[[], NDArray[np.float32]]]:
    """For each tensor's name, a function that reads it."""
    readers: dict[str, Callable[[], NDArray[np.float32]]] = {}
    for path in weight_files(folder):
        mapped = np.asarray(np.memmap(path, dtype=np.uint8, mode="c"))
        start = 8 + int.from_bytes(mapped[:8].tobytes(), "little")
        for name, entry in json.loads(mapped[8:start].tobytes()).items():
            readers[name] = partial(_tensor, mapped[start:], entry)
    return readers


def _tensor(data: NDArray[np.uint8], entry: dict[str, Any]) -> NDArray[np.float32]:
    first, end = entry["data_offsets"]
    values = data[first:end].view(_TYPES[entry["dtype"]]).reshape(entry["shape"])
    if entry["dtype"] == "BF16":
        return (values.astype(np.uint32) << 16).view(np.float32)
    return np.require(values, np.float32, "A")
