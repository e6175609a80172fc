"""HDR pictures (BT.2100: HLG and PQ) as an ordinary camera would have taken them (BT.709).

FFmpeg's own conversion shifts saturated colours, and takes seconds to set up.
"""

from functools import cache

import av
import numpy as np
from numpy.typing import NDArray

# The codes of ITU-T H.273, which FFmpeg uses.
_PQ = 16
_HLG = 18
_BT709 = 1
_DISPLAY_P3 = 12
_BT2020 = 9

_TO_BT709 = {
    _BT709: ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)),
    _DISPLAY_P3: ((1.2249, -0.2249, 0.0), (-0.0421, 1.0421, 0.0), (-0.0196, -0.0786, 1.0982)),
    _BT2020: ((1.6605, -0.5876, -0.0729), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1188)),
}
"""From linear RGB in each set of primaries."""

_WHITE_NITS = 203
"""How bright a white sheet of paper is in HDR."""
_KNEE = 0.8
"""Light above this share of white is compressed, so that highlights keep some detail."""
_SDR_GAMMA = 2.4
_STEPS_TO_WHITE = 1 << 15
_BRIGHTEST = 8 * _STEPS_TO_WHITE
_STRIP_ROWS = 32


def to_rgb(frame: av.VideoFrame) -> NDArray[np.uint8]:
    """`(height, width, 3)` in standard dynamic range. Other frames than HDR are only unpacked."""
    if frame.color_trc not in (_PQ, _HLG):
        return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
    signal = np.asarray(frame.to_ndarray(format="rgb48le"), np.uint16)
    matrix = _TO_BT709.get(frame.color_primaries, _TO_BT709[_BT2020])
    rgb = np.empty(signal.shape, np.uint8)
    # Strips stay in the processor's cache. Plain sums, unlike BLAS, round alike on any machine.
    for top in range(0, len(signal), _STRIP_ROWS):
        rows = slice(top, top + _STRIP_ROWS)
        red, green, blue = _light(frame.color_trc).take(np.moveaxis(signal[rows], 2, 0))
        for colour, (from_red, from_green, from_blue) in enumerate(matrix):
            light = from_red * red + from_green * green + from_blue * blue
            rgb[rows, :, colour] = _sdr_levels().take(light.astype(np.intp), mode="clip")
    return rgb


@cache
def _light(curve: int) -> NDArray[np.float32]:
    """For each 16-bit level, the light that a display gives, in steps."""
    signal = np.linspace(0, 1, 1 << 16)
    if curve == _PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        # A display of 1,000 nits. Its gamma acts on each colour, as an SDR display's does.
        nits = 1000 * scene**1.2
    return np.asarray(nits / _WHITE_NITS * _STEPS_TO_WHITE, np.float32)


@cache
def _sdr_levels() -> NDArray[np.uint8]:
    """For each step of light, the 8-bit level that shows it."""
    light = np.arange(_BRIGHTEST) / _STEPS_TO_WHITE
    excess = np.maximum(light - _KNEE, 0)
    room = 1 - _KNEE
    shown = np.minimum(light, _KNEE) + room * excess / (room + excess)
    return np.asarray(np.rint(255 * shown ** (1 / _SDR_GAMMA)), np.uint8)
