"""Slurm, from inside one of its jobs."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import shutil
import socket
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..format.hostlist import expand
from ..format.plan import JobName, Plan, Pool
from ..format.storage import create, read_files
from ..system import cpus, gpus, signals
from ..system.processes import execute, mpi_family
from . import slurm_commands
from .system import SlotPlace

USUAL_MOST_STEPS = 40_000
STEP_VARIABLES = re.compile(r"SLURM_(STEP\w*|PROCID|LOCALID|GTIDS|NTASKS\w*|NPROCS|CPU_BIND\w*|SRUN_COMM\w*)")


class SlurmBatch:
    is_cluster = has_queue = True
    own_nodes: Sequence[str] = ()
    rank_variables: tuple[str, ...] = ("SLURM_", "SLINGSHOT_", "PALS_")  # the last two on HPE Cray systems
    memory_advice = "raise slurm.memory, or set it to `all`, and deploy with --retry-failed"
    rank_and_node = "$SLURM_PROCID", "${SLURMD_NODENAME:-$(uname -n)}"
    failed_rank_patterns: tuple[str, ...] = (
        r"srun: error: (?P<node>[\w.-]+): tasks? (?P<rank>\d+)\S*: Exited with exit code (?P<status>\d+)",
    )

    def __init__(self, root: Path, plan: Plan, pool: Pool) -> None:
        self._root, self._plan, self._pool = root, plan, pool

    def take_place(self) -> SlotPlace:
        node = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
        nodes = expand(os.environ["SLURM_JOB_NODELIST"]) if self._pool.mpi_nodes > 1 else [node]
        place, places = _number("PROCID"), self._pool.slots
        shares_cores = places > 1 and self._keep_apart(place, places)
        job = os.environ["SLURM_JOB_ID"]
        return SlotPlace(job, int(os.environ.get("SLURM_ARRAY_TASK_ID", job)), node, nodes, place, places, shares_cores)

    def _keep_apart(self, place: int, places: int) -> bool:
        """Whether srun binds the slots depends on the site, so check, and bind them if need be. True if that fails."""
        if len(gpus.mask().split(",")) >= self._pool.gpus > 0:  # before Slurm 21.08, each slot is given all GPUs
            gpus.take_share(place, places, self._pool.gpus)
        given = _exchange("given", place, places)
        if not _overlap(given):
            return False
        everything = {cpu for own in given for cpu in own}
        # On a shared node that binds nothing, we cannot tell which CPUs are this job's, so we divide them all.
        most = _number("CPUS_PER_TASK") if _number("CPUS_ON_NODE") >= len(everything) else 0
        with contextlib.suppress(OSError):
            cpus.take_share(place, places, everything, most or None)
        return _overlap(_exchange("taken", place, places))

    def memory_limit(self) -> int:
        return _number("MEM_PER_NODE") or _number("MEM_PER_CPU") * _number("CPUS_ON_NODE")

    def is_out_of_time(self) -> bool:
        """Slurm sends the same signal for the time limit as for scancel, so only the clock tells them apart."""
        end: float = _number("JOB_END_TIME")  # set from Slurm 23.02 on
        if not end and self._pool.time_limit:
            end = float(os.environ["CLUSTERBENCH_JOB_START"]) + self._pool.time_limit
        return bool(end) and time.time() > end - 10

    def command_environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        if "SLURM_STEP_ID" not in variables:
            return dict(variables)
        # The slots run as one job step. With its variables, MPI would take a command for one of that step's ranks,
        # and an srun inside the command would wait for the step to end.
        kept = {name: text for name, text in variables.items() if not STEP_VARIABLES.fullmatch(name)}
        return {**kept, "SLURM_OVERLAP": "1", "SLURM_TASKS_PER_NODE": str(len(cpus.allowed()))}

    def mpi_launcher(self, mpi: Mapping[str, Any]) -> list[str] | None:
        """The ranks are not bound to GPUs, which would keep them from reaching each other's."""
        if mpi["launcher"] != "srun":
            return None
        nodes, ranks = mpi["nodes"], mpi["ranks_per_node"]
        argv = ["srun", f"--nodes={nodes}", f"--ntasks={nodes * ranks}", f"--ntasks-per-node={ranks}"]
        argv += [
            f"--cpus-per-task={mpi.get('threads') or _cpus_for_each(ranks)}",
            "--kill-on-bad-exit=1",
            "--export=ALL",
            "--immediate=5",  # by itself, it would ask again only after two minutes
            "--overlap",  # a step lingers if its node has died, or if a crashed controller has missed its end
            "--error=all",  # the ranks' reports, also where `options` send the output to files
        ]
        if hosts := mpi.get("hosts"):
            # Told of the job's other nodes, the PMIx plugin of Slurm 24.11 often hangs in MPI_Init.
            argv = ["env", "-u", "SLURM_JOB_NODELIST", *argv, f"--nodelist={','.join(hosts)}"]
        return [*argv, *_plugin_option(mpi["plugin"], mpi.get("family", ""))]

    def most_launches(self) -> int:
        """Half of the steps that the site allows, since those of the pairs under way must still fit."""
        limit = re.search(r"^MaxStepCount *= *(\d+)", execute(["scontrol", "show", "config"])[1], re.MULTILINE)
        return (int(limit[1]) if limit else USUAL_MOST_STEPS) // 2

    def run_on(self, nodes: Sequence[str], argv: Sequence[str], timeout: float) -> dict[str, str]:
        where = [f"--nodelist={','.join(nodes)}", f"--nodes={len(nodes)}", f"--ntasks={len(nodes)}"]
        srun = ["srun", *where, "--ntasks-per-node=1", "--overlap", "--mpi=none", "--kill-on-bad-exit=0", "--wait=0"]
        script = 'echo "$SLURM_PROCID $SLURMD_NODENAME says $("$@")"'
        output = execute([*srun, "bash", "--norc", "-c", script, "run", *argv], timeout)[1]
        answers = re.findall(r"^(\d+) (\S+) says (.+)$", output, re.MULTILINE)
        return {node: line for _, node, line in sorted(answers, key=lambda answer: int(answer[0]))}

    def address_of(self, node: str) -> str:
        """Slurm's names need not resolve. A node's own may do so only on that node, so another's must too."""
        names = [node, *expand(os.environ["SLURM_JOB_NODELIST"])[:2]]
        return node if all(map(_resolves, names)) else _node_address(node)

    def await_controller(self) -> None:
        while True:
            status, output, _ = execute(["scontrol", "ping"], 30)
            if status != 124 and ("UP" in output or "DOWN" not in output):
                break
            signals.sleep(2)
        # After a restart, it refuses steps on the nodes that have yet to register. A dead one never does.
        states = ["sinfo", "--all", "--noheader", f"--nodes={os.environ['SLURM_JOB_NODELIST']}", "--format=%t"]
        for _ in signals.ticks(30, 1):
            if "unk" not in execute(states, 30)[1]:
                return

    @staticmethod
    def trial_launcher(plugin: str | None) -> list[str] | None:
        one_cpu = [
            "--ntasks=2",
            "--ntasks-per-node=2",
            "--cpus-per-task=1",
            "--overcommit",
            "--overlap",
            "--cpu-bind=none",
        ]
        return ["srun", *one_cpu, *_plugin_option(plugin, mpi_family())]

    def reports_busy(self, output: str) -> bool:
        causes = re.findall(r"Unable to (?:create step|confirm allocation) for job \d+: (.*)", output)
        return any(
            slurm_commands.NO_ANSWER.search(cause) or re.search("busy|temporarily|[Pp]rolog", cause) for cause in causes
        )

    def reports_out_of_memory(self, output: str) -> bool:
        return bool(re.search(r"srun: error: .*: Out Of Memory|slurmstepd.*Detected \d+ oom.kill event", output))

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
            self._run("scontrol", "update", f"JobId={job}", f"ExcNodeList={slurm_commands.excluded(self._pool, nodes)}")

    def cancel_pending(self, name: JobName) -> None:
        self._run("scancel", f"--user={os.getuid()}", "--state=PENDING", f"--name={name}")

    def _run(self, *argv: str) -> None:
        execute(slurm_commands.command(self._plan.cluster, *argv))

    def _request(self, name: JobName, avoid: Collection[str]) -> slurm_commands.Request:
        # This is Slurm's own copy of the job script. The one on the shared file system could be stale here.
        return slurm_commands.Request(self._plan, str(self._root), name, os.environ["CLUSTERBENCH_JOB_SCRIPT"], avoid)


