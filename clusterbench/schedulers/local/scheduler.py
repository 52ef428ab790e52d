"""Workers as processes of the host itself. They are detached, as jobs are, so the command need not stay alive."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch.slurm_commands import Refused
from clusterbench.node.format.plan import JobName, Plan, Pool
from clusterbench.schedulers.scheduler import Cluster, Job, Submission

if TYPE_CHECKING:
    from clusterbench.config.load import Config

START = 'cd "$1" && exec </dev/null >>"$2" 2>&1 && { bash "${@:3}" & }'
# Every process of a job has the job's name as an argument. Minimal systems lack ps, and others /proc.
LIST = """\
if [ -d /proc/self ]; then
    grep -aHsxzE "$1" /proc/[0-9]*/cmdline | tr '\\0:' '\\n '
else
    ps -A -ww -o pid= -o args=
fi"""


class LocalScheduler:
    outlives_command = False
    shortest_pause = 0.5

    def __init__(self, host: Host, root: str, tags: Sequence[str]) -> None:
        self._host, self._root, self._prefix = host, root, f"cb-({'|'.join(tags)})-"

    def survey(self, config: Config) -> Cluster:
        name, cpus = self._host.call(operations.machine)
        per_worker = max(int(str(benchmark.keys.get("slots", 1))) for benchmark in config.benchmarks)
        slots = config.site.local_workers * per_worker
        gpus = config.site.slurm.gpus if config.site.slurm else 0
        if 0 < gpus < slots:
            raise UsageError(
                f"{config.path}: {slots} local slots cannot share {gpus} GPU(s); use fewer workers or slots"
            )
        warnings = [f"{slots} slots share {cpus} CPU(s), so measurements will disturb each other"] * (slots > cpus)
        if any("mpi" in benchmark.keys for benchmark in config.benchmarks):
            warnings.append("the local backend starts all MPI ranks on this machine, whatever mpi.nodes says")
        return Cluster([name], 1, warnings=warnings)

    def options(self, config: Config, pool: Pool) -> list[str]:
        return []

    def submit(self, plan: Plan, submissions: Sequence[Submission]) -> list[list[str] | Exception]:
        """One process runs the pools in turn, since they would disturb each other."""
        names = [str(submission.name) for submission in submissions]
        arguments = [self._root, f"{plan.layout.logs}/local.out", plan.layout.job_script, *names]
        status, _, error = self._host.call(operations.run_once, ["bash", "-c", START, "bash", *arguments])
        return [Refused(error.strip()) if status else [name] for name in names]

    def idle_nodes(self, plan: Plan) -> set[str]:
        return set()

    def listing(self, plan: Plan) -> list[str]:
        return ["sh", "-c", LIST, "sh", f"{self._prefix}.*-[0-9][0-9]*"]

    def parse(self, listing: str) -> list[Job]:
        return [
            Job(pid, JobName.parse(name), "RUNNING")
            for pid, arguments in re.findall(r"^\D*(\d+)\S*(.*)", listing, re.MULTILINE)
            for name in arguments.split()
            if re.fullmatch(rf"{self._prefix}\S+-\d+", name)
        ]

    def cancel(self, plan: Plan, jobs: Sequence[Job]) -> None:
        self._host.call(operations.run, ["sh", "-c", 'kill "$@"', "sh", *{job.id for job in jobs}])
