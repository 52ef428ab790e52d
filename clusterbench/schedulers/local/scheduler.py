"""Workers as processes of the host itself. They are detached, as jobs are, so the command need not stay alive."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch.system import Refused
from clusterbench.node.format.plan import JobName, Placement, Plan, Pool
from clusterbench.schedulers.scheduler import Cluster, Finding, Job, Submission, secrets_of
from clusterbench.wording import counted

if TYPE_CHECKING:
    from clusterbench.config.benchmark import Demand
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
    title, submit_program = "This machine", "bash"
    is_cluster = has_queue = False
    shortest_pause = 0.5

    def __init__(self, host: Host, root: str, tags: Sequence[str]) -> None:
        self._host, self._root, self._tags, self._prefix = host, root, tags, f"cb-({'|'.join(tags)})-"

    def survey(self, config: Config, demand: Demand) -> Cluster:
        name, cpus = self._host.call(operations.machine)
        workers, gpus = 1 if demand.placement is Placement.NODE else config.site.workers or 1, demand.resources.gpus
        slots = workers * demand.slots
        if 0 < gpus < slots:
            raise UsageError(
                f"{config.path}: {slots} local slots cannot share {counted(gpus, 'GPU')}; use fewer workers or slots"
            )
        warnings = []
        if slots > cpus:
            warnings.append(f"{slots} slots share {counted(cpus, 'CPU')}, so measurements will disturb each other")
        if demand.has_mpi:
            warnings.append("the local backend starts all MPI ranks on this machine, whatever mpi.nodes says")
        return Cluster([name], 1, doubts=warnings, workers_per_node=workers)

    def checkup(self, config: Config, wait: int) -> tuple[list[Finding], list[str] | None]:
        return [
            Finding("Slurm", "note", "not used, so work runs on this machine; for a cluster give RUN as login:folder")
        ], []

    def scripts(self, config: Config, plan: Plan) -> dict[str, str]:
        from clusterbench.schedulers.scripts import run_scripts

        names = [JobName(self._tags[0], name, 0) for name, pool in plan.pools.items() if not pool.needs]
        return run_scripts(plan, names=names, unnoticed=0)

    def options(self, demand: Demand, pool: Pool, cluster: Cluster, longest: float) -> list[str]:
        return []

    def submit(self, plan: Plan, submissions: Sequence[Submission]) -> list[list[str] | Refused]:
        """One process runs the pools in turn, since they would disturb each other."""
        names = [str(submission.name) for submission in submissions]
        arguments = [self._root, f"{plan.layout.logs}/local.out", plan.layout.job_script, *names]
        status, _, error = self._host.call(
            operations.run_once, ["bash", "-c", START, "bash", *arguments], variables=secrets_of(plan)
        )
        return [Refused(error.strip()) if status else [name] for name in names]

    def allocation(self, plan: Plan, pool: Pool, has_terminal: bool, patience: float | None) -> list[str]:
        return ["env", "CLUSTERBENCH_PLACE=0"]

    def idle_nodes(self, plan: Plan) -> set[str]:
        return set()

    def unusable_nodes(self, plan: Plan) -> dict[str, str]:
        return {}

    def listing(self, plan: Plan) -> list[str]:
        return ["sh", "-c", LIST, "sh", f"{self._prefix}.*-[0-9][0-9]*"]

    def parse(self, listing: str) -> list[Job]:
        return [
            Job(pid, JobName.parse(name))
            for pid, arguments in re.findall(r"^\D*(\d+)\S*(.*)", listing, re.MULTILINE)
            for name in arguments.split()
            if re.fullmatch(rf"{self._prefix}\S+-\d+", name)
        ]

    def advice_on_waiting(self) -> str:
        return ""

    def is_stuck(self, plan: Plan, job: Job) -> bool:
        return False

    def has_restarted(self, plan: Plan, within: float) -> bool:
        return False

    def ghosts(self, plan: Plan, jobs: Sequence[Job]) -> list[Job]:
        return []

    def is_absent(self, listing_error: str) -> bool:
        return False

    def cancel(self, plan: Plan, jobs: Sequence[Job]) -> None:
        self._host.call(operations.run, ["sh", "-c", 'kill "$@"', "sh", *{job.id for job in jobs}])
