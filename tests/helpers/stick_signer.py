"""A simulated signer of two hands and a nose, as keypoints in pixels and as pictures."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.interpolate import PchipInterpolator

REST = np.float32([[38, 88], [58, 88], [48, 16]])
SIZE = 96


def sentence(seed, n_frames=60, from_rest=True):
    """The hands rise from rest, wander before the chest and face, and go back."""
    times = np.linspace(0, n_frames - 1, n_frames // 6)
    places = np.random.default_rng(seed).uniform([15, 15], [80, 60], (len(times), 3, 2))
    places[:, 2] = REST[2]
    if from_rest:
        places[[0, -1]] = REST
    return PchipInterpolator(times, places)(np.arange(n_frames)).astype(np.float32)


def rest(n_frames, jitter=0.0, rng=None):
    noise = rng.normal(0, jitter, (n_frames, 3, 2)) if jitter else np.zeros((n_frames, 3, 2))
    return (REST + noise).astype(np.float32)


def pictures(points, backdrop=0):
    cells = np.random.default_rng(backdrop).integers(60, 140, (6, 6, 3), dtype=np.uint8)
    scene = Image.fromarray(cells).resize((SIZE, SIZE))
    ImageDraw.Draw(scene).rectangle((30, 26, 66, SIZE), fill="black")
    images = []
    for frame in points:
        images.append(scene.copy())
        for x, y in frame[np.isfinite(frame[:, 0])]:
            ImageDraw.Draw(images[-1]).ellipse((x - 6, y - 6, x + 6, y + 6), fill="bisque")
    return images
