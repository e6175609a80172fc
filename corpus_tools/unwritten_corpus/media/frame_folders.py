"""A video kept as a folder of numbered pictures."""

import os
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from unwritten_corpus.errors import InputError
from unwritten_corpus.storage.files import is_picture, numeric_order


def frame_files(folder: Path) -> list[Path]:
    """The pictures in numeric order. A hole in a count of 1, 2, 3… is an error."""
    try:
        with os.scandir(folder) as entries:
            names = sorted((e.name for e in entries if is_picture(e.name)), key=numeric_order)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    numbered = [(int(m[1]), name) for name in names if (m := re.search(r"([0-9]+)\D*$", name))]
    steps = {(a, b): later - number for (number, a), (later, b) in pairwise(numbered)}
    holes = [pair for pair, step in steps.items() if step > 1]
    if holes and 1 in steps.values():
        before, after = holes[0]
        raise InputError(f"{folder}: frames are missing between {before} and {after}.")
    return [folder / name for name in names]


def open_frame(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):  # `convert` would clip it to white.
            upright = Image.fromarray((np.array(upright) >> 8).astype(np.uint8))
        return upright.convert("RGB")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not readable as a picture ({error}).") from error
