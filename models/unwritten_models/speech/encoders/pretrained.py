"""A pretrained speech encoder: from samples of any length to a row of features for each 20 ms.

    encoder = load_encoder(record.find_encoder())
    rows = encoder.encode(samples)

Importing this loads neither torch nor transformers.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError
from unwritten_corpus.outside import OutsideCode
from unwritten_models.devices import torch_device
from unwritten_models.speech.encoders.record import (
    EncoderRecord,
    Named,
    read_config,
    unusable_as,
    whereabouts,
)
from unwritten_models.speech.encoders.whisper import PlainOperations, Whisper

Floats = NDArray[np.float32]
Network = Callable[[Floats], Floats]
"""From the samples of one window to `(steps, layers, width)`, with the steps evenly spread."""

ROW_FRAMES = 2
"""A row lasts two of the 10 ms frames in which all else is timed."""
ROWS_PER_S = 50

_ROW_SAMPLES = 320
_WINDOW_ROWS = 10 * ROWS_PER_S
"""Attention costs the square of the length, so longer sound is heard in windows."""
_CONTEXT_ROWS = 30
_LOUDNESS = 0.08
_FAINTEST = 1e-4


@dataclass(frozen=True)
class SpeechEncoder:
    record: EncoderRecord
    network: Network

    def encode(self, samples: Floats) -> Floats:
        """`(rows, layers × width)` for 16 kHz mono. Row k is of the 10 ms frames 2k and 2k + 1.

        The gain of the recording does not matter, and each layer of a row has a mean square of 1.
        """
        return np.concatenate([unit_rows(block) for block in self.blocks(samples)])

    def blocks(self, samples: Floats) -> Iterator[Floats]:
        """The layers as the network gives them, `(rows, layers, width)`, a window at a time."""
        n_rows = count_rows(len(samples) * ROW_FRAMES // _ROW_SAMPLES)
        n_windows = max(-(-(n_rows - 2 * _CONTEXT_ROWS) // _WINDOW_ROWS), 1)
        for first, end in pairwise(n_rows * k // n_windows for k in range(n_windows + 1)):
            start = max(first - _CONTEXT_ROWS, 0)
            n_heard = max(min(end + _CONTEXT_ROWS, n_rows) - start, 1)
            window = np.zeros(n_heard * _ROW_SAMPLES, dtype=np.float32)
            heard = samples[start * _ROW_SAMPLES :][: len(window)]
            window[: len(heard)] = heard
            steps = self.network(window * np.float32(_LOUDNESS / max(window.std(), _FAINTEST)))
            if not np.isfinite(steps).all():
                raise InputError(f"{self.record.name}: gives features that are not numbers.")
            middles = np.arange(first, end) - start + 0.5
            yield steps[(middles * len(steps) / n_heard).astype(int)]


def count_rows(n_frames: int) -> int:
    return -(-n_frames // ROW_FRAMES)


def unit_rows(layers: Floats) -> Floats:
    """Whisper makes a few steps fifty times larger than the rest, which would own the variance."""
    sizes = np.sqrt(np.square(layers).mean(axis=2, keepdims=True))
    n_rows, n_layers, width = layers.shape
    return np.asarray(layers / np.maximum(sizes, 1e-12)).reshape(n_rows, n_layers * width)


def load_encoder(
    record: EncoderRecord, at_hand: Named | None = None, *, quick_start: bool = False
) -> SpeechEncoder:
    """The very encoder that `record` names. It is downloaded if it is not in the hub's cache.

    `at_hand` is the project's `speech_encoder`. It serves if it is the same model in another
    folder, and a user's own code is run only if it is given here. With `quick_start`, Whisper
    runs on numpy alone, which is sooner done for up to about half a minute of sound.
    """
    return encoder_at(whereabouts(record, at_hand), record, quick_start)


def encoder_at(
    place: Path | OutsideCode, record: EncoderRecord, quick_start: bool = False
) -> SpeechEncoder:
    if isinstance(place, OutsideCode):
        return SpeechEncoder(record, _own_network(place))
    return SpeechEncoder(record, _stored_network(place, record.layers, quick_start))


def _stored_network(folder: Path, layers: tuple[int, ...], quick_start: bool) -> Network:
    with unusable_as(folder):
        if read_config(folder)["model_type"] != "whisper":
            from unwritten_models.speech.encoders.wav2vec import Wav2Vec

            return Wav2Vec(folder, layers)
        if quick_start:
            return Whisper(folder, layers, PlainOperations())
        from unwritten_models.speech.encoders.whisper_torch import fastest_operations

        return Whisper(folder, layers, fastest_operations(torch_device()))


def _own_network(code: OutsideCode) -> Network:
    function = code.load()

    def network(samples: Floats) -> Floats:
        with code.blamed():
            steps = np.asarray(function(samples), dtype=np.float32)
        if steps.ndim != 2 or not steps.size:
            raise InputError(
                f"{code} must return an array of (steps, features), and gave one of "
                f"{steps.shape} for {len(samples)} samples."
            )
        return steps[:, None]

    return network
