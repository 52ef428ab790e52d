"""Keeping Python's search for cycles out of work that makes many small objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """That search would take most of a large run's time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.freeze()  # this and the next make the new objects count as old, or all would be searched at once
            gc.unfreeze()
            gc.enable()