def _number(name: str) -> int:
    return int(os.environ.get(f"SLURM_{name}", 0))


def _exchange(subject: str, place: int, places: int) -> list[list[int]]:
    """Tell the job's other slots our CPUs, and return those of all that have told theirs within a few seconds."""
    folder = Path(os.environ["CLUSTERBENCH_SCRATCH"], f"cpus-{subject}")
    create(folder / f"{place}.json", cpus=cpus.allowed())
    for _ in signals.ticks(10, 0.02):
        if len(files := read_files(folder, ".json")) >= places:
            break
    return [json.loads(data)["cpus"] for data in files.values()]


def _overlap(shares: list[list[int]]) -> bool:
    cores = [core for share in shares for core in set(map(cpus.core, share))]
    return len(set(cores)) < len(cores)


def _cpus_for_each(ranks: int) -> int:
    """An equal share, in whole cores, of what the job has on its smallest node."""
    smallest = min(map(int, re.findall(r"(\d+)(?:\(x\d+\))?", os.environ["SLURM_JOB_CPUS_PER_NODE"])))
    asked = _number("CPUS_PER_TASK") * _number("NTASKS_PER_NODE")
    share = max(1, min(smallest, _number("CPUS_ON_NODE"), asked or smallest) // ranks)
    threads = _number("THREADS_PER_CORE") or cpus.threads_per_core()
    return share - share % threads or share


@functools.cache
def _resolves(node: str) -> bool:
    with contextlib.suppress(OSError):
        return bool(socket.getaddrinfo(node, None))
    return False


@functools.cache
def _node_address(node: str) -> str:
    address = re.search(r"\bNodeAddr=(\S+)", execute(["scontrol", "show", "node", node])[1])
    return address[1] if address else node


@functools.cache
def _plugin_option(plugin: str | None, family: str) -> tuple[str, ...]:
    """The config's choice, else the site's, else the one that suits the MPI: PMI-2 for MPICH's family, or PMIx."""
    if not plugin and "SLURM_MPI_TYPE" not in os.environ:
        default = re.search(r"^MpiDefault *= *(\w+)", execute(["scontrol", "show", "config"])[1], re.MULTILINE)
        if not default or default[1] == "none":
            available = "".join(execute(["srun", "--mpi=list"])[1:])
            suitable = "pmi2" if family == "mpich" else "pmix"
            plugin = suitable if suitable in available else None
    return (f"--mpi={plugin}",) if plugin else ()


def _environment_before_setup() -> dict[str, str] | None:
    """The next round runs `setup` again, so it must not inherit its effects. None if only `setup` provides sbatch."""
    try:
        entries = os.fsdecode(Path("/proc", os.environ["CLUSTERBENCH_JOB_PID"], "environ").read_bytes()).split("\0")
    except OSError:
        return None
    variables = dict(entry.split("=", 1) for entry in entries if "=" in entry[1:])
    return variables if shutil.which("sbatch", path=variables.get("PATH", "")) else None
