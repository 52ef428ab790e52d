"""The CPUs that this process may use, and sharing them out among slots."""

from __future__ import annotations

import functools
import os
import platform
import re
from collections.abc import Collection
from itertools import groupby
from pathlib import Path

from .files import read


def allowed() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def take_share(place: int, places: int, among: Collection[int], most: int | None = None) -> None:
    """Keep to one slot's share of those CPUs, of at most `most`: whole cores, if there is one for each slot."""
    if places == 1 or not among:
        return
    cores = [list(threads) for _, threads in groupby(sorted(among, key=lambda cpu: (core(cpu), cpu)), core)]
    units = cores if len(cores) >= places else [[cpu] for threads in cores for cpu in threads]
    each = len(units) // places
    share = [cpu for unit in units[place * each : (place + 1) * each] or [units[place % len(units)]] for cpu in unit]
    os.sched_setaffinity(0, share[:most])


@functools.cache
def core(cpu: int) -> int:
    """The first thread of its core."""
    siblings = read_text(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return int(re.split("[,-]", siblings)[0] or cpu)


def threads_per_core() -> int:
    own = allowed()
    return max(1, len(own) // max(1, len(set(map(core, own)))))


def hardware() -> dict[str, object]:
    model = re.search(r"^(?:model name|cpu|CPU part)\s*: (.*)", read_text("/proc/cpuinfo"), re.MULTILINE)
    return {"cpu": model[1] if model else platform.machine(), "cpu_count": os.cpu_count(), "kernel": platform.release()}


def read_text(path: str | Path) -> str:
    """Empty if the kernel has no such file."""
    try:
        return read(path).decode(errors="replace").strip()
    except OSError:
        return ""
