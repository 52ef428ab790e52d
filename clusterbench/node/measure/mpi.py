"""The launcher that goes around an MPI benchmark's command."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..batch.system import BatchSystem
from ..system.processes import free_port, mpi_family
from ..system.shell import Command
from .ranks import TIMED

# Runs one rank's command, and reports its failure. The launcher's own status is often only that of the SIGTERM with
# which it has ended the other ranks. A failed rank lingers, since srun drops the output that is on its way at the exit.
RANK = """\
export CLUSTERBENCH_RANK=${OMPI_COMM_WORLD_RANK-${PMI_RANK-${PMIX_RANK-%(rank)s}}} CLUSTERBENCH_NODE=%(node)s
if [[ ${CLUSTERBENCH_PAIR-} ]]; then
    IFS=, read -r first first_address second_address <<<"$CLUSTERBENCH_PAIR"
    export CLUSTERBENCH_PEER=$first_address
    [[ $CLUSTERBENCH_NODE != "$first" ]] || CLUSTERBENCH_PEER=$second_address
fi
%(enter)s
%(command)s && exit
status=$?
while IFS=: read -r _ controller group; do
    ((status == 137)) && grep -qs '^oom_kill [1-9]' "/sys/fs/cgroup/$controller$group"/memory.{events,oom_control} &&
        cause=", out of memory"
