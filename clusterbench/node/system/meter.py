"""What a tree of processes uses for a while: its CPU time, and the most memory that it holds at once."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from . import processes
from .files import read, write_all

SHORTEST_PAUSE = 0.05  # seconds between two samples
DUTY = 0.02  # the most of one core for listing the processes, and again for reading their pages
GROWTH = 0.02  # pages are read at once, whatever it costs, when resident sizes have grown by this share of the peak


class Usage(NamedTuple):
    cpu_seconds: float
    peak_memory: int  # bytes


class _Process(NamedTuple):
    parent: int
    own_ticks: int
    reaped_ticks: int  # of its children that have ended
    resident_pages: int


class Meter:
    """Of all that descends from `root`. A forked process samples it, so the caller's never stops."""

    def __init__(self, root: int) -> None:
        """It returns once the first sample is taken."""
        (stopping, self._stop), (self._results, results) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                os.dup2(stopping, 0)
                os.dup2(results, 1)
                processes.let_go_of_parent()
                write_all(1, json.dumps(_watch(root)).encode())
            finally:
                os._exit(0)
        os.close(stopping)
        os.close(results)
        os.read(self._results, 1)

    def stop(self) -> Usage | None:
        """None if the sampling was cut short."""
        with contextlib.suppress(BrokenPipeError):
            os.write(self._stop, b".")
        os.close(self._stop)
        with open(self._results, "rb") as file:
            result = file.read()
        os.waitpid(self._pid, 0)
        return Usage(*json.loads(result)) if result else None


def _watch(root: int) -> Usage:
    """Until there is input. A dot on the output says that it has begun."""
    first = _tree(root)
    highest = _forget_peaks(first.keys() - {root})
    os.write(1, b".")
    seen, peak, most_resident = dict(first), 0, 0
    pause, pages_due, is_last = SHORTEST_PAUSE, 0.0, False
    while not is_last:
        is_last, began = bool(select.select([0], [], [], pause)[0]), time.process_time()
        seen.update(last := _tree(root))
        listed = time.process_time()
        pause = max(SHORTEST_PAUSE, (listed - began) / DUTY)
        resident = sum(each.resident_pages for each in last.values()) * os.sysconf("SC_PAGE_SIZE")
        if is_last or resident > most_resident + GROWTH * peak or time.monotonic() > pages_due:
            peak, most_resident = max(peak, _memory(last.keys() - {root}, highest)), max(most_resident, resident)
            pages_due = time.monotonic() + (time.process_time() - listed) / DUTY

    def ticks(tree: dict[int, _Process], with_reaped: bool) -> int:
        return sum(each.own_ticks * (pid != root) + each.reaped_ticks * with_reaped for pid, each in tree.items())

    # A parent that ignores SIGCHLD is not told what its children have used. Then only the samples know.
    used = max(ticks(last, True) - ticks(first, True), ticks(seen, False) - ticks(first, False))
    return Usage(used / os.sysconf("SC_CLK_TCK"), peak)


def _all_processes() -> Iterator[int]:
    return (int(name) for name in os.listdir("/proc") if name.isdecimal())


def _tree(root: int) -> dict[int, _Process]:
    everyone, children = {}, defaultdict(list)
    for pid in _all_processes():
        with contextlib.suppress(OSError, IndexError):  # it has just ended
            fields = read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
            own, reaped = sum(map(int, fields[11:13])), sum(map(int, fields[13:15]))
            everyone[pid] = _Process(int(fields[1]), own, reaped, int(fields[21]))
            children[everyone[pid].parent].append(pid)
    members = [root]
    for pid in members:
        members += children[pid]
    return {pid: everyone[pid] for pid in members}


def _memory(pids: Collection[int], highest: dict[int, int]) -> int:
    """What they hold now, with each shared page counted once, plus the largest spike of one since the last sample.

    `highest` has each one's peak as of that sample, and is updated.
    """
    total = spike = 0
    for pid in pids:
        with contextlib.suppress(OSError, KeyError):  # it has just ended
            sizes, of_others = _sizes(pid, "status"), 0
            with contextlib.suppress(PermissionError):  # a process that guards its memory counts with all of its pages
                pages = _sizes(pid, "smaps_rollup")
                of_others = pages["Rss"] - pages["Pss"]
            total += sizes["VmRSS"] - of_others + sizes.get("HugetlbPages", 0)
            if sizes["VmHWM"] > highest.get(pid, 0):
                spike, highest[pid] = max(spike, sizes["VmHWM"] - sizes["VmRSS"]), sizes["VmHWM"]
    return total + spike


def _forget_peaks(pids: Collection[int]) -> dict[int, int]:
    """Returns what the kernel holds to be each one's peak afterwards."""
    highest = {}
    for pid in pids:
        with contextlib.suppress(OSError, KeyError):
            with contextlib.suppress(PermissionError), open(f"/proc/{pid}/clear_refs", "w") as file:
                file.write("5")  # resets VmHWM
            highest[pid] = _sizes(pid, "status")["VmHWM"]
    return highest


def _sizes(pid: int, file: str) -> dict[str, int]:
    found = re.findall(rb"^(\w+):\s+(\d+) kB$", read(f"/proc/{pid}/{file}"), re.MULTILINE)
    return {name.decode(): int(size) * 1024 for name, size in found}


def container_with(variable: str) -> int | None:
    """The first process of the container in which some process has this `NAME=value`. None if none can be seen."""
    ours = _place("self")[1]
    for pid in _all_processes():
        with contextlib.suppress(OSError):
            if os.fsencode(variable) in read(f"/proc/{pid}/environ").split(b"\0") and (depth := _place(pid)[1]) > ours:
                while _place(parent := _place(pid)[0])[1] == depth:
                    pid = parent
                return pid
    return None


def _place(pid: int | str) -> tuple[int, int]:
    """Its parent, and how many PID namespaces it is in."""
    fields = dict(line.split(b":", 1) for line in read(f"/proc/{pid}/status").splitlines())
    return int(fields[b"PPid"]), len(fields.get(b"NSpid", b"1").split())
