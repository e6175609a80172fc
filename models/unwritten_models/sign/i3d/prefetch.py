"""Reading streams ahead of their consumer, so that decoding overlaps compute."""

import copy
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


def prefetched(
    streams: Iterable[Iterable[T]], n_threads: int, capacity: int
) -> Generator[Iterator[T]]:
    """`streams`, with up to `n_threads` of them being read, each `capacity` items ahead at most.

    An exception arrives where it would have without threads. Taking the next stream abandons the
    one before, and closing this generator stops every thread and waits for it.
    """
    readers: deque[_Reader[T]] = deque()
    remaining = iter(streams)
    failure = None
    try:
        while True:
            while failure is None and len(readers) < n_threads:
                try:
                    readers.append(_Reader(next(remaining), capacity))
                except Exception as error:
                    failure = error
            if not readers:
                break
            yield iter(readers[0])
            readers.popleft().stop()
        if failure is not None and not isinstance(failure, StopIteration):
            raise failure
    finally:
        for reader in readers:
            reader.stop()


class _Reader(Generic[T]):
    def __init__(self, stream: Iterable[T], capacity: int) -> None:
        self._items: deque[T] = deque()
        self._changed = threading.Condition()
        self._ended = self._stopped = False
        self._error: BaseException | None = None
        self._thread = threading.Thread(
            target=self._read, args=(stream, capacity), name="unwritten-prefetch", daemon=True
        )
        self._thread.start()

    def __iter__(self) -> Iterator[T]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._ended)
                if not self._items:
                    break
                item = self._items.popleft()
                self._changed.notify()
            yield item
        if self._error:
            raise self._error

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        # The garbage collector can close an abandoned consumer from any thread, even this one.
        if self._thread is not threading.current_thread():
            self._thread.join()

    def _read(self, stream: Iterable[T], capacity: int) -> None:
        try:
            items = iter(stream)
            for item in items:
                with self._changed:
                    self._items.append(copy.copy(item))  # A decoder may use its buffer again.
                    self._changed.notify()
                    self._changed.wait_for(lambda: len(self._items) < capacity or self._stopped)
                if self._stopped:
                    break
            if isinstance(items, Generator):
                items.close()
        except BaseException as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
