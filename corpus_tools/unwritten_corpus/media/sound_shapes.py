"""How long a recording is and how many channels it has, from its header."""

from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from unwritten_corpus.errors import InputError
from unwritten_corpus.storage.digests import signature


@dataclass(frozen=True)
class SoundShape:
    """`duration_s` is None where the header does not say."""

    n_channels: int
    duration_s: float | None


def sound_shape(path: Path) -> SoundShape | None:
    """None for a file that does not open, which is reported where it is decoded."""
    return _shape(path, signature(path))


@lru_cache(maxsize=50_000)
def _shape(path: Path, _signature: str) -> SoundShape | None:
    from unwritten_corpus.media.sound_files import open_sound

    with suppress(InputError), closing(open_sound(path)) as sound:
        return SoundShape(sound.n_channels, sound.duration_s)
    return None
