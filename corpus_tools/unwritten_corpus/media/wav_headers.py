"""Telling a WAV file whose recorder stopped before it wrote the final length into the header."""

import os
import struct
from pathlib import Path

_RIFF_HEADER_BYTES = 12
_CHUNK_HEADER = struct.Struct("<4sI")
_TRAILERS = (b"LIST", b"ID3", b"id3", b"TAG", b"APETAGEX")
"""Metadata that may follow the sound without a true chunk size."""


def is_unclosed_wav(path: Path) -> bool:
    """Whether sound, and not metadata, follows the place where the header says that it ends."""
    with path.open("rb") as file:
        riff = file.read(_RIFF_HEADER_BYTES)
        if not (riff.startswith((b"RIFF", b"RF64")) and riff.endswith(b"WAVE")):
            return False
        long_size = None
        while len(header := file.read(_CHUNK_HEADER.size)) == _CHUNK_HEADER.size:
            name, n_bytes = _CHUNK_HEADER.unpack(header)
            start = file.tell()
            if name == b"ds64":  # RF64 has the sound's size here, after the file's.
                long_size = int.from_bytes(file.read(16)[8:], "little")
            if name == b"data":
                n_left = path.stat().st_size - start - (n_bytes if long_size is None else long_size)
                file.seek(-max(n_left, 0), os.SEEK_END)
                after = file.read(_CHUNK_HEADER.size + 1)
                # A chunk of odd size should be padded by a byte. Not every program does that.
                return _is_sound(after, n_left) and _is_sound(after[1:], n_left - 1)
            file.seek(start + n_bytes + n_bytes % 2)
    return False


def _is_sound(head: bytes, n_left: int) -> bool:
    """`head` opens the last `n_left` bytes of the file."""
    if len(head) < _CHUNK_HEADER.size or head.startswith(_TRAILERS):
        return False
    name, n_bytes = _CHUNK_HEADER.unpack_from(head)
    is_name = name.isascii() and name.decode().isprintable()
    return not (is_name and _CHUNK_HEADER.size + n_bytes <= n_left)
