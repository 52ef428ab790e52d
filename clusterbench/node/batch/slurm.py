"""Slurm, from inside one of its jobs."""

from __future__ import annotations

import functools
import os
import re
import shutil
import socket
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ..format.hostlist import expand
from ..format.plan import JobName, Plan, Pool
from ..system import cpus
from ..system.processes import execute
from . import slurm_commands
from .system import Placement

STEP_VARIABLES = re.compile(r"SLURM_(STEP\w*|PROCID|LOCALID|GTIDS|NTASKS\w*|NPROCS|CPU_BIND\w*|SRUN_COMM\w*)")


class SlurmBatch:
    is_cluster = True
    rank_variables: tuple[str, ...] = ("SLURM_",)
    rank_and_node = "$SLURM_PROCID", "${SLURMD_NODENAME:-$(uname -n)}"

    def __init__(self, root: Path, plan: Plan, pool: Pool) -> None:
        self._root, self._plan, self._pool = root, plan, pool

    def take_place(self) -> Placement:
        node = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
        nodes = expand(os.environ["SLURM_JOB_NODELIST"]) if self._pool.mpi_nodes > 1 else [node]
        return Placement(os.environ["SLURM_JOB_ID"], node, nodes, _number("PROCID"), self._pool.slots)

    def memory_limit(self) -> int:
        return _number("MEM_PER_NODE") or _number("MEM_PER_CPU") * _number("CPUS_ON_NODE")

    def is_out_of_time(self) -> bool:
        """Slurm sends the same signal for the time limit as for scancel, so only the clock tells them apart."""
        end: float = _number("JOB_END_TIME")  # set from Slurm 23.02 on
        if not end and self._plan.time_limit:
            end = float(os.environ["CLUSTERBENCH_JOB_START"]) + self._plan.time_limit
        return bool(end) and time.time() > end - 10

    def command_environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        if "SLURM_STEP_ID" not in variables:
            return dict(variables)
        # The slots run as one job step. With its variables, MPI would take a command for one of that step's ranks,
        # and an srun inside the command would wait for the step to end.
        kept = {name: text for name, text in variables.items() if not STEP_VARIABLES.fullmatch(name)}
        return {**kept, "SLURM_OVERLAP": "1", "SLURM_TASKS_PER_NODE": str(len(cpus.allowed()))}

    def mpi_launcher(self, mpi: Mapping[str, Any]) -> list[str] | None:
        if mpi["launcher"] != "srun":
            return None
        nodes, ranks = mpi["nodes"], mpi["ranks_per_node"]
        argv = ["srun", f"--nodes={nodes}", f"--ntasks={nodes * ranks}", f"--ntasks-per-node={ranks}"]
        argv += [f"--cpus-per-task={max(1, _number('CPUS_ON_NODE') // ranks)}", "--kill-on-bad-exit=1", "--export=ALL"]
        if self._plan.gpus >= ranks:
            argv.append(f"--gpus-per-task={self._plan.gpus // ranks}")
        if plugin := mpi["plugin"] or _default_plugin():
            argv.append(f"--mpi={plugin}")
        return argv

    def could_start(self, name: JobName, avoid: Collection[str]) -> bool:
        return slurm_commands.could_start(execute, self._request(name, avoid))

    def jobs(self, name: JobName) -> list[str]:
        return sorted(slurm_commands.job_ids(execute, self._plan, name) or ())

    def submit_after(self, current: JobName, name: JobName, workers: int, avoid: Collection[str]) -> list[str]:
        own = os.environ.get("SLURM_ARRAY_JOB_ID") or os.environ["SLURM_JOB_ID"]
        request = self._request(name, avoid)._replace(after={own, *self.jobs(current)})
        as_submitted = functools.partial(execute, env=_environment_before_setup())
        return slurm_commands.submit(as_submitted, request, workers, patience=60)

    def keep_off(self, jobs: Collection[str], nodes: Collection[str]) -> None:
        for job in jobs:
            self._run("scontrol", "update", f"JobId={job}", f"ExcNodeList={slurm_commands.excluded(self._plan, nodes)}")

    def cancel_pending(self, name: JobName) -> None:
        self._run("scancel", f"--user={os.getuid()}", "--state=PENDING", f"--name={name}")

    def _run(self, *argv: str) -> None:
        execute(slurm_commands.command(self._plan.cluster, *argv))

    def _request(self, name: JobName, avoid: Collection[str]) -> slurm_commands.Request:
        # This is Slurm's own copy of the job script. The one on the shared file system could be stale here.
        return slurm_commands.Request(self._plan, str(self._root), name, os.environ["CLUSTERBENCH_JOB_SCRIPT"], avoid)


def _number(name: str) -> int:
    return int(os.environ.get(f"SLURM_{name}", 0))


@functools.cache
def _default_plugin() -> str | None:
    _, output, error = execute(["srun", "--mpi=list"])
    return "pmix" if "pmix" in output + error and "SLURM_MPI_TYPE" not in os.environ else None


def _environment_before_setup() -> dict[str, str] | None:
    """The next round runs `setup` again, so it must not inherit its effects. None if only `setup` provides sbatch."""
    try:
        entries = os.fsdecode(Path("/proc", os.environ["CLUSTERBENCH_JOB_PID"], "environ").read_bytes()).split("\0")
    except OSError:
        return None
    variables = dict(entry.split("=", 1) for entry in entries if "=" in entry[1:])
    return variables if shutil.which("sbatch", path=variables.get("PATH", "")) else None
