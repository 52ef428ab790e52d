"""The launcher that goes around an MPI benchmark's command."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..batch.system import BatchSystem
from ..system.processes import execute

# Runs one rank's command, and reports its failure. The launcher's own status is often only that of the SIGTERM with
# which it has ended the other ranks.
RANK = """\
export CLUSTERBENCH_RANK=${OMPI_COMM_WORLD_RANK-${PMI_RANK-${PMIX_RANK-%s}}} CLUSTERBENCH_NODE=%s
"$@" && exit
status=$?
echo "clusterbench: rank $CLUSTERBENCH_RANK on $CLUSTERBENCH_NODE exited with status $status" >&2
exit $status
"""
KILLED = (137, 143)  # the statuses after SIGKILL and SIGTERM


class FailedRank(NamedTuple):
    rank: int
    node: str
    status: int


def first_failure(output: str) -> FailedRank | None:
    """The first rank that failed by itself; failing that, the first that was killed."""
    reports = re.findall(r"clusterbench: rank (\d+) on (\S+) exited with status (\d+)$", output, re.MULTILINE)
    ranks = [FailedRank(int(rank), node, int(status)) for rank, node, status in reports]
    return min(ranks, key=lambda rank: rank.status in KILLED, default=None)


def launcher(mpi: Mapping[str, Any], batch: BatchSystem, variables: Collection[str]) -> list[str]:
    """All that goes before a rank's command. `variables` are those that the ranks must get."""
    argv = batch.mpi_launcher(mpi) or _mpirun(mpi["nodes"], mpi["ranks_per_node"], batch.is_cluster, variables)
    return [*argv, *mpi["options"], "bash", "--norc", "-c", RANK % batch.rank_and_node, "rank"]


def _mpirun(nodes: int, ranks: int, is_cluster: bool, variables: Collection[str]) -> list[str]:
    argv = ["mpirun", "-n", str(nodes * ranks)]
    if not _is_open_mpi():  # MPICH and Intel MPI pass the whole environment on
        return [*argv, "-ppn", str(ranks)] if is_cluster else argv
    argv += ["--map-by", f"ppr:{ranks}:node"] if is_cluster else ["--oversubscribe"]
    argv += [word for name in variables for word in ("-x", name)]
    return [*argv, "--allow-run-as-root"] if os.getuid() == 0 else argv


def environment(mpi: Mapping[str, Any], in_container: bool) -> dict[str, str]:
    variables = {}
    if interface := mpi["interface"]:
        names = ["OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "NCCL_SOCKET_IFNAME", "FI_TCP_IFACE"]
        variables = dict.fromkeys(names, interface)
    if in_container:  # ranks in different user namespaces may not read each other's memory
        variables["OMPI_MCA_btl_vader_single_copy_mechanism"] = "none"
    return variables


@functools.cache
def _is_open_mpi() -> bool:
    output = execute(["mpirun", "--version"])[1]
    return "Open MPI" in output or "OpenRTE" in output
