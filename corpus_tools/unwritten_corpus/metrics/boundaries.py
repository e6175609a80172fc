"""Word discovery, scored on boundaries. Each function counts one utterance.

All return right, proposed, found and gold boundaries.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from unwritten_corpus.metrics.bootstrap import Counts, precision_recall, ratio

Times = Sequence[tuple[float, float]]

_TOLERANCE_MS = 30
_MERGE_MS = 5


def paper_counts(proposed: Times, gold: Times) -> Sequence[int]:
    """The 2017 evaluator's count: edges included, and no one-to-one matching."""
    theirs = np.unique(gold)
    ours = np.unique(np.clip(np.ravel(proposed), gold[0][0], gold[-1][1]))
    near = np.abs(theirs[:, None] - ours) < _TOLERANCE_MS / 1000
    return int(near.any(axis=0).sum()), len(ours), int(near.any(axis=1).sum()), len(theirs)


def strict_time_counts(proposed: Times, gold: Times) -> Sequence[int]:
    """Inner boundaries only, in whole milliseconds, matched one to one."""
    first_ms = round(gold[0][0] * 1000)
    last_ms = round(gold[-1][1] * 1000)
    ours, theirs = (_inner_ms(times, first_ms, last_ms) for times in (proposed, gold))
    # On a line, pairing the earliest two that are close enough gives the largest matching.
    right = i = j = 0
    while i < len(ours) and j < len(theirs):
        if abs(ours[i] - theirs[j]) < _TOLERANCE_MS:
            right += 1
            i += 1
            j += 1
        elif ours[i] < theirs[j]:
            i += 1
        else:
            j += 1
    return right, len(ours), right, len(theirs)


def strict_symbol_counts(proposed: Iterable[int], gold: Iterable[int]) -> Sequence[int]:
    """Inner cuts, as positions between symbols."""
    ours, theirs = set(proposed), set(gold)
    right = len(ours & theirs)
    return right, len(ours), right, len(theirs)


def spread_over_folds(counts: Counts, folds: Sequence[int]) -> Counts:
    """`(..., items, 4)` as `(..., items, folds × 4)`, each item's counts under its fold."""
    member = np.eye(max(folds) + 1)[list(folds)]
    return (member[:, :, None] * counts[..., None, :]).reshape(*counts.shape[:-1], -1)


def aggregate_boundaries(sums: Counts) -> dict[str, Counts]:
    """P, R and F within each fold that has gold boundaries, each then averaged."""
    by_fold = sums.reshape(len(sums), -1, 4)
    n_folds = (by_fold[..., 3] > 0).sum(axis=1)
    scores = precision_recall("boundary", by_fold)
    return {metric: ratio(values.sum(axis=1), n_folds) for metric, values in scores.items()}


def _inner_ms(times: Times, first_ms: int, last_ms: int) -> list[int]:
    kept = [first_ms]
    for time_ms in sorted({round(time * 1000) for span in times for time in span}):
        if time_ms - kept[-1] >= _MERGE_MS and last_ms - time_ms >= _MERGE_MS:
            kept.append(time_ms)
    return kept[1:]
