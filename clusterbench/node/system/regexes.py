"""Stopping a user's regex that backtracks without end, as `(a+)+=` does on a long line."""

from __future__ import annotations

import functools
import gc
import re
import signal
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
SECONDS, SECONDS_PER_CHARACTER = 2, 1e-6  # of CPU time; a sound regex takes a hundredth of that
_given_up: set[str] = set()


class TooSlow(Exception):
    def __init__(self, regex: str) -> None:
        super().__init__(f"the regex '{regex[:200]}' takes too long; avoid a repeat within a repeat, such as (a+)+")


def search(regex: str, text: str) -> bool:
    return bool(within_time(regex, text, lambda: re.search(regex, text, re.MULTILINE)))


def within_time(regex: str, text: str, match: Callable[[], T]) -> T:
    """Raises TooSlow, and from then on at once for that regex. Only the main thread can be stopped."""
    if regex in _given_up:
        raise TooSlow(regex)
    if threading.current_thread() is not threading.main_thread():
        return match()
    _install_handler()
    was_collecting = gc.isenabled()
    gc.disable()  # in a large run, one search for garbage can take longer than a regex may
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS + SECONDS_PER_CHARACTER * len(text))
    try:
        return match()
    except TimeoutError:
        _given_up.add(regex)
        raise TooSlow(regex) from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if was_collecting:
            gc.enable()


@functools.cache
def _install_handler() -> None:
    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
