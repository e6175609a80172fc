"""Whether two stretches of video are one take, however each was encoded.

Clips of one signer before one backdrop have nearly the same pictures, so pictures are not
compared. What is compared is how they change: each frame, less the mean of the frames around it.
"""

import hashlib
from functools import cache

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL import Image

from unwritten_corpus.records import VIDEO_FPS

_SIDE = 16
THUMBNAIL_BYTES = _SIDE * _SIDE
SIGNATURE_BYTES = 16

Thumbnails = NDArray[np.uint8]
"""`(frames, THUMBNAIL_BYTES)`: each frame as a small grey square."""

Signatures = NDArray[np.uint8]
"""`(rows, SIGNATURE_BYTES)`: like moments differ in few bits. Zero where there is none."""

_REACH_FRAMES = 3
_STILL_LEVELS = 0.4
"""Change under this many grey levels, as a root mean square, may be a codec's noise."""

_NOISE_LEVELS = 2.0
_MIN_MISMATCH = 0.08
_MAX_MISMATCH = 0.45
_LEEWAY = {0: 0, 20: 1, 30: 1, 60: 2}
"""By frames in common. Two takes of a sign can be alike for a moment, but not for long."""

_FEW_FRAMES = 10
_MAX_CONTRAST_RATIO = 2


def thumbnail(image: Image.Image) -> bytes:
    return image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX).tobytes()


def motion_signatures(thumbnails: Thumbnails) -> Signatures:
    """For each frame, the signs of random projections of the change up to it and from it.

    Split locks hold these, so a change to them needs a new lock format.
    """
    reach = _REACH_FRAMES
    n_frames = len(thumbnails)
    places = np.arange(-reach - 1, n_frames + reach + 1).clip(0, n_frames - 1)
    padded = thumbnails[places].astype(np.float32)
    # Smoothing evens out the frames that another frame rate repeats or drops.
    smooth = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
    change = smooth[reach:] - smooth[:-reach]
    bits = change @ _projection() > 0
    half = bits.shape[1] // 2
    signatures = np.packbits(np.hstack([bits[:-reach, :half], bits[reach:, half:]]), axis=1)
    moves = np.square(change).mean(axis=1) > _STILL_LEVELS**2
    signatures[~(moves[:-reach] | moves[reach:])] = 0
    return signatures


def exact_signatures(features: NDArray[np.float32]) -> Signatures:
    """For each row of `(rows, dim)`, a digest that is the same in half precision."""
    with np.errstate(over="ignore"):
        rows = features.astype(np.float16)
    digests = b"".join(xxhash.xxh3_128_digest(row.tobytes()) for row in rows)
    return np.frombuffer(digests, np.uint8).reshape(-1, SIGNATURE_BYTES)


def differing_bits(one: Signatures, other: Signatures) -> NDArray[np.uint8]:
    counts = np.bitwise_count(one.view(np.uint64) ^ other.view(np.uint64))
    distances: NDArray[np.uint8] = counts[:, 0] + counts[:, 1]
    return distances


def is_one_take(one: Thumbnails, other: Thumbnails) -> bool:
    """Whether two stretches of equal length agree in most of the seconds in which either moves."""
    n_pieces = max(1, round(len(one) / VIDEO_FPS))
    leeway = float(np.interp(len(one), list(_LEEWAY), list(_LEEWAY.values())))
    balance = 0.0
    for piece in np.array_split(np.arange(len(one)), n_pieces):
        ours, theirs = _motion(one[piece]), _motion(other[piece])
        if (size := max(_size(ours), _size(theirs))) > _STILL_LEVELS:
            # A second of faint movement is mostly noise, so it has less of a say.
            weight = min(size, 2 * _NOISE_LEVELS)
            balance += weight if _agree(ours, theirs, leeway) else -weight
    return balance > 0


def _agree(one: NDArray[np.float32], other: NDArray[np.float32], leeway: float) -> bool:
    weaker, stronger = sorted([_size(one), _size(other)])
    if stronger > _MAX_CONTRAST_RATIO * weaker:
        return False
    ours, theirs = one / _size(one), other / _size(other)
    mismatch = min(_mismatch(ours, theirs), _mismatch(theirs, ours))
    # A codec's noise is a larger part of a faint movement than of a bold one.
    allowed = min(_MAX_MISMATCH, _MIN_MISMATCH + _NOISE_LEVELS / stronger)
    return mismatch <= min(_MAX_MISMATCH, leeway * allowed)


def _mismatch(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    """The size of what `other` leaves unexplained of `one`."""
    # At another frame rate, a frame may show the picture before or after its own. For the first
    # and last frames that picture is missing, so they are left out where they can be spared.
    margin = 1 if len(one) > _FEW_FRAMES else 0
    frames = np.arange(margin, len(one) - margin)
    around = other[(frames[:, None] + [-1, 0, 1]).clip(0, len(other) - 1)]
    differences = one[frames, None] - around
    closest = np.square(differences).sum(axis=2).argmin(axis=1)
    return _size(_motion(differences[frames - margin, closest]))


def _motion(frames: Thumbnails | NDArray[np.float32]) -> NDArray[np.float32]:
    motion: NDArray[np.float32] = frames - frames.mean(axis=0, dtype=np.float32)
    return motion


def _size(values: NDArray[np.float32]) -> float:
    """The root mean square."""
    return float(np.linalg.norm(values) / values.size**0.5)


@cache
def _projection() -> NDArray[np.float32]:
    """Entries of ±1, from a hash, since NumPy's generators may change between its releases."""
    noise = hashlib.shake_128(b"motion").digest(THUMBNAIL_BYTES * SIGNATURE_BYTES)
    bits = np.unpackbits(np.frombuffer(noise, np.uint8)).reshape(THUMBNAIL_BYTES, -1)
    return 2 * bits.astype(np.float32) - 1
