"""Using every core for work that comes in many small pieces."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

from numba import config
from threadpoolctl import threadpool_limits

N_THREADS: int = min(config.NUMBA_NUM_THREADS, 8)  # type: ignore[attr-defined]


def serial_blas() -> AbstractContextManager[object]:
    """BLAS's threads gain nothing on small products, and beside other work triple their time."""
    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits


@contextmanager
def all_cores() -> Iterator[Executor]:
    """Threads for compiled code. Callers keep their results the same for any number of them."""
    with serial_blas(), ThreadPoolExecutor(N_THREADS) as pool:
        yield pool
