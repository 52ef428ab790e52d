"""The CPUs that this process may use, and sharing them out among slots."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path


def allowed() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def take_share(place: int, places: int) -> None:
    if places > 1 and (cpus := sorted(allowed(), key=_core)):
        each = len(cpus) // places
        os.sched_setaffinity(0, cpus[place * each : (place + 1) * each] or [cpus[place % len(cpus)]])


def _core(cpu: int) -> tuple[int, int]:
    """A sort key that puts the threads of one core together, so that two slots do not share a core."""
    siblings = _read(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return int(re.split("[,-]", siblings)[0] or cpu), cpu


def hardware() -> dict[str, object]:
    model = re.search(r"^(?:model name|cpu|CPU part)\s*: (.*)", _read("/proc/cpuinfo"), re.MULTILINE)
    return {"cpu": model[1] if model else platform.machine(), "cpu_count": os.cpu_count(), "kernel": platform.release()}


def _read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
