"""What search compares in a corpus that has no pretrained encoder."""

import numpy as np

from unwritten_models.speech.search.space import Floats, halved

_RANGE_DB = 70
_N_CEPSTRA = 9

SPECTRAL_WEIGHTS = np.outer([1, 1, 0.6], (1 + np.arange(_N_CEPSTRA) / 3) ** -0.5).ravel()
"""Of each feature. The finer a spectrum's detail, the more it is of the voice and not the word."""


def spectral_rows(log_mel: Floats) -> Floats:
    """Cepstra, their deltas and their double deltas, for each 20 ms.

    Unlike `encoders.cepstra` they are not scaled over the utterance, which may be one word. Only
    its gain is taken out.
    """
    bands = np.arange(log_mel.shape[1]) + 0.5
    cosines = np.cos(np.pi / len(bands) * np.outer(bands, np.arange(_N_CEPSTRA)))
    cepstra = np.maximum(log_mel - log_mel.max(), -_RANGE_DB) @ cosines
    deltas = _slopes(cepstra)
    return halved(np.hstack([cepstra, deltas, _slopes(deltas)]).astype(np.float32))


def _slopes(frames: Floats) -> Floats:
    padded = np.pad(frames, ((2, 2), (0, 0)), mode="edge")
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
