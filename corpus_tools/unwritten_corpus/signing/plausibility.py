"""Whether a clip can hold signing at all, and as much as its text says."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_MOST_WORDS_PER_S = 10
_SPARE_WORDS = 2
_STILL_SHARE = 0.1
_ROUNDING = 1e-4


def is_too_short(duration_s: float, n_words: int) -> bool:
    return n_words > _SPARE_WORDS + _MOST_WORDS_PER_S * duration_s


def feature_change(rows: NDArray[np.float32]) -> float | None:
    """How far the vectors `(positions, dim)` stray from their mean. None for a single one."""
    if len(rows) < 2:
        return None
    change = float(np.linalg.norm(rows - rows.mean(axis=0)))
    return change / len(rows) ** 0.5 if change > _ROUNDING * np.linalg.norm(rows) else 0.0


def still_features(changes: Sequence[float | None]) -> list[bool]:
    """Features have no unit, so each clip's change is set against what is usual in its corpus."""
    usual = float(np.median([change for change in changes if change] or [0]))
    return [change is not None and change <= _STILL_SHARE * usual for change in changes]
