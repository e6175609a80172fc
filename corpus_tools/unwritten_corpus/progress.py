"""Progress and time left, for work that takes long."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("unwritten")

_REPORT_EVERY_S = 10


class Progress:
    """Logs every few seconds how much of `total` is done. Quick work stays silent."""

    def __init__(self, what: str, total: int) -> None:
        self._what = what
        self._total = total
        self._done = 0.0
        self._started = self._reported = time.monotonic()

    def advance(self, amount: float = 1, note: str = "") -> None:
        self._done += amount
        now = time.monotonic()
        if now - self._reported >= _REPORT_EVERY_S and 0 < self._done < self._total:
            self._reported = now
            left_s = (now - self._started) / self._done * (self._total - self._done)
            state = f"{self._done:,.0f} of {self._total:,} {self._what}, {duration(left_s)} left"
            log.info("%s%s", state, note and f" ({note})")


def tracked(items: Sequence[T], what: str) -> Iterator[T]:
    """`items`, with progress logged as they are used."""
    progress = Progress(what, len(items))
    for item in items:
        yield item
        progress.advance()


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