done </proc/self/cgroup
echo "clusterbench: rank $CLUSTERBENCH_RANK on $CLUSTERBENCH_NODE exited with status $status${cause-}" >&2
sleep 0.5
exit $status
"""
# A node may still take the path for that of a folder which has been moved. Opening each parent makes NFS look again.
ENTER = """\
folder=%s
if [[ ! -d $folder ]]; then
    for ((end = ${#folder}; end > 0; end--)); do [[ ${folder:end:1} != / ]] || true <"${folder:0:end}"; done
    cd -- "$folder"
fi 2>/dev/null"""
RANK_REPORT = r"clusterbench: rank (?P<rank>\d+) on (?P<node>\S+) exited with status (?P<status>\d+)(, out of memory)?"
TORCH_RANK = """\
export RANK=$CLUSTERBENCH_RANK LOCAL_RANK=$((CLUSTERBENCH_RANK % LOCAL_WORLD_SIZE))
export GROUP_RANK=$((CLUSTERBENCH_RANK / LOCAL_WORLD_SIZE))
exec "$@"
"""
# Where there is no batch system, torch's ranks need no MPI to start them. The first to fail ends all.
START_RANKS = """\
trap 'exit 1' USR1
for ((rank = 0; rank < WORLD_SIZE; rank++)); do
    { CLUSTERBENCH_RANK=$rank "$@" || { kill -USR1 $$; exit 1; }; } &
    ranks+=($!)
done
for rank in "${ranks[@]}"; do wait "$rank" || exit; done
"""
# Under a launcher that it does not understand, a rank would run as a singleton: a job of its own, of one rank. These
# settings are read only on that path, and make it fail. In turn, they are for Open MPI 4, Open MPI 5, and MPICH.
FORBID_SINGLETONS = """\
export OMPI_MCA_plm=clusterbench_wrong_launcher OMPI_MCA_ess_singleton_isolated=0
[[ ${PMIX_RANK-} ]] || export OMPI_MCA_accelerator=clusterbench_wrong_launcher
[[ ${PMI_FD-}${PMI_PORT-} ]] || export PMI_PORT=clusterbench_wrong_launcher
"""
WRONG_PLUGIN = re.compile(
    r"unsupported PMI version|not built with SLURM's PMI|PMI[2Xx]?_Init.*(fail|error|returned)"
    r"|Component: +clusterbench_wrong_launcher",
    re.IGNORECASE,
)
KILLED = (137, 143)  # the statuses after SIGKILL and SIGTERM


class FailedRank(NamedTuple):
    rank: int
    node: str
    status: int
    out_of_memory: bool


def first_failure(output: str, batch: BatchSystem) -> FailedRank | None:
    """One that ran out of memory; else the first that failed by itself; else the first that was killed."""
    # A launcher may drop a rank's last lines as it ends the others, so its own messages count too.
    patterns = (RANK_REPORT, *batch.failed_rank_patterns)
    reports = [report for pattern in patterns for report in re.finditer(pattern, output)]
    ranks = [
        FailedRank(int(report["rank"]), report["node"], int(report["status"]), report[0].endswith("out of memory"))
        for report in sorted(reports, key=lambda report: report.start())
    ]
    return min(ranks, key=lambda rank: (not rank.out_of_memory, rank.status in KILLED), default=None)


def launcher(
    mpi: Mapping[str, Any], batch: BatchSystem, command: Command, in_container: bool, is_timed: bool
) -> list[str]:
    """All that goes before a rank's `command`, whose variables the ranks must get too."""
    env, (rank, node) = command.env, batch.rank_and_node
    mpi = {"hosts": batch.own_nodes[: mpi["nodes"]], **mpi}
    parts = {"enter": ENTER % shlex.quote(str(command.folder)), "command": TIMED if is_timed else '"$@"'}
    must_meet = mpi["launcher"] != "torch" and mpi["nodes"] * mpi["ranks_per_node"] > 1
    script = (FORBID_SINGLETONS if must_meet else "") + RANK % {"rank": rank, "node": node, **parts}
    report = [*mpi["options"], "bash", "--norc", "-c", script, "rank"]
    if mpi["launcher"] == "torch":
        without_mpi = {**mpi, "launcher": "srun", "plugin": mpi["plugin"] or "none"}
        start = batch.mpi_launcher(without_mpi) or ["bash", "--norc", "-c", START_RANKS, "ranks"]
        return [*start, *report, "bash", "--norc", "-c", TORCH_RANK, "torch"]
    family = mpi_family(*((name, env[name]) for name in ("PATH", "LD_LIBRARY_PATH") if name in env))
    argv = batch.mpi_launcher({**mpi, "family": "" if in_container else family})
    if not argv:
        argv = mpirun(mpi, batch.is_cluster, family, env)
        argv[0] = shutil.which(argv[0], path=env.get("PATH")) or argv[0]
    return [*argv, *report]


def mpirun(mpi: Mapping[str, Any], is_cluster: bool, family: str, variables: Collection[str] = ()) -> list[str]:
    ranks, threads = mpi["ranks_per_node"], mpi.get("threads", 1)
    argv = ["mpirun", "-n", str(mpi["nodes"] * ranks)]
    if hosts := mpi.get("hosts"):
        argv += ["-host" if family == "openmpi" else "-hosts", ",".join(f"{host}:{ranks}" for host in hosts)]
    if family != "openmpi":  # MPICH and Intel MPI pass the whole environment on
        return [*argv, "-ppn", str(ranks)] if is_cluster else argv
    argv += ["--map-by", f"ppr:{ranks}:node"] if is_cluster else ["--oversubscribe"]
    if threads > 1 and not any("-bind-to" in option for option in mpi["options"]):
        argv += ["--bind-to", "none"]  # by default, all of a rank's threads would share one core
    argv += [word for name in variables for word in ("-x", name)]
    return [*argv, "--allow-run-as-root"] if os.getuid() == 0 else argv


def environment(mpi: Mapping[str, Any], batch: BatchSystem, in_container: bool) -> dict[str, str]:
    variables = {"OMP_NUM_THREADS": str(mpi["threads"])} if "threads" in mpi else {}
    if hosts := mpi.get("hosts"):
        variables["CLUSTERBENCH_PAIR"] = ",".join([hosts[0], *map(batch.address_of, hosts)])
    if interface := mpi["interface"]:
        names = ["OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "NCCL_SOCKET_IFNAME", "FI_TCP_IFACE"]
        variables.update(dict.fromkeys(names, interface))
    if in_container:  # ranks in different user namespaces may not read each other's memory
        variables["OMPI_MCA_btl_vader_single_copy_mechanism"] = "none"
    return variables


def rendezvous(mpi: Mapping[str, Any], first_node: str, batch: BatchSystem) -> dict[str, str]:
    """What `torch.distributed` needs that is the same for all ranks."""
    if mpi["launcher"] != "torch":
        return {}
    ranks = mpi["nodes"] * mpi["ranks_per_node"]
    is_cluster = batch.is_cluster
    variables = {
        "MASTER_ADDR": batch.address_of(first_node) if is_cluster else "127.0.0.1",
        "MASTER_PORT": str(free_port()),
    }
    variables.update(WORLD_SIZE=str(ranks), LOCAL_WORLD_SIZE=str(mpi["ranks_per_node"] if is_cluster else ranks))
    return {**variables, "GLOO_SOCKET_IFNAME": mpi["interface"]} if mpi["interface"] else variables
