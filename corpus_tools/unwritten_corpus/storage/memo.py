"""Small results remembered between runs, by a key made from everything they depend on."""

import json
import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from unwritten_corpus.storage.files import atomically

_recordings: dict[int, dict[Path, set[str]]] = {}


class Memo:
    """A file of checksummed JSON lines that grows until it is pruned.

    A line is appended in one write, so processes can share the file. One that a crash or a full
    disk left damaged fails its checksum, and its result is simply computed again.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._values: dict[bytes, bytes] = {}
        for line in path.read_bytes().split(b"\n") if path.exists() else []:
            checksum, _, entry = line.partition(b" ")
            if checksum == _checksum(entry):
                key, _, self._values[key] = entry.partition(b" ")

    def get(self, key: str) -> Any:
        """The value, or None."""
        self._note(key)
        return json.loads(self._values.get(key.encode(), b"null"))

    def put(self, key: str, value: Any) -> None:
        self._note(key)
        encoded = self._values[key.encode()] = json.dumps(value, separators=(",", ":")).encode()
        entry = b"%s %s" % (key.encode(), encoded)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            os.write(descriptor, b"\n%s %s" % (_checksum(entry), entry))
        finally:
            os.close(descriptor)

    def count_besides(self, keys: Container[str]) -> int:
        return sum(key.decode() not in keys for key in self._values)

    def prune(self, keys: Container[str]) -> None:
        """Forget all but `keys`."""
        self._values = {key: value for key, value in self._values.items() if key.decode() in keys}
        entries = (b"%s %s" % pair for pair in self._values.items())
        with atomically(self._path) as draft:
            draft.write_bytes(b"".join(b"\n%s %s" % (_checksum(e), e) for e in entries))

    def _note(self, key: str) -> None:
        for used in _recordings.values():
            used.setdefault(self._path, set()).add(key)


@contextmanager
def recording_keys() -> Iterator[dict[Path, set[str]]]:
    """Collects the keys that are asked of each memo, or put in it, in any thread."""
    used: dict[Path, set[str]] = {}
    _recordings[id(used)] = used
    try:
        yield used
    finally:
        del _recordings[id(used)]


def _checksum(entry: bytes) -> bytes:
    return xxhash.xxh3_64_hexdigest(entry).encode()
