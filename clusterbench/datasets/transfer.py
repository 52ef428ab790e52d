"""Run many file operations at once, with one progress bar. The first failure, or Ctrl-C, stops them all."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

from clusterbench.progress import Progress

T = TypeVar("T")


class _Stopped(Exception):
    """A thread cannot be interrupted from outside, so it raises this itself when it next counts its bytes."""


class Transfer:
    def __init__(self, activity: str, total_bytes: int, threads: int, progress: Progress) -> None:
        self.activity, self.total_bytes, self.threads, self.progress = activity, total_bytes, threads, progress
        self._done_bytes = 0
        self._lock = threading.Lock()
        self._stopping = False

    def count(self, done_bytes: int) -> None:
        if self._stopping:
            raise _Stopped
        with self._lock:
            self._done_bytes += done_bytes

    def counted(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self.count(len(block))
            yield block

    def each(self, work: Callable[[T], None], items: Iterable[T]) -> None:
        remaining = iter(items)

        def take_items() -> None:
            while not self._stopping:
                with self._lock:
                    item = next(remaining, None)
                if item is None:
                    return
                work(item)

        with ThreadPoolExecutor(self.threads) as pool:
            try:
                running = {pool.submit(take_items) for _ in range(self.threads)}
                while running:
                    ended, running = wait(running, timeout=0.1, return_when=FIRST_EXCEPTION)
                    for future in ended:
                        future.result()
                    self._report(min(self._done_bytes, self.total_bytes - 1))
            except BaseException:
                self._stopping = True
                raise

    def finish(self) -> None:
        self._report(self.total_bytes)

    def _report(self, done_bytes: int) -> None:
        if self.total_bytes:
            self.progress.update(self.activity, done_bytes, self.total_bytes, "bytes")
