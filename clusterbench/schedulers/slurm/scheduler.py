"""Workers as Slurm jobs. `squeue` says which are alive; accounting is never needed."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from clusterbench.errors import ConnectionLost
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch import slurm_commands
from clusterbench.node.batch.system import QueueFull, Refused
from clusterbench.node.format.plan import JobName, Placement, Plan, Pool
from clusterbench.schedulers.scheduler import Cluster, Finding, Job, Phase, Submission, secrets_of
from clusterbench.schedulers.slurm.reasons import NODE_REASONS, RESERVATION_ENDED, explain

if TYPE_CHECKING:
    from clusterbench.config.benchmark import Demand
    from clusterbench.config.load import Config

SUBMIT_PATIENCE = 300
IN_SERVICE = ("idle", "allocated", "allocated+", "mixed", "completing")
NO_SUCH_STEP = re.compile(r"|.* not found running\.")  # from the node, and from the controller
UNUSABLE_NODE = re.compile(r"down|drain|fail|future|inval|\*")


PHASES: dict[str, Phase] = {  # any other state, such as one that a later Slurm adds, counts as running
    **dict.fromkeys(["PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD"], "pending"),
    "COMPLETING": "ending",
    "STAGE_OUT": "ending",
    "CANCELLED": "cancelled",
    "NODE_FAIL": "node_lost",
    **dict.fromkeys(["COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE", "PREEMPTED"], "ended"),
}


class SlurmScheduler:
    """Methods that take a config import their modules late, so that `status` need not load pydantic."""

    title, submit_program = "Slurm", "sbatch"
    is_cluster = has_queue = True
    shortest_pause = 1.0

    def __init__(self, host: Host, root: str, tags: Sequence[str]) -> None:
        self._host, self._root, self._tags, self._prefix = host, root, tags, f"cb-(?:{'|'.join(tags)})-"

    def survey(self, config: Config, demand: Demand) -> Cluster:
        from clusterbench.schedulers.slurm.survey import survey

        return survey(self._host, config, demand, self._root)

    def checkup(self, config: Config, wait: int) -> tuple[list[Finding], list[str] | None]:
        from clusterbench.schedulers.slurm.checkup import checkup

        return checkup(self._host, config, self._root, wait)

    def options(self, demand: Demand, pool: Pool, cluster: Cluster, longest: float) -> list[str]:
        from clusterbench.schedulers.slurm.request import options

        return options(demand.request, pool, cluster.most_cores, longest)

    def scripts(self, config: Config, plan: Plan) -> dict[str, str]:
        from clusterbench.schedulers.slurm.request import scripts

        return scripts(config, plan, self._root, self._tags[0])

    def submit(self, plan: Plan, submissions: Sequence[Submission]) -> list[list[str] | Refused]:
        unusable = self.unusable_nodes(plan) if plan.is_pinned else {}
        outcomes: list[list[str] | Refused] = []
        for submission in submissions:
            node = plan.pools[submission.name.pool].node
            try:
                if outcomes and isinstance(outcomes[-1], QueueFull):
                    raise outcomes[-1]
                if node in unusable:
                    raise Refused(f"the node is {unusable[node]}")
                outcomes.append(self._submit(plan, submission, is_pinned=bool(node)))
            except Refused as refusal:
                outcomes.append(refusal)
        return outcomes

    def _submit(self, plan: Plan, submission: Submission, is_pinned: bool) -> list[str]:
        request, pool = self._request(plan, submission.name), plan.pools[submission.name.pool]
        steered = request._replace(exclude=submission.avoid)
        if submission.nodes:
            request = request._replace(nodes=submission.nodes)
        elif submission.avoid and slurm_commands.could_start(self._execute, steered):
            request = steered
        elif not is_pinned:
            # sbatch queues many a request that can never start. With --test-only it refuses those, but also those
            # that only wait for nodes to come back.
            status, _, error = self._execute(request.sbatch(1, "--test-only"))
            if status and slurm_commands.NO_SUCH_NODE.search(error):
                given = [option.partition("=")[2] for option in pool.options if option.startswith("--partition=")]
                partitions = given[0] if given else self._host.call(operations.variable, "SBATCH_PARTITION")
                if not self._may_fit_later(plan, pool, partitions):
                    raise Refused(error.strip())
        execute = partial(self._execute_once, variables=secrets_of(plan))
        return slurm_commands.submit(execute, request, submission.workers, SUBMIT_PATIENCE)

    def allocation(self, plan: Plan, pool: Pool, has_terminal: bool, patience: float | None) -> list[str]:
        from clusterbench.schedulers.slurm.request import interactive

        options = interactive(
            self._host, [*pool.options, *["--nodes=2"] * (pool.placement is Placement.PAIR)], pool.exclude
        )
        options += [f"--immediate={math.ceil(patience)}"] if patience else []
        # Like a job script, an interactive step has all of the first node, and leaves it free for the steps of MPI.
        step = ["srun", "--interactive", "--preserve-env", "--mpi=none", *(["--pty"] if has_terminal else [])]
        return slurm_commands.command(plan.cluster, "salloc", *options, "--job-name=clusterbench-shell", *step)

    def _request(self, plan: Plan, name: JobName) -> slurm_commands.Request:
        return slurm_commands.Request(plan, self._root, name, f"{self._root}/{plan.layout.job_script}")

    def _node_states(self, plan: Plan) -> dict[str, str]:
        query = slurm_commands.command(plan.cluster, "sinfo", "--all", "--Node", "--noheader", "--format=%N|%T")
        return dict(re.findall(r"^(\S+)\|(\S+)$", self._execute(query)[1], re.MULTILINE))

    def unusable_nodes(self, plan: Plan) -> dict[str, str]:
        states = self._node_states(plan).items()
        return {node: state.replace("*", ", not responding") for node, state in states if UNUSABLE_NODE.search(state)}

    def idle_nodes(self, plan: Plan) -> set[str]:
        return {node for node, state in self._node_states(plan).items() if state in ("idle", "idle~")}

    def listing(self, plan: Plan) -> list[str]:
        """By user, not by id: Slurm forgets ids, and then fails the whole query."""
        query = ["--me", "--all", "--array", "--states=all", "--noheader", "--format=%j|%i|%A|%T|%N|%P|%S|%r"]
        return slurm_commands.command(plan.cluster, "squeue", *query)

    def parse(self, listing: str) -> list[Job]:
        jobs = []
        pattern = rf"^({self._prefix}[^|]+-\d+)\|([^|]+)\|(\d+)\|(\w+)[^|]*\|([^|]*)\|([^|]*)\|([^|]*)\|(.*)$"
        rows = re.findall(pattern, listing, re.MULTILINE)
        holds_nodes = any(row[3] in ("RUNNING", "COMPLETING") for row in rows)
        for name, job, number, state, nodes, partition, start, reason in rows:
            phase, reason = PHASES.get(state, "running"), RESERVATION_ENDED if state == "RESV_DEL_HOLD" else reason
            why = explain(reason, holds_nodes) if phase == "pending" else ("", False, False)
            log, expected = f"slurm-{number}.out", start if start[:1].isdigit() else ""
            jobs.append(
                Job(job, JobName.parse(name), phase, state.lower(), log, nodes, *why, partition, expected, number)
            )
        return jobs

    def advice_on_waiting(self) -> str:
        own = self._host.call(operations.variable, "SLURM_JOB_ID")
        return own and (
            f"It may be waiting for the nodes of your own allocation, {own}. "
            "To run on those, cancel the run, and deploy with --cluster-backend allocation."
        )

    def is_stuck(self, plan: Plan, job: Job) -> bool:
        pool = plan.pools[job.name.pool]
        if f"({RESERVATION_ENDED})" in job.reason:
            return True
        if "," in job.partition:  # the reason is about just one of them
            return not self._partitions_that_fit(plan, pool, job.partition)
        if any(f"({reason})" in job.reason for reason in NODE_REASONS):
            return not self._may_fit_later(plan, pool, job.partition)
        if "(InvalidAccount)" in job.reason:  # Slurm 23.11 without accounting shows this for jobs that then start
            return self._execute(self._request(plan, job.name).sbatch(1, "--test-only"))[0] != 0
        return True

    def _partitions_that_fit(self, plan: Plan, pool: Pool, wanted: str) -> list[list[str]]:
        """Of the wanted partitions, or the default one, those with enough nodes: each as its nodes' states."""
        query = slurm_commands.command(plan.cluster, "sinfo", "--all", "--Node", "--noheader", "--format=%P|%s|%T|%a")
        states = defaultdict(list)
        for name, star, most, state, availability in re.findall(
            r"^(\S+?)(\*?)\|(?:\d+-)?(\w+)\|(\S+)\|(\w+)$", self._execute(query)[1], re.MULTILINE
        ):
            if (name in wanted.split(",") if wanted else star) and (not most.isdigit() or pool.mpi_nodes <= int(most)):
                states[name].append(state if availability == "up" else availability)
        return [own for own in states.values() if len(own) >= pool.mpi_nodes]

    def _may_fit_later(self, plan: Plan, pool: Pool, partitions: str) -> bool:
        """Whether nodes that the job could use are out of service or reserved, and so may come back."""
        fitting = self._partitions_that_fit(plan, pool, partitions)
        if any(state not in IN_SERVICE for states in fitting for state in states):
            return True
        reservations = self._execute(slurm_commands.command(plan.cluster, "scontrol", "show", "reservation"))[1]
        return bool(fitting) and "ReservationName=" in reservations

    def has_restarted(self, plan: Plan, within: float) -> bool:
        now, booted = self._execute(["date", "+%FT%T"])[1].strip(), self._boot_time(plan)
        return bool(booted) and datetime.fromisoformat(now) - datetime.fromisoformat(booted) <= timedelta(0, within + 1)

    def ghosts(self, plan: Plan, jobs: Sequence[Job]) -> list[Job]:
        """`sstat` asks a job's first node for its processes. Where the node does not answer, it gives an error."""
        booted, ghosts = "" if plan.cluster else self._boot_time(plan), []  # it cannot ask another cluster
        for job in (job for job in jobs if job.state == "running" and "" < job.start <= booted):
            query = ["--noheader", "--pidformat", f"--jobs={job.number}.batch"]
            status, output, error = self._execute(slurm_commands.command(None, "sstat", *query))
            if not (status or output.strip()) and NO_SUCH_STEP.fullmatch(error.strip()):
                ghosts.append(job)
        return ghosts

    def _boot_time(self, plan: Plan) -> str:
        """The controller's, in the format of a job's start; empty if it does not answer."""
        config = self._execute(slurm_commands.command(plan.cluster, "scontrol", "show", "config"))[1]
        return "".join(re.findall(r"^BOOT_TIME *= *(\d{4}-\S+)", config, re.MULTILINE))

    def is_absent(self, listing_error: str) -> bool:
        return "not found" in listing_error or "configuration source" in listing_error

    def cancel(self, plan: Plan, jobs: Sequence[Job]) -> None:
        """The latest rounds first, or the end of one would let the next start."""
        ids = [job.id for job in sorted(jobs, key=lambda job: -job.name.round)]
        self._execute(slurm_commands.command(plan.cluster, "scancel", *ids))

    def _execute(self, argv: Sequence[str]) -> tuple[int, str, str]:
        return self._host.call(operations.run, argv)

    def _execute_once(self, argv: Sequence[str], variables: dict[str, str]) -> tuple[int, str, str]:
        try:
            return self._host.call(operations.run_once, argv, variables=variables)
        except ConnectionLost as error:
            return 255, "", f"the connection was lost: {error}"
