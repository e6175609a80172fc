"""From counts per item to scores with intervals, and to tests of their differences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.float64]
Aggregate = Callable[[Counts], dict[str, Counts]]
"""From summed counts `(samples, counts)` to each metric's values `(samples,)`."""

RESAMPLES = 1000

_BLOCKS = 20
_Z_95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A score and its 95% bootstrap interval over items."""

    value: float
    low: float | None = None
    high: float | None = None


def estimate(counts: Counts, aggregate: Aggregate) -> dict[str, Estimate]:
    """Score `(items, counts)`, or the mean over the runs of `(runs, items, counts)`.

    With several runs, each F-score also gets its standard deviation over them, as METRIC_sd.
    Every system with the same number of items gets the same resamples.
    """
    runs = counts.reshape(-1, *counts.shape[-2:])
    n_items = runs.shape[1]
    resampled = (times @ runs for times in np.array_split(_resamples(RESAMPLES, n_items), _BLOCKS))
    sums = np.concatenate([runs.sum(axis=1, keepdims=True), *resampled], axis=1)
    scored = [aggregate(run) for run in sums]
    estimates = {}
    for metric in scored[0]:
        values = np.mean([run[metric] for run in scored], axis=0)
        low, high = np.percentile(values[1:], [2.5, 97.5]).tolist()
        # One item resamples to itself, and an interval of no width would claim certainty.
        value = float(values[0])
        estimates[metric] = Estimate(value, low, high) if n_items > 1 else Estimate(value)
        if len(runs) > 1 and metric.endswith("_f"):
            estimates[f"{metric}_sd"] = Estimate(
                float(np.std([run[metric][0] for run in scored], ddof=1))
            )
    if len(runs) > 1:
        estimates["seeds"] = Estimate(len(runs))
    return estimates


def share(n_hits: int, n_items: int) -> Estimate:
    """A percentage with Wilson's interval. A bootstrap's has no width at 0 and at 100."""
    centre = n_hits + _Z_95**2 / 2
    reach = _Z_95 * (n_hits * (n_items - n_hits) / n_items + _Z_95**2 / 4) ** 0.5
    low, high = (100 * (centre + side * reach) / (n_items + _Z_95**2) for side in (-1, 1))
    return Estimate(100 * n_hits / n_items, max(low, 0.0), min(high, 100.0))


def paired_p_values(one: Counts, other: Counts, aggregate: Aggregate) -> dict[str, float]:
    """How often each metric differs as much when two systems swap items at random.

    This is approximate randomisation. Unlike a paired bootstrap, it finds nothing in a
    difference that rests on a few items.
    """
    rng = np.random.default_rng(0)
    difference = other - one
    shape = RESAMPLES // _BLOCKS, len(one)
    swapped = [rng.integers(2, size=shape) @ difference for _ in range(_BLOCKS)]
    moved = np.concatenate([np.zeros_like(one[:1]), *swapped])
    ours = aggregate(one.sum(axis=0) + moved)
    theirs = aggregate(other.sum(axis=0) - moved)
    gaps = {metric: np.abs(ours[metric] - theirs[metric]) for metric in ours}
    return {metric: float(np.mean(gap >= gap[0] - 1e-9)) for metric, gap in gaps.items()}


@lru_cache(maxsize=8)
def _resamples(n_resamples: int, n_items: int) -> NDArray[np.uint8]:
    """How many times each resample holds each item, `(resamples, items)`."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(n_items, size=n_items) for _ in range(n_resamples))
    return np.array([np.bincount(draw, minlength=n_items).astype(np.uint8) for draw in draws])


def ratio(numerator: Counts, denominator: Counts) -> Counts:
    """The quotient, or 0 where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def precision_recall(name: str, sums: Counts) -> dict[str, Counts]:
    """NAME_p, NAME_r and NAME_f from `(..., 4)`: right, proposed, found and gold."""
    p = ratio(sums[..., 0], sums[..., 1])
    r = ratio(sums[..., 2], sums[..., 3])
    return {f"{name}_p": 100 * p, f"{name}_r": 100 * r, f"{name}_f": 200 * ratio(p * r, p + r)}
