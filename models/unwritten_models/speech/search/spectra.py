"""What search compares in a corpus that has no pretrained encoder."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unwritten_models.speech.search.space import Floats

_RANGE_DB = 50
_N_CEPSTRA = 13
_REACH_FRAMES = 4


def spectral_rows(log_mel: Floats) -> Floats:
    """For each 20 ms, the cepstra of the frames around it, side by side.

    Unlike `encoders.cepstra` they are not scaled over the utterance, which may be one word. Only
    its gain is taken out.
    """
    bands = np.arange(log_mel.shape[1]) + 0.5
    cosines = np.cos(np.pi / len(bands) * np.outer(bands, np.arange(_N_CEPSTRA)))
    cepstra = np.maximum(log_mel - log_mel.max(), -_RANGE_DB) @ cosines
    padded = np.pad(cepstra, ((_REACH_FRAMES, _REACH_FRAMES), (0, 0)), mode="edge")
    around = sliding_window_view(padded, 2 * _REACH_FRAMES + 1, axis=0)[::2, :, ::2]
    return around.reshape(len(around), -1).astype(np.float32)
