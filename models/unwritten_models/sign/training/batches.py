"""Batches of clips of like length."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from unwritten_models.bucketing import by_length
from unwritten_models.sign.features.store import Features


def bucket(
    lengths: Mapping[str, int], max_positions: int, rng: np.random.Generator | None = None
) -> list[list[str]]:
    """Clip ids in batches of at most `max_positions` with padding; a longer clip goes alone.

    With `rng`, clips of equal length and the batches themselves are shuffled.
    """
    names = list(lengths)
    if rng is not None:
        rng.shuffle(names)
    batches = by_length(names, lengths.__getitem__, max_positions)
    return batches if rng is None else [batches[k] for k in rng.permutation(len(batches))]


def pad(clips: Sequence[Features]) -> tuple[Tensor, Tensor]:
    """Features `(batch, scales, positions, dim)`, and each clip's number of positions."""
    lengths = [len(clip) for clip in clips]
    _, n_scales, dim = clips[0].shape
    padded = np.zeros((len(clips), n_scales, max(lengths), dim), dtype=np.float32)
    for row, clip in zip(padded, clips, strict=True):
        row[:, : len(clip)] = clip.swapaxes(0, 1)
    return torch.from_numpy(padded), torch.tensor(lengths)


def load(
    batches: Sequence[Sequence[str]], read: Callable[[str], Features], device: torch.device
) -> Iterator[tuple[Sequence[str], Tensor, Tensor]]:
    """Each batch with its padded features and lengths. The next is read while this one is used."""
    with ThreadPoolExecutor(max_workers=1) as reader:
        pending = (reader.submit(lambda b: pad([read(name) for name in b]), b) for b in batches)
        upcoming = next(pending, None)
        for batch in batches:
            assert upcoming is not None
            features, lengths = upcoming.result()
            upcoming = next(pending, None)
            yield batch, features.to(device), lengths.to(device)
