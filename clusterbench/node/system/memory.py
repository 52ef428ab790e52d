"""What this process's control groups say about memory. Both versions of cgroups are in use at sites."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import NamedTuple

from .cpus import read_text

KILL_COUNTERS = ("memory.events", "memory.oom_control")  # version 2, and version 1
UNLIMITED = 1 << 60


class Counters(NamedTuple):
    kills: int  # of processes in our own group, for want of memory
    limit_hits: int  # of our group or any above it


def counters() -> Counters:
    kills, limit_hits = _counter_files()
    return Counters(sum(kills_in(read_text(file)) for file in kills), sum(_numbers(limit_hits)))


@functools.cache
def _counter_files() -> tuple[list[Path], list[Path]]:
    """They are read before every command, so those that this kernel lacks are ruled out once."""
    return _files(_groups()[:1], *KILL_COUNTERS), _files(_groups(), "memory.failcnt", "memory.memsw.failcnt")


def kills_in(counter_file: str) -> int:
    return sum(map(int, re.findall(r"^oom_kill (\d+)$", counter_file, re.MULTILINE)))


def limit() -> int:
    """In megabytes; 0 if there is none."""
    least = min(_numbers(_files(_groups(), "memory.max", "memory.limit_in_bytes")), default=UNLIMITED)
    return least >> 20 if least < UNLIMITED else 0


def _files(groups: list[Path], *names: str) -> list[Path]:
    return [group / name for group in groups for name in names if read_text(group / name)]


def _numbers(files: list[Path]) -> list[int]:
    return [int(text) for file in files if (text := read_text(file)).isdigit()]


@functools.cache
def _groups() -> list[Path]:
    """Our own, and then each that holds it."""
    listing = read_text("/proc/self/cgroup")
    for pattern, root in ((r"^\d+:memory:/(.*)", "/sys/fs/cgroup/memory"), (r"^0::/(.*)", "/sys/fs/cgroup")):
        if own := re.search(pattern, listing, re.MULTILINE):
            return [root / name for name in (Path(own[1]), *Path(own[1]).parents)]
    return []
