"""Which files are recordings, and which of those are video."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Literal

from unwritten_corpus.storage.digests import signature
from unwritten_corpus.storage.files import is_picture

MediaKind = Literal["audio", "video"]

# Both in order of preference, for a recording that is there in several forms.
_AUDIO = (
    *(".wav", ".flac", ".aiff", ".aif", ".bwf", ".w64", ".caf", ".m4a", ".ogg", ".oga", ".opus"),
    *(".mp3", ".aac", ".wma", ".mp2", ".amr", ".3ga", ".au", ".sph"),
)
_VIDEO = (
    *(".mp4", ".mov", ".mkv", ".m4v", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv"),
    *(".ogv", ".flv", ".mxf", ".dv", ".vob"),
)
_PREFERENCE = {suffix: k for k, suffix in enumerate((*_AUDIO, *_VIDEO))}
SPAN = re.compile(r"span=(\d+)_stride=(\d+)")
"""The TSPNet authors' name for the folder of the features of one width."""

FEATURE_SUFFIXES = (".npy", ".pt", ".pth", ".parquet")
_ARRAYS = (".pose", *FEATURE_SUFFIXES)
# Corpora hold these by the thousand, so FFmpeg is not asked about them.
_NEVER_MEDIA = (
    *(".eaf", ".textgrid", ".srt", ".vtt", ".txt", ".lab", ".csv", ".tsv", ".xlsx", ".xml"),
    *(".json", ".md", ".pdf", ".docx", ".zip", *_ARRAYS, ".py"),
    *(".flextext", ".meta", ".session"),
)


def kind_by_name(name: str | Path) -> MediaKind | None:
    suffix = Path(name).suffix.lower()
    if suffix in _AUDIO:
        return "audio"
    return "video" if suffix in _VIDEO else None


def is_array(name: str | Path) -> bool:
    """Whether it is named as a file of keypoints or features, which stand in for video."""
    return Path(name).suffix.lower() in _ARRAYS


def media_kind(path: Path) -> MediaKind | None:
    """None for a file that is no recording. FFmpeg is asked where the name does not say."""
    if kind := kind_by_name(path):
        return kind
    if is_picture(path.name) or path.suffix.lower() in _NEVER_MEDIA:
        return None
    kinds = tracks(path)
    return "video" if "video" in kinds else next(iter(kinds), None)


def preference(path: Path) -> int:
    """Lower for the better form of a recording: sound before video, lossless before lossy."""
    return _PREFERENCE.get(path.suffix.lower(), len(_PREFERENCE))


def tracks(path: Path) -> frozenset[MediaKind]:
    """The kinds of track that FFmpeg finds in a file's header."""
    stamp = signature(path)
    return _tracks(path, stamp) if stamp else frozenset()


@lru_cache(maxsize=50_000)
def _tracks(path: Path, _signature: str) -> frozenset[MediaKind]:
    import av

    from unwritten_corpus.media.containers import open_container

    kinds: set[MediaKind] = set()
    try:
        with open_container(path) as container:
            name = container.format.name
            streams = container.streams
            # FFmpeg also "plays" playlists, single pictures and text, and an album's cover.
            if name in ("concat", "hls", "tty", "image2") or name.endswith("_pipe"):
                return frozenset()
            if any(stream.codec_context and stream.rate for stream in streams.audio):
                kinds.add("audio")
            cover = av.stream.Disposition.attached_pic
            if any(s.codec_context and not s.disposition & cover for s in streams.video):
                kinds.add("video")
    except (av.FFmpegError, OSError, ValueError):
        return frozenset()
    return frozenset(kinds)
