"""Files of numbers that stand in for video, with a row for each moment."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError
from unwritten_corpus.records import END_SLACK_S


def open_npy(path: Path) -> NDArray[Any]:
    """Mapped, so that only the rows in use are read. No pickle is opened."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # A damaged header can raise nearly anything.
        raise InputError(
            f"{path}: damaged, or no plain array of numbers. Python objects are never opened, as "
            'they can run code. Save it with numpy.save(path, numpy.asarray(values, "float32")).'
        ) from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{path}: holds {array.dtype.name}, not real numbers. Save it as float32.")
    if not array.size:
        raise InputError(f"{path}: is empty, with the shape {list(array.shape)}.")
    return array


def stretch_within(
    path: Path, length_s: float, start_s: float | None, end_s: float | None
) -> tuple[float, float]:
    """The start and end of a clip in a file that lasts `length_s`."""
    start_s, end_s = start_s or 0, length_s if end_s is None else end_s
    if start_s >= length_s or end_s > length_s + END_SLACK_S:
        raise InputError(
            f"{path}: the clip runs past the file's {length_s:.2f} s. Correct its times. If they "
            "count frames, or the file has another rate, set times_per_second, frame_rate "
            "(keypoints) or features.stride (features)."
        )
    return start_s, min(end_s, length_s)
