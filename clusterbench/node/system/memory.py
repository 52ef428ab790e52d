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
    groups = _groups()
    kills = sum(kills_in(read_text(group / name)) for group in groups[:1] for name in KILL_COUNTERS)
    return Counters(kills, sum(_numbers(groups, "memory.failcnt", "memory.memsw.failcnt")))


def kills_in(counter_file: str) -> int:
    return sum(map(int, re.findall(r"^oom_kill (\d+)$", counter_file, re.MULTILINE)))


def limit() -> int:
    """In megabytes; 0 if there is none."""
    least = min(_numbers(_groups(), "memory.max", "memory.limit_in_bytes"), default=UNLIMITED)
    return least >> 20 if least < UNLIMITED else 0


def _numbers(groups: list[Path], *names: str) -> list[int]:
    return [int(text) for group in groups for name in names if (text := read_text(group / name)).isdigit()]


@functools.cache
def _groups() -> list[Path]:
    """Our own, and then each that holds it."""
    listing = read_text("/proc/self/cgroup")
    for pattern, root in ((r"^\d+:memory:/(.*)", "/sys/fs/cgroup/memory"), (r"^0::/(.*)", "/sys/fs/cgroup")):
        if own := re.search(pattern, listing, re.MULTILINE):
            return [root / name for name in (Path(own[1]), *Path(own[1]).parents)]
    return []
