"""Bringing the feature cache up to date for a corpus."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from unwritten_corpus.errors import InputError
from unwritten_corpus.media.footage import Footage
from unwritten_corpus.progress import Progress, duration, log
from unwritten_corpus.storage.digests import digest_of, keyed_fields
from unwritten_models.sign.features.cache import FeatureCache
from unwritten_models.sign.features.preprocessing import Preprocessing
from unwritten_models.sign.features.store import StoredClip

VERSION = 1
"""Raise it when a change to decoding or to a backbone changes the features."""

_LONG_RUN_POSITIONS = 200
_ROW_BYTES = 40


def extract_missing(
    root: Path,
    footage: Sequence[Footage],
    weights: Path,
    weights_version: str,
    preprocessing: Preprocessing,
    cache: FeatureCache,
    ray: str | None = None,
) -> tuple[list[StoredClip], int]:
    """Every clip's entry in the cache, and how many of them had to be extracted.

    `ray` is a cluster's address, or "local". Without it, this process does the work.
    """
    # The framing has already decided the pixels.
    recipe = digest_of(VERSION, weights_version, keyed_fields(preprocessing) | {"framing": None})
    keys = {clip.clip_id: digest_of(recipe, clip.pixels) for clip in footage}

    def find(clip_id: str) -> StoredClip | None:
        return cache.find(keys[clip_id], clip_id, preprocessing.widths, preprocessing.stride)

    cached = {clip_id: find(clip_id) for clip_id in keys}
    missing = {keys[clip.clip_id]: clip for clip in footage if not cached[clip.clip_id]}
    if missing:
        _extract(root, missing, weights, preprocessing, cache, ray)
    stored = []
    for clip_id, clip in cached.items():
        if not (clip := clip or find(clip_id)):
            raise InputError(f"{cache.path(keys[clip_id], clip_id)}: has vanished. Run again.")
        stored.append(clip)
    return stored, len(missing)


def _extract(
    root: Path,
    missing: Mapping[str, Footage],
    weights: Path,
    preprocessing: Preprocessing,
    cache: FeatureCache,
    ray: str | None,
) -> None:
    # Imported here, so that a run with nothing to extract does not load torch.
    from unwritten_models.sign.features.cluster import run_on_ray
    from unwritten_models.sign.features.worker import FeatureWorker, Job, Stretch

    jobs = [
        Job(clip.clip_id, Stretch.of(root, clip), cache.path(key, clip.clip_id))
        for key, clip in missing.items()
    ]
    worker = FeatureWorker(weights, preprocessing)
    n_widths = len(preprocessing.widths)
    positions = sum(preprocessing.positions(clip.n_frames) for clip in missing.values())
    plan = f"Extracting {positions * n_widths:,} windows of {len(jobs):,} clips"
    if positions >= _LONG_RUN_POSITIONS:
        seconds, dim = worker.probe()
        n_bytes = positions * n_widths * (4 * dim + _ROW_BYTES)
        _require_disk(cache.folder, n_bytes)
        plan += f": about {duration(seconds * positions)} on one device like this machine's"
        plan += f", and {n_bytes / 1e9:.2f} GB of disk"
    log.info("%s.", plan)
    progress = Progress("windows", positions * n_widths)

    def advance(n_positions: int) -> None:
        progress.advance(n_positions * n_widths)

    if ray:
        del worker  # Its memory on the GPU is for Ray's workers.
        run_on_ray(ray, jobs, weights, preprocessing, advance)
    else:
        worker.run(jobs, advance)


def _require_disk(folder: Path, n_bytes: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder).free) < n_bytes:
        raise InputError(
            f"{folder}: the features need {n_bytes / 1e9:.2f} GB and the disk has "
            f"{free / 1e9:.2f} GB free. Free some, or set output to another disk."
        )
