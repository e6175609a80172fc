"""Opening a media file with FFmpeg, for its pictures or for its sound."""

from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from unwritten_corpus.media.wav_headers import is_unclosed_wav


def open_container(path: Path) -> InputContainer:
    # A playlist posing as a recording could otherwise make FFmpeg open the network.
    options = {"protocol_whitelist": "file"}
    if is_unclosed_wav(path):
        options["ignore_length"] = "1"
    return av.open(str(path.absolute()), metadata_errors="ignore", container_options=options)


def clock_start_s(container: InputContainer) -> Fraction:
    """The timestamp that a player shows as 0, which is where annotations and subtitles count from.

    Stamps below 0 belong to an audio codec's lead-in, which is not played.
    """
    return Fraction(max(container.start_time or 0, 0), av.time_base)
