"""The cache of features: a Parquet file for each clip, under a key made from its footage."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from unwritten_corpus.storage.digests import digest_of
from unwritten_corpus.storage.memo import Memo
from unwritten_models.sign.features.store import (
    StoredClip,
    clip_path,
    read_blocks,
    write_features,
)


class FeatureCache:
    """A file holds its clip's id, so the same footage under another id gets a copy of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._verified = Memo(folder / "verified.memo")

    def path(self, key: str, clip_id: str) -> Path:
        return clip_path(self.folder / key[:2] / key, clip_id)

    def find(
        self, key: str, clip_id: str, widths: tuple[int, ...], stride: int
    ) -> StoredClip | None:
        """None if the features are absent or damaged, under this id and under any other."""
        path = self.path(key, clip_id)
        if not (shape := self._shape(path)):
            for other in _copies(path.parent):
                if shape := self._shape(other):
                    write_features(path, clip_id, read_blocks(other, len(widths)), widths, stride)
                    break
            else:
                return None
        n_rows, dim = shape
        return StoredClip(clip_id, key, n_rows // len(widths), widths, stride, dim)

    def _shape(self, path: Path) -> list[int] | None:
        """Rows and dimension. A file is read through once; then its size and time vouch for it."""
        try:
            status = path.stat()
            seal = digest_of(path.parts[-2:], status.st_size, status.st_mtime_ns)
            if shape := self._verified.get(seal):
                return list(shape)
            shapes = [block.shape for block in read_blocks(path, 1)]
            shape = [sum(rows for rows, _, _ in shapes), shapes[0][-1]]
        except (OSError, pa.ArrowException, LookupError):
            return None
        self._verified.put(seal, shape)
        return shape


def _copies(folder: Path) -> Iterator[Path]:
    """Lazily, since the first is nearly always sound and there may be thousands."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        yield from (Path(entry) for entry in entries if not entry.name.startswith("."))
