"""What this machine has room for, and how much of that is one run's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from unwritten_assets.engine.store import Store
from unwritten_models.cores import n_cores

STEP_BYTES = 2 * 10**9
"""The memory that is set aside for each step."""

PATIENCE_S = 8.0
"""About what two workers spend on imports. Unless `jobs` is set, a shorter run starts none."""

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def default_jobs() -> int:
    return max(1, min(n_cores(), free_bytes() // STEP_BYTES))


def free_bytes() -> int:
    """Within any limit that a container or a cluster's scheduler has set."""
    return min([int(psutil.virtual_memory().available), *_room_in_groups()])


@contextmanager
def seated(store: Store) -> Iterator[None]:
    """Count as one of the runs that share the cores. The system frees a killed run's seat."""
    seat = next(lock for lock in _seats(store) if _take(lock))
    try:
        yield
    finally:
        seat.release()


def n_seated(store: Store) -> int:
    """How many of the project's runs are computing."""
    n_taken = 0
    for seat in takewhile(lambda lock: Path(lock.lock_file).exists(), _seats(store)):
        if _take(seat):
            seat.release()
        else:
            n_taken += 1
    return n_taken


def _seats(store: Store) -> Iterator[FileLock]:
    return (store.lock(f"seat-{number}") for number in count())


def _take(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


def _room_in_groups() -> Iterator[int]:
    """For each control group (version 2) that we are in and that has a limit."""
    try:
        own = Path(_MEMBERSHIP.read_text().partition("0::/")[2].strip())
    except OSError:
        return
    for group in (_GROUPS / name for name in (own, *own.parents)):
        # A group with no limit says "max". Cached files do not count, since they give way.
        with suppress(OSError, ValueError, KeyError):
            used = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
            yield int((group / "memory.max").read_text()) - int(used["anon"])
