"""Writing a clip's features as a matrix `[L, D]` for each width, as other code reads them."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import torch

from unwritten_models.sign.features.store import Features

_FLOAT32 = "<f4"


def write_matrices(paths: Sequence[Path], blocks: Iterable[Features]) -> None:
    """A `.npy` or `.pt` file for each width. Rows wait on the disk until their number is known."""
    with ExitStack() as stack:
        spools = [stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for path in paths]
        n_rows = dim = 0
        for block in blocks:
            n_rows += len(block)
            dim = block.shape[-1]
            for scale, spool in enumerate(spools):
                spool.write(block[:, scale].astype(_FLOAT32).tobytes())
        for path, spool in zip(paths, spools, strict=True):
            spool.seek(0)
            write = _write_pt if path.suffix == ".pt" else _write_npy
            with path.open("wb") as file:
                write(file, spool, (n_rows, dim))


def _write_npy(file: IO[bytes], rows: IO[bytes], shape: tuple[int, int]) -> None:
    header = {"descr": _FLOAT32, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    shutil.copyfileobj(rows, file)


def _write_pt(file: IO[bytes], rows: IO[bytes], shape: tuple[int, int]) -> None:
    """A list of `[1, D]` tensors, since the TSPNet authors' loader calls `torch.cat` on it.

    Their code allows PyTorch 1.4, which is older than the zip format.
    """
    matrix = torch.from_numpy(np.memmap(rows, _FLOAT32, "r+", shape=shape))
    torch.save(list(matrix.split(1)), file, _use_new_zipfile_serialization=False)
