"""Trivial commands on two local slots, with their output kept: ours beside HyperQueue, the fastest peer."""

import statistics
import sys
import tempfile
from pathlib import Path

from costs import CLUSTERBENCH, Cost, check, check_run, cost, echo_config
from ratios import Ratio, show

ROUNDS = 7
HYPERQUEUE = """
import sys
from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig

with LocalCluster(".", WorkerConfig(cores=2)) as cluster:
    job, client = Job(), cluster.client()
    for number in range(int(sys.argv[1])):
        job.program(["bash", "-c", f"echo {number}"], stdout=f"out/{number}", stderr=f"errors/{number}")
    client.wait_for_jobs([client.submit(job)])
"""
# HyperQueue listens on all addresses, so it gets a network of its own. The first process of a PID namespace waits for
# orphans, so the CPU time of our detached workers is counted too.
ISOLATED = [
    "unshare",
    "--net",
    "--pid",
    "--fork",
    "--mount-proc",
    "sh",
    "-c",
    'ip link set lo up; "$@" 2>log; exit',
    "",
]


def ours(count: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "c.yaml").write_text(echo_config(count, workers=1, slots=2))
        spent = cost(*ISOLATED, CLUSTERBENCH, "deploy", "c.yaml", "run", "--cluster-backend=local", cwd=Path(folder))
        check_run(Path(folder, "run"), count)
        return spent


def theirs(count: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        spent = cost(*ISOLATED, sys.executable, "-c", HYPERQUEUE, count, cwd=Path(folder))
        echoed = sorted(int(path.read_text()) for path in Path(folder).glob("out/*"))
        check(echoed == list(range(count)), "HyperQueue lost tasks")
        return spent


def measure() -> list[Ratio]:
    ratios = []
    for count in (200, 2000):
        sides = list(zip(*((ours(count), theirs(count)) for _ in range(ROUNDS)), strict=True))
        work = f"{count:,} trivial commands on 2 slots, whole command"
        for field, unit in (("wall", "s"), ("cpu", "CPU s")):
            medians = (statistics.median(getattr(each, field) for each in side) for side in sides)
            ratios.append(Ratio(work, "HyperQueue", *medians, unit, 1))
    return ratios


if __name__ == "__main__":
    show(measure())
