"""Workers as Slurm jobs. `squeue` says which are alive; accounting is never needed."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clusterbench.errors import ConnectionLost, UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch import slurm_commands as slurm
from clusterbench.node.format.plan import JobName, Plan, Pool
from clusterbench.schedulers.scheduler import Cluster, Job, Submission
from clusterbench.schedulers.slurm.reasons import explain

if TYPE_CHECKING:
    from clusterbench.config.load import Config

SUBMIT_PATIENCE = 300
UNUSABLE_NODE = re.compile(r"down|drain|fail|maint|future|unknown|inval|\*")


class SlurmScheduler:
    outlives_command = True
    shortest_pause = 1.0

    def __init__(self, host: Host, root: str, tags: Sequence[str]) -> None:
        self._host, self._root, self._prefix = host, root, f"cb-(?:{'|'.join(tags)})-"

    def survey(self, config: Config) -> Cluster:
        from clusterbench.schedulers.slurm.survey import survey

        if re.search(r"[\\\n]", self._root):
            raise UsageError(
                f"{self._root}: Slurm cannot write logs under a backslash or line break; choose another RUN"
            )
        return survey(self._execute, config, self._host.call(operations.variable, "SBATCH_PARTITION"))

    def options(self, config: Config, pool: Pool) -> list[str]:
        """Only what the config asks for, since sites demand and forbid different things."""
        from clusterbench.config.keys.site import SlurmKeys

        keys, tasks = config.site.slurm or SlurmKeys(), pool.mpi_ranks or pool.slots
        values = {
            "nodes": pool.mpi_nodes or 1,
            "ntasks-per-node": tasks,
            "cpus-per-task": keys.cpus and max(1, keys.cpus // tasks),
            "gres": keys.gpus and f"gpu:{keys.gpus}",
            "nodelist": pool.node,
            "partition": keys.partition,
            "account": keys.account,
            "time": keys.time and time_limit(keys.time),
        }
        options = [f"--{name}={value}" for name, value in values.items() if value]
        # Rounds do the recovering: a requeued job would wait two minutes, and hold them up.
        return [*options, *["--exclusive"] * keys.exclusive, "--no-requeue", "--open-mode=append", *keys.options]

    def submit(self, plan: Plan, submissions: Sequence[Submission]) -> list[list[str] | Exception]:
        unusable = self._unusable_nodes(plan) if any(pool.node for pool in plan.pools.values()) else {}
        outcomes: list[list[str] | Exception] = []
        for submission in submissions:
            node = plan.pools[submission.name.pool].node
            try:
                if outcomes and isinstance(outcomes[-1], slurm.QueueFull):
                    raise outcomes[-1]
                if node in unusable:
                    raise slurm.Refused(f"the node is {unusable[node]}")
                outcomes.append(self._submit(plan, submission, is_pinned=bool(node)))
            except slurm.Refused as refusal:
                outcomes.append(refusal)
        return outcomes

    def _submit(self, plan: Plan, submission: Submission, is_pinned: bool) -> list[str]:
        request = slurm.Request(plan, self._root, submission.name, f"{self._root}/{plan.layout.job_script}")
        if submission.avoid and slurm.could_start(self._execute, steered := request._replace(exclude=submission.avoid)):
            request = steered
        elif not is_pinned:
            # Slurm accepts many requests that can never start, but it owns up when asked.
            status, _, error = self._execute(request.sbatch(1, "--test-only"))
            if status and not slurm.NO_ANSWER.search(error) and not slurm.SUBMIT_LIMIT.search(error):
                raise slurm.Refused(error.strip())
        return slurm.submit(self._execute_once, request, submission.workers, SUBMIT_PATIENCE)

    def _node_states(self, plan: Plan) -> dict[str, str]:
        query = slurm.command(plan.cluster, "sinfo", "--all", "--Node", "--noheader", "--format=%N|%T")
        return dict(re.findall(r"^(\S+)\|(\S+)$", self._execute(query)[1], re.MULTILINE))

    def _unusable_nodes(self, plan: Plan) -> dict[str, str]:
        states = self._node_states(plan).items()
        return {node: state.replace("*", ", not responding") for node, state in states if UNUSABLE_NODE.search(state)}

    def idle_nodes(self, plan: Plan) -> set[str]:
        return {node for node, state in self._node_states(plan).items() if state in ("idle", "idle~")}

    def listing(self, plan: Plan) -> list[str]:
        """By user, not by id: Slurm forgets ids, and then fails the whole query."""
        query = ["--me", "--all", "--array", "--states=all", "--noheader", "--format=%j|%i|%A|%T|%N|%r"]
        return slurm.command(plan.cluster, "squeue", *query)

    def parse(self, listing: str) -> list[Job]:
        jobs = []
        pattern = rf"^({self._prefix}[^|]+-\d+)\|([^|]+)\|(\d+)\|(\w+)[^|]*\|([^|]*)\|(.*)$"
        for name, job, number, state, nodes, reason in re.findall(pattern, listing, re.MULTILINE):
            words, is_hopeless = explain(reason) if state == "PENDING" else ("", False)
            jobs.append(
                Job(job, JobName.parse(name), state, state not in slurm.ENDED, nodes, words, is_hopeless, number)
            )
        return jobs

    def cancel(self, plan: Plan, jobs: Sequence[Job]) -> None:
        """The latest rounds first, or the end of one would let the next start."""
        ids = [job.id for job in sorted(jobs, key=lambda job: -job.name.round)]
        self._execute(slurm.command(plan.cluster, "scancel", *ids))

    def _execute(self, argv: Sequence[str]) -> tuple[int, str, str]:
        return self._host.call(operations.run, argv)

    def _execute_once(self, argv: Sequence[str]) -> tuple[int, str, str]:
        try:
            return self._host.call(operations.run_once, argv)
        except ConnectionLost as error:
            return 255, "", f"the connection was lost: {error}"


def time_limit(seconds: float) -> str:
    """The one spelling that Slurm cannot misread."""
    minutes, second = divmod(math.ceil(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours // 24}-{hours % 24:02d}:{minute:02d}:{second:02d}"
