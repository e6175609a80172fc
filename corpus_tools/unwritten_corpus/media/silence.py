"""Telling that an utterance holds nothing to hear.

This asks less than `pauses.find_speech`, which gives up on speech in loud noise. Any doubt counts
as sound, since a silent utterance gets no results.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion, median_filter

from unwritten_corpus.media.audio import MEL_BANDS, Samples
from unwritten_corpus.pauses import DIGITAL_SILENCE_DB, SYLLABLE_FRAMES

_REGIONS = 5
_RANGE_DB = 50
"""Bands this far below the strongest hold only what a codec left there."""
_MIN_RISE_DB = 3.3
"""Steady noise stays under this in every region of the spectrum, even over five minutes."""
_LOUD_RMS = 0.01
_PITCH_HEIGHT_DB = 10
_PITCH_FLUTTER_DB = 2.0
"""A pitch stands above the other bands. Rumble does too, but flutters from frame to frame."""
_SHORT_FRAMES = 40


def is_silent(samples: Samples, log_mel: NDArray[np.float32]) -> bool:
    """Whether there is only digital silence, hiss, hum or clicks."""
    live = log_mel.max(axis=1) > DIGITAL_SILENCE_DB
    # A frame beside digital silence or an end of the utterance is part silence.
    inside = log_mel[binary_erosion(live, iterations=2)]
    is_loud = samples.std() > _LOUD_RMS
    if len(inside) < _SHORT_FRAMES and is_loud:
        return False
    if len(inside) < SYLLABLE_FRAMES // 2:
        return True
    usual = np.median(inside, axis=0)
    has_peak = usual.max() - np.median(usual) > _PITCH_HEIGHT_DB
    # A held vowel is steady too.
    if is_loud and has_peak and inside[:, usual.argmax()].std() < _PITCH_FLUTTER_DB:
        return False
    audible = np.maximum(inside, usual.max() - _RANGE_DB)
    regions = audible.reshape(-1, _REGIONS, MEL_BANDS // _REGIONS).mean(axis=2)
    sustained = median_filter(regions, (SYLLABLE_FRAMES, 1), mode="mirror")
    rise_db = sustained.max(axis=0) - np.percentile(sustained, 25, axis=0)
    return bool(rise_db.max() < _MIN_RISE_DB)
