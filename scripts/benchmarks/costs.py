"""Running a program, and what that cost."""

import csv
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

CLUSTERBENCH = str(Path(sys.executable).with_name("clusterbench"))


class Cost(NamedTuple):
    wall: float
    cpu: float  # with that of the children that it waited for
    megabytes: float  # at the peak


def cost(*argv: object, cwd: Path | None = None) -> Cost:
    began = time.perf_counter()
    with subprocess.Popen([str(word) for word in argv], cwd=cwd, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{argv} ended with the status {os.waitstatus_to_exitcode(status)}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def in_turns(rounds: int, *sides: Callable[[], float]) -> list[float]:
    """The median of each. They alternate, so that a machine whose speed drifts favours none."""
    return [statistics.median(own) for own in zip(*([side() for side in sides] for _ in range(rounds)), strict=True)]


def check(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"wrong result: {what}")


def check_run(run: Path, measurements: int) -> None:
    """Every measurement is ok, and its metric `echoed` is its parameter `i`."""
    with (run / "Results/Final/results.csv").open() as file:
        good = sum(row["status"] == "ok" and float(row["echoed"]) == float(row["i"]) for row in csv.DictReader(file))
    check(good == measurements, f"{run} has {good} good rows of {measurements}")


def echo_config(count: int, **keys: object) -> str:
    """Trivial measurements, each a point of its own."""
    lines = ["command: echo {{ i }}", "metrics: {echoed: '^(\\d+)$'}", f"params: {{i: {list(range(count))}}}"]
    return "\n".join([*lines, *(f"{key}: {value}" for key, value in keys.items())])
