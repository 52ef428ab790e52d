"""Each worker is a job step under Slurm, and else a rank of the site's `mpirun`. Workers take turns on a node."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clusterbench.config.keys.resources import Resources
from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.node.batch.slurm_commands import command
from clusterbench.node.batch.system import Refused
from clusterbench.node.format.hostlist import expand
from clusterbench.node.format.plan import JobName, Placement, Plan, Pool
from clusterbench.schedulers.allocation import mpirun
from clusterbench.schedulers.allocation.held import Held, held_nodes
from clusterbench.schedulers.local.scheduler import LIST, LocalScheduler
from clusterbench.schedulers.scheduler import Cluster, Finding, Job, Submission, secrets_of
from clusterbench.schedulers.slurm.topology import switches_of
from clusterbench.wording import counted, hostlist

if TYPE_CHECKING:
    from clusterbench.config.benchmark import Demand
    from clusterbench.config.load import Config

# In the background: waits until no other worker has these nodes, of this run or another, and holds them to the end.
START = """\
cd "$1" && exec </dev/null >>"$2" 2>&1 || exit
{
    for node in $3; do
        exec {lock}>>"/tmp/clusterbench-$UID-$node.lock" && flock "$lock" || exit
    done
    exec "${@:4}"
} &"""
OF_THE_JOB = ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU")  # srun sets these only where it makes the allocation itself
STEP = re.compile(r"\d+\.\d+")


class AllocationScheduler(LocalScheduler):
    """As locally, a worker is known by a process of this host. That has the argument `<job's name>@<nodes>`."""

    title, is_cluster, shortest_pause = "The allocation", True, 1.0

    def survey(self, config: Config, demand: Demand) -> Cluster:
        try:
            held = held_nodes(self._host)
        except Refused as refusal:
            raise UsageError(f"--cluster-backend allocation: {refusal}") from None
        wanted, nodes = demand.resources, _chosen(held, demand.resources.nodelist, demand.resources.exclude)
        if problem := _problem(held, demand) or (not nodes and "slurm.nodelist and slurm.exclude leave none of them"):
            raise UsageError(f"{config.path}: the allocation has {hostlist(held.nodes)}; {problem}")
        is_for_pairs = demand.placement is Placement.PAIR
        topology = (
            self._host.call(operations.run, command(None, "scontrol", "show", "topology"))[1] if is_for_pairs else ""
        )
        return Cluster(
            nodes,
            len(nodes),
            max_nodes=len(nodes),
            switches=switches_of(nodes, topology) if is_for_pairs else {},
            gpus=0 if wanted.gpus else held.gpus,
            hardware=held.hardware,
        )

    def checkup(self, config: Config, wait: int) -> tuple[list[Finding], list[str] | None]:
        try:
            nodes = self.survey(config, config.demands[0]).nodes
        except UsageError as error:
            return [Finding("Allocation", "problem", str(error))], None
        held = held_nodes(self._host)
        text = f"{hostlist(nodes)}; {'job steps' if held.job else 'mpirun'} will start the workers"
        if not held.job and (failures := self._unreachable(nodes)):
            first, reason = next(iter(failures.items()))
            text = f"mpirun starts nothing on {hostlist(list(failures))}; repair or leave out those. {first}: {reason}"
            return [Finding("Allocation", "problem", text)], None
        return [Finding("Allocation", "ok", text)], self._launcher(held, nodes[:1], None, "doctor")

    def _unreachable(self, nodes: Sequence[str]) -> dict[str, str]:
        """Each with the first line of the complaint."""
        outcomes = {node: self._host.call(operations.run, [*mpirun.launcher(node), "true"], 30) for node in nodes}
        return {
            node: (error or output).strip("-\r\n ").partition("\n")[0].strip()
            for node, (status, output, error) in outcomes.items()
            if status
        }

    def options(self, demand: Demand, pool: Pool, cluster: Cluster, longest: float) -> list[str]:
        return [json.dumps(demand.resources)]

    def scripts(self, config: Config, plan: Plan) -> dict[str, str]:
        from clusterbench.schedulers.scripts import run_scripts

        return run_scripts(plan, unnoticed=0)

    def submit(self, plan: Plan, submissions: Sequence[Submission]) -> list[list[str] | Refused]:
        outcomes: list[list[str] | Refused] = []
        try:
            held, load = self._held_as_deployed(plan), self._load(plan)
        except Refused as refusal:
            return [refusal] * len(submissions)
        for submission in submissions:
            try:
                places = _places(held, plan.pools[submission.name.pool], submission, load)
                outcomes.append([self._start(plan, held, submission.name, *each) for each in enumerate(places)])
            except Refused as refusal:
                outcomes.append(refusal)
        return outcomes

    def _held_as_deployed(self, plan: Plan) -> Held:
        if (held := held_nodes(self._host)).hardware != plan.hardware:
            raise Refused("this allocation has another partition, or other CPUs or GPUs; deploy again in it")
        return held

    def _start(self, plan: Plan, held: Held, name: JobName, worker: int, nodes: list[str]) -> str:
        mark, cpus = f"{name}@{','.join(nodes)}", _resources(plan.pools[name.pool]).cpus
        script = ["bash", f"{self._root}/{plan.layout.job_script}", mark, str(worker)]
        start = [START, "bash", self._root] if held.job else [mpirun.START, "bash", self._pulse(plan, mark)]
        start += [f"{self._root}/{plan.layout.logs}/allocation.out", " ".join(sorted(nodes))]
        argv = ["bash", "-c", *start, *self._launcher(held, nodes, cpus, mark), *script]
        status, _, error = self._host.call(operations.run_once, argv, variables=secrets_of(plan))
        if status:
            raise Refused(error.strip())
        return mark

    def _pulse(self, plan: Plan, mark: str) -> str:
        return f"{self._root}/{plan.layout.logs}/{mark}{mpirun.PULSE}"

    def _launcher(self, held: Held, nodes: Sequence[str], cpus: int | None, name: str, *extra: str) -> list[str]:
        """The arguments that run a program on the first of these nodes."""
        told = [f"CLUSTERBENCH_HELD_NODES={','.join(held.nodes)}", f"CLUSTERBENCH_WORKER_NODES={','.join(nodes)}"]
        if not held.job:
            return [*mpirun.launcher(nodes[0]), "env", *told, "CLUSTERBENCH_LAUNCHER=mpirun"]
        told += [f"{each}={text}" for each in OF_THE_JOB if (text := self._host.call(operations.variable, each))]
        told.append(f"SLURM_JOB_CPUS_PER_NODE={held.cpus}(x{len(held.nodes)})")
        # With --overlap, since the user's own shell may be a step that holds all of a node.
        step = [f"--jobid={held.job}", f"--job-name={name}", f"--nodelist={nodes[0]}", "--nodes=1", "--ntasks=1"]
        step += [f"--cpus-per-task={cpus or held.cpus}", "--overlap", "--mpi=none", "--export=ALL", *extra]
        return command(None, "srun", *step, "env", *told, "CLUSTERBENCH_LAUNCHER=srun")

    def allocation(self, plan: Plan, pool: Pool, has_terminal: bool, patience: float | None) -> list[str]:
        try:
            held, wanted = self._held_as_deployed(plan), Submission(JobName("", pool.name, 0), 1)
            (nodes,) = _places(held, pool, wanted, self._load(plan))
        except Refused as refusal:
            raise UsageError(f"{self._root}: was deployed for an allocation, but {refusal}") from None
        return self._launcher(held, nodes, _resources(pool).cpus, "clusterbench-shell", *["--pty"] * has_terminal)

    def _load(self, plan: Plan) -> Counter[str]:
        """By node: how many of the run's workers have it, or wait for it."""
        jobs = self.parse(self._host.call(operations.run, self.listing(plan))[1]) if self._tags else []
        return Counter(node for job in jobs for node in job.nodes.split(","))

    def idle_nodes(self, plan: Plan) -> set[str]:
        try:
            return set(held_nodes(self._host).nodes).difference(self._load(plan))
        except Refused:
            return set()

    def listing(self, plan: Plan) -> list[str]:
        """Slurm's steps, or else the workers' pulses, can be seen from any host."""
        if plan.hardware:
            anywhere = command(None, "squeue", "--steps", "--me", "--all", "--noheader", "--format=%i %j")
        else:
            anywhere = ["sh", "-c", mpirun.LIST_PULSES, "sh", f"{self._root}/{plan.layout.logs}"]
        return ["sh", "-c", f'{LIST}\nshift; "$@"', "sh", f"{self._prefix}.*-[0-9]+@.*", *anywhere]

    def parse(self, listing: str) -> list[Job]:
        """A step or a pulse stands for all the processes of its worker."""
        found = re.findall(rf"^\D*([\d.]+)\S*.*? ({self._prefix}\S+-\d+)@(\S+)", listing, re.MULTILINE)
        jobs = [Job(each[0], JobName.parse(each[1]), nodes=each[-1]) for each in found]
        pulses = re.findall(rf"^(({self._prefix}\S+-\d+)@(\S+))\{mpirun.PULSE}$", listing, re.MULTILINE)
        whole = [job for job in jobs if STEP.fullmatch(job.id)]
        whole += [Job(each[0], JobName.parse(each[1]), nodes=each[-1]) for each in pulses]
        known = {(job.name, job.nodes) for job in whole}
        return [job for job in jobs if (job.name, job.nodes) not in known] + whole

    def is_absent(self, listing_error: str) -> bool:
        return "not found" in listing_error or "configuration source" in listing_error

    def cancel(self, plan: Plan, jobs: Sequence[Job]) -> None:
        """Sent to `srun` or `mpirun` itself, the signal would kill the worker outright."""
        if not plan.hardware:
            pulses = {self._pulse(plan, f"{job.name}@{job.nodes}") for job in jobs}
            self._host.call(operations.run, ["sh", "-c", mpirun.ASK_TO_END, "sh", *pulses])
            return
        if waiting := [job for job in jobs if not STEP.fullmatch(job.id)]:
            super().cancel(plan, waiting)
        if steps := [job.id for job in jobs if STEP.fullmatch(job.id)]:
            self._host.call(operations.run, command(None, "scancel", "--signal=TERM", *steps))


