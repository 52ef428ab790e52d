"""What `clusterbench doctor` asks of a node that has a Python: one `finding|subject|state|text` line each."""

from __future__ import annotations

import shutil
from pathlib import Path

from .batch.registry import batch_system
from .batch.system import BatchSystem
from .containers.registry import RUNTIMES
from .faults import NodeFault, last_lines
from .measure.mpi import mpirun
from .system import cpus, gpus, memory
from .system.processes import execute, mpi_family
from .worker.claims import Claims, Offer

COUNT_RANKS = """\
#include <mpi.h>
#include <stdio.h>
int main(void) {
    int size;
    MPI_Init(0, 0);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("size=%d\\n", size);
    return MPI_Finalize();
}
"""


def report(backend: str, mpi_plugin: str) -> None:
    batch = batch_system(backend)
    _say("claims", *try_claims(Path("claims")))
    for name, kind in RUNTIMES.items():
        try:
            runtime = kind(batch.is_cluster)
            version = runtime.probe()
            runtime.check_mounts()
            _say(name, not runtime.drawback(), runtime.drawback() or version)
        except NodeFault as fault:
            _say(name, False, str(fault))
    try:
        found = gpus.detect()
        _say("gpus", bool(found), f"{len(found)} x {found[0].model}, driver {found[0].driver}" if found else "")
    except NodeFault as fault:
        _say("gpus", False, str(fault))
    limit = f"{memory.limit():,} MB of memory" if memory.limit() else "no memory limit"
    count = len(cpus.allowed())
    _say("resources", True, f"{count} CPU{'s' * (count != 1)} and {limit}")
    if shutil.which("mpicc"):
        _say("mpi", *_try_mpi(batch, mpi_plugin))


def _say(subject: str, works: bool, text: str) -> None:
    print(f"finding|{subject}|{'ok' if works else 'no'}|{text}")


def try_claims(folder: Path) -> tuple[bool, str]:
    """Two slots reach for one task, as workers do."""
    try:
        winners = sum(Claims(folder, owner).take(Offer("task")) for owner in ("first", "second"))
    except OSError as error:
        return False, str(error).partition(";")[0]
    return winners == 1, f"{winners} of 2 slots got the same task"


def _try_mpi(batch: type[BatchSystem], plugin: str) -> tuple[bool, str]:
    """Under the wrong plugin, each rank may run happily as a job of its own, which only a real launch shows."""
    Path("ranks.c").write_text(COUNT_RANKS)
    status, _, error = execute(["mpicc", "-o", "ranks", "ranks.c"])
    if status:
        return False, f"mpicc cannot build a program ({last_lines(error)})"
    launcher = batch.trial_launcher(plugin or None) or mpirun({"nodes": 1, "ranks_per_node": 2}, False, mpi_family())
    status, output, error = execute([*launcher, "./ranks"], timeout=60)
    how = " ".join(word for word in launcher if word == launcher[0] or word.startswith("--mpi="))
    if output.count("size=2") == 2:
        return True, f"two ranks found each other under {how}"
    fault = (
        "each rank believes that it is rank 0 of 1" if "size=1" in output else f"the ranks fail ({last_lines(error)})"
    )
    return False, f"under {how}, {fault}"
