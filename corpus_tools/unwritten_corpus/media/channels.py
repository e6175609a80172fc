"""Mixing a recording's channels into one, so that none cancels another."""

import numpy as np
from numpy.typing import NDArray

from unwritten_corpus.media.sound_files import Channels

_SAME_SOUND = 0.6
"""At this likeness, the sum and the difference of two channels are 6 dB apart."""


def mix(channels: Channels) -> NDArray[np.float32]:
    """The mean, after turning over each channel that is the inverse of an earlier one."""
    if channels.shape[1] > 1 and len(channels):
        signs = _polarities(channels)
        if (signs < 0).any():
            channels = channels * signs
    mixed: NDArray[np.float32] = channels.mean(axis=1)
    return mixed


def _polarities(channels: Channels) -> NDArray[np.float32]:
    centred = channels - channels.mean(axis=0, dtype=np.float64).astype(np.float32)
    products = centred.T @ centred
    energies = products.diagonal()
    # 1 for equal channels and −1 for opposite ones. Near 0 if unrelated, or if one is far weaker.
    likeness = 2 * products / np.maximum(np.add.outer(energies, energies), 1e-30)
    signs = np.ones(len(energies), np.float32)
    for channel in range(1, len(signs)):
        twin = np.abs(likeness[channel, :channel]).argmax()
        if abs(likeness[channel, twin]) > _SAME_SOUND:
            signs[channel] = signs[twin] * np.sign(likeness[channel, twin])
    return signs
