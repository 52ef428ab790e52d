"""The launcher that goes around an MPI benchmark's command."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..system.processes import execute

# Runs one rank's command. The launcher's own status is often that of the SIGTERM with which it ended the other ranks.
RANK = """\
export CLUSTERBENCH_RANK=${OMPI_COMM_WORLD_RANK-${PMI_RANK-${PMIX_RANK-${SLURM_PROCID-0}}}}
export CLUSTERBENCH_NODE=${0:-${SLURMD_NODENAME:-$(uname -n)}}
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


def rank_wrapper(nodes: list[str]) -> list[str]:
    """Goes between the launcher and a rank's command."""
    return ["bash", "--norc", "-c", RANK, nodes[0] if len(nodes) == 1 else ""]


def first_failure(output: str) -> FailedRank | None:
    """The first rank that failed by itself; failing that, the first that was killed."""
    reports = re.findall(r"clusterbench: rank (\d+) on (\S+) exited with status (\d+)$", output, re.MULTILINE)
    ranks = [FailedRank(int(rank), node, int(status)) for rank, node, status in reports]
    return min(ranks, key=lambda rank: rank.status in KILLED, default=None)


def launcher(mpi: Mapping[str, Any], on_slurm: bool, gpus: int, variables: Collection[str]) -> list[str]:
    """`variables` are those that the ranks must get."""
    nodes, ranks = mpi["nodes"], mpi["ranks_per_node"]
    if on_slurm and mpi["launcher"] == "srun":
        cpus = max(1, int(os.environ["SLURM_CPUS_ON_NODE"]) // ranks)
        argv = ["srun", f"--nodes={nodes}", f"--ntasks={nodes * ranks}", f"--ntasks-per-node={ranks}"]
        argv += [f"--cpus-per-task={cpus}", "--kill-on-bad-exit=1", "--export=ALL"]
        if gpus >= ranks:
            argv.append(f"--gpus-per-task={gpus // ranks}")
        if plugin := mpi["plugin"] or _default_plugin():
            argv.append(f"--mpi={plugin}")
    elif _is_open_mpi():
        argv = ["mpirun", "-n", str(nodes * ranks)]
        argv += ["--map-by", f"ppr:{ranks}:node"] if on_slurm else ["--oversubscribe"]
        argv += [word for name in variables for word in ("-x", name)]
        argv += ["--allow-run-as-root"] * (os.getuid() == 0)
    else:  # MPICH and Intel MPI, which pass the whole environment on
        argv = ["mpirun", "-n", str(nodes * ranks), *["-ppn", str(ranks)] * on_slurm]
    return [*argv, *mpi["options"]]


def environment(mpi: Mapping[str, Any], in_container: bool) -> dict[str, str]:
    variables = {}
    if interface := mpi["interface"]:
        names = ["OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "NCCL_SOCKET_IFNAME", "FI_TCP_IFACE"]
        variables = dict.fromkeys(names, interface)
    if in_container:  # ranks in different user namespaces may not read each other's memory
        variables["OMPI_MCA_btl_vader_single_copy_mechanism"] = "none"
    return variables


@functools.cache
def _default_plugin() -> str | None:
    _, output, error = execute(["srun", "--mpi=list"])
    return "pmix" if "pmix" in output + error and "SLURM_MPI_TYPE" not in os.environ else None


@functools.cache
def _is_open_mpi() -> bool:
    output = execute(["mpirun", "--version"])[1]
    return "Open MPI" in output or "OpenRTE" in output
