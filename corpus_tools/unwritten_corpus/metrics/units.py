"""How well acoustic units agree with grapheme windows, frame by frame."""

from collections.abc import Iterable

import pandas as pd
from scipy.stats import entropy

from unwritten_corpus.records import Interval, Tier


def unit_nmi(units: Tier, windows: Tier, utterance_ids: Iterable[str]) -> float:
    """Mutual information over the mean of the two entropies, in percent.

    It counts the 10 ms frames that have both a unit and a grapheme. Letter case is ignored.
    """
    pairs: list[tuple[str, str]] = []
    for name in utterance_ids:
        unit_at = _labels(units.get(name, []))
        letter_at = _labels(windows.get(name, []))
        pairs += [(unit_at[k], letter.lower()) for k, letter in letter_at.items() if k in unit_at]
    if not pairs:
        return 0
    frames = pd.DataFrame(pairs, columns=["unit", "letter"])
    together = entropy(frames.value_counts(sort=False))
    apart = sum(entropy(frames[side].value_counts(sort=False)) for side in ("unit", "letter"))
    return float(200 * (1 - together / apart)) if apart else 0


def _labels(intervals: Iterable[Interval]) -> dict[int, str]:
    return {frame: interval.label for interval in intervals for frame in range(*interval.frames)}