def _resources(pool: Pool) -> Resources:
    return Resources(*json.loads(pool.options[0]))


def _chosen(held: Held, nodelist: str | None, exclude: str | None) -> list[str]:
    wanted = set(expand(nodelist) if nodelist else held.nodes).difference(expand(exclude or ""))
    return [node for node in held.nodes if node in wanted]


def _problem(held: Held, demand: Demand) -> str:
    """Why the allocation cannot give what a benchmark needs."""
    wanted, gpus = demand.resources, demand.resources.gpus or held.gpus
    keys = {Placement.NODE: "each_node", Placement.PAIR: "each_pair", Placement.ANYWHERE: "mpi" * demand.has_mpi}
    if not held.job:
        key = keys[demand.placement]
        return key and f"`{key}` needs Slurm's job steps, and here mpirun starts the workers; leave that benchmark out"
    if wanted.partition and held.partition not in wanted.partition.split(","):
        return f"they are in the partition {held.partition}, not {wanted.partition}; add --set slurm.partition=none"
    for noun, asked, given in (("GPU", wanted.gpus, held.gpus), ("CPU", wanted.cpus or 0, held.cpus)):
        if asked > given:
            return f"it has {counted(given, noun)} on each, but the config asks for {asked}; allocate more"
    for noun, count in (("GPU", gpus), ("CPU", wanted.cpus or held.cpus)):
        if 0 < count < demand.slots:
            return f"{demand.slots} slots cannot share its {counted(count, noun)} on each; allocate more, or use fewer"
    return ""


def _places(held: Held, pool: Pool, submission: Submission, load: Counter[str]) -> list[list[str]]:
    """The nodes of each worker: the least busy first, and never the same one twice. They are added to `load`."""
    *_, nodelist, exclude = _resources(pool)
    pinned = sorted(submission.nodes) or [pool.node] * bool(pool.node)
    size, usable = len(pinned) or pool.mpi_nodes or 1, _chosen(held, ",".join(pinned) or nodelist, exclude)
    if len(usable) < size:
        needed = hostlist(pinned) or counted(size, "node")
        raise Refused(f"it needs {needed}, but the allocation has {hostlist(held.nodes)}; go on in another")
    if len(sound := [node for node in usable if node not in submission.avoid]) >= size:
        usable = sound
    free_first = sorted(usable, key=load.__getitem__)
    starts = range(0, min(submission.workers, len(usable) // size) * size, size)
    places = [sorted(free_first[start : start + size], key=usable.index) for start in starts]
    load.update(node for nodes in places for node in nodes)
    return places
