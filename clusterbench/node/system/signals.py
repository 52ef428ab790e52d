"""Signals only set flags, and every wait wakes for them, so a worker never stops halfway through a record."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
from collections.abc import Iterator, Sequence

from ..faults import Stopped

_STOPPING = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
LONGEST_WAIT = 1e6  # seconds; select overflows on an absurd timeout
received: set[int] = set()
_wakeup: list[int] = []


def install() -> None:
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    _wakeup[:] = [readable]
    for number in (*_STOPPING, signal.SIGCONT, signal.SIGCHLD):
        signal.signal(number, lambda number, _: received.add(number))


def check() -> None:
    if received & _STOPPING:
        raise Stopped


def wait(descriptors: Sequence[int], timeout: float | None) -> bool:
    """Return when there is input, a signal arrives (as when a child ends) or the time is up. True for input."""
    check()
    ready = select.select([*descriptors, *_wakeup], [], [], timeout and min(timeout, LONGEST_WAIT))[0]
    for descriptor in set(ready).intersection(_wakeup):
        os.read(descriptor, 4096)
    check()
    return not set(ready).isdisjoint(descriptors)


def sleep(seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        wait([], left)


def ticks(patience: float, pause: float) -> Iterator[None]:
    """For polling: yields at once, then after each pause, until the patience is spent."""
    end = time.monotonic() + patience
    yield
    while time.monotonic() < end:
        sleep(pause)
        yield


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """For what must be done on the way out."""
    earlier = received & _STOPPING
    received.difference_update(earlier)
    try:
        yield
    finally:
        received.update(earlier)
