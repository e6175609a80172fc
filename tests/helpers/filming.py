"""Simulated video of one signer before one backdrop, and copies of it."""

import csv
from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw
from scipy.interpolate import CubicSpline

from helpers.projects import build, table

_SIZE = 64
_BACKDROP = np.random.default_rng(0).integers(40, 120, (6, 6, 3), dtype=np.uint8)
_REST = [22, 52, 42, 52]


def take(seed, n_frames=40, still_frames=0):
    """Two hands leave one resting pose, wander and return to it."""
    times = np.linspace(0, n_frames - 1, max(4, n_frames // 5))
    places = np.random.default_rng(seed).uniform(8, _SIZE - 8, (len(times), 4))
    places[[0, -1]] = _REST
    moments = np.arange(-still_frames, n_frames + still_frames).clip(0, n_frames - 1)
    scene = Image.fromarray(_BACKDROP).resize((_SIZE, _SIZE))
    ImageDraw.Draw(scene).rectangle((20, 22, 44, _SIZE), fill="black")
    images = []
    for hands in CubicSpline(times, places)(moments):
        images.append(scene.copy())
        for x, y in hands.reshape(2, 2):
            ImageDraw.Draw(images[-1]).ellipse((x - 4, y - 4, x + 4, y + 4), fill="bisque")
    return images


def film(path, images, *, fps=25, size=_SIZE, crf=20):
    """Write images that were taken at 25 fps, at any rate, size and quality."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264", fps, options=options)
        stream.width = stream.height = size
        for k in range(len(images) * fps // 25):
            image = images[int((k + Fraction(1, 2)) * 25 / fps)].resize((size, size))
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)


def sign_corpus(path="corpus/clips.csv", name="c", more=""):
    """A corpus's table for the project file."""
    return f'[corpora.{name}]\nformat = "table"\npath = "{path}"\n{more}\n'


def split_table(folder, name="c"):
    build(folder, f"{name}/splits")
    return table(folder, f"{name}/splits").set_index("clip_id")
