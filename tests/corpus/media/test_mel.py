import librosa
import numpy as np
import pytest

from unwritten_corpus.media.mel import mel_bands


@pytest.mark.parametrize(("n_fft", "n_bands", "lowest_hz"), [(512, 40, 60), (400, 80, 0)])
def test_the_filters_are_librosas_to_the_last_bit(n_fft, n_bands, lowest_hz):
    theirs = librosa.filters.mel(sr=16_000, n_fft=n_fft, n_mels=n_bands, fmin=lowest_hz)
    np.testing.assert_array_equal(mel_bands(n_fft, n_bands, lowest_hz), theirs)
