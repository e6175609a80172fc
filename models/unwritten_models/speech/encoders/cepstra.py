"""The frame features that acoustic models work on."""

import librosa
import numpy as np
from numpy.typing import NDArray

N_CEPSTRA = 13

_RANGE_DB = 70
_SLOPE_FRAMES = 5


def cepstra(log_mel: NDArray[np.float32]) -> NDArray[np.float32]:
    """13 mel cepstra, their deltas and their double deltas, `(frames, 39)`.

    Each column has mean 0 and variance 1 over the utterance, which takes out the gain and much
    of the microphone and the speaker. A column that never changes is all zeros.
    """
    if not len(log_mel):
        return np.zeros((0, 3 * N_CEPSTRA), dtype=np.float32)
    # Without a floor, a stretch of digital silence would own most of the variance.
    floored = np.maximum(log_mel, log_mel.max() - _RANGE_DB).astype(np.float64)
    static = librosa.feature.mfcc(S=floored.T, n_mfcc=N_CEPSTRA).T
    delta = _slopes(static)
    features = np.hstack([static, delta, _slopes(delta)])
    features -= features.mean(axis=0)
    return (features / np.maximum(features.std(axis=0), 1e-3)).astype(np.float32)


def _slopes(features: NDArray[np.float64]) -> NDArray[np.float64]:
    return librosa.feature.delta(features, width=_SLOPE_FRAMES, axis=0, mode="nearest")
