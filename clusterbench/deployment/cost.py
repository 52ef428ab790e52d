"""What a plan will cost, and the most that it can, in node-hours."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from statistics import fmean

from clusterbench.deployment.preflight import DeployTarget
from clusterbench.node.format.plan import LEDGER, Plan, Point, Pool
from clusterbench.questions.registry import question_of
from clusterbench.run_results.load import load_statuses
from clusterbench.rundir.index import Index, measurements_in
from clusterbench.rundir.ledger import Ledger
from clusterbench.rundir.tracker import Tracker
from clusterbench.wording import counted, node_hours
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.registry import outputs_of
from clusterbench.workloads.services import count_starts
from clusterbench.workloads.workload import SteeredWork


def open_ledger(target: DeployTarget, plan: Plan) -> None:
    """A budget is for the whole run, so one that is added later starts with what has been used without it."""
    if plan.max_node_hours and target.previous and not (target.fresh or target.previous.max_node_hours):
        ledger = Ledger(Tracker.current(target.directory, replace(target.previous, max_node_hours=plan.max_node_hours)))
        if (seconds := round((ledger.recorded - ledger.billed) * 3600)) > 0:
            target.directory.write({f"{LEDGER}/earlier-{os.urandom(4).hex()}.job": b"1 0 %d ended\n" % seconds})


def estimated_cost(target: DeployTarget, tracker: Tracker) -> float | None:
    """Of what is left to measure, by how long the same points took in the run that is there, reused or not."""
    if not target.previous:
        return None
    earlier = load_statuses(Tracker.current(target.directory, target.previous), outputs_of(target.previous))
    of_point, of_benchmark = defaultdict(list), defaultdict(list)  # the node-seconds of each measurement
    for each in earlier.measurements:
        if seconds := sum((attempt.seconds or 0) * len(attempt.nodes) for attempt in each.attempts):
            of_point[each.benchmark, *each.parameters.values()].append(seconds)
            of_benchmark[each.benchmark].append(seconds)
    index, usual = tracker.index, {name: fmean(own) for name, own in of_benchmark.items()}
    names = [each.name for each in index.benchmarks]
    if not (earlier.node_hours and usual.keys() >= set(names)):
        return None
    costs = {
        point.id: fmean(of_point.get((names[point.benchmark], *point.values)) or [usual[names[point.benchmark]]])
        for point in index.points
    }
    left = sum(
        fmean(costs[key] for group in task.groups for key in group.points) * tracker.tallies[name].left
        for name, task in index.planned()
    )
    if index.open_pools and tracker.left == tracker.total:  # steering is taken to go as it did
        left += sum(sum(of_benchmark[name]) for name in index.recipes)
    # The rest of those node-hours went into all that surrounds a measurement, less what slots have saved.
    return left * earlier.node_hours / sum(map(sum, of_benchmark.values())) or None


def describe_cost(plan: Plan, index: Index, points: PackedPoints, steered: Sequence[SteeredWork]) -> Iterator[str]:
    """For the whole plan, as if nothing were reused."""
    tasks: dict[str, list[float]] = {name: [] for name in plan.pools}
    longest = cache(lambda key, pool: _longest(points[key], plan.pools[pool]))
    for task in plan.tasks:
        groups = index.tasks[task.name].groups
        tasks[task.pool].append(
            sum(longest(key, task.pool) * (1 + group.retries) for group in groups for key in group.points)
        )
    total = sum(_node_seconds(plan.pools[name], own) for name, own in tasks.items())
    for work in steered:  # its slots may have to wait for each other, so count them as one
        pool = plan.pools[work.pool.name]
        total += (pool.mpi_nodes or 1) * work.tries * max(longest(key, pool.name) for key in work.points)
    if plan.max_node_hours and total > plan.max_node_hours * 3600:
        yield f"At most {node_hours(plan.max_node_hours)} node-hours, by max_node_hours."
    elif math.isfinite(total):
        but = "".join(f", and without `{key}`" for key in ("build", "prepare", "service") if points.any_has(key))
        but += ", apart from the time that workers wait for batches" if steered else ""
        yield f"At most {_hours(total)}, if every try takes all the time that it may{but}."
    else:
        yield "Its node-hours have no upper bound; to give them one, set max_node_hours, `timeout` or slurm.time."
    if builds := {point.key_of("build") for point in points.having("build")}:
        more = (
            " so far; the steering may need more"
            if any(question_of(each).chooses_points for each in index.benchmarks)
            else ""
        )
        yield f"{counted(len(builds), 'build')} for each kind of node{more}."
    yield from _service_starts(plan, index, points, steered)
    if not plan.max_node_hours and all(pool.time_limit for pool in plan.pools.values()):
        one_round = sum(pool.workers * pool.job_nodes * (pool.time_limit or 0) for pool in plan.pools.values())
        yield f"One round of its jobs can take {_hours(one_round)}; what that leaves unfinished gets another round."


def _service_starts(plan: Plan, index: Index, points: PackedPoints, steered: Sequence[SteeredWork]) -> Iterator[str]:
    services = {point.service_key for point in points.having("service")}
    if services and steered:
        most = sum(work.tries for work in steered) + sum(measurements_in(task.groups) for _, task in index.planned())
        yield f"{counted(len(services), 'service')}, started at most {counted(most, 'time')}; the results decide."
    elif services:
        starts, tasks = 0, defaultdict(list)
        for task in plan.tasks:
            tasks[task.pool, task.slot].append(index.tasks[task.name].groups)
        for (name, slot), own in tasks.items():  # as if the slots took the tasks in turn
            slots = 1 if slot is not None else plan.pools[name].workers * plan.pools[name].slots
            starts += sum(count_starts(chain.from_iterable(own[first::slots]), points) for first in range(slots))
        yield f"{counted(len(services), 'service')}, started about {counted(starts, 'time')} in all if nothing fails."


def _longest(point: Point, pool: Pool) -> float:
    """One try, with its warm-up runs, and `before` and `after` for each."""
    steps = (1 + point.warmup) * (1 + bool(point.before) + bool(point.after))
    return min((point.timeout or math.inf) * steps, pool.time_limit or math.inf)


def _node_seconds(pool: Pool, tasks: list[float]) -> float:
    """Slots work side by side, but each worker may end with just one of them busy, on one of the longest tasks."""
    if math.inf in tasks:
        return math.inf
    last = sum(sorted(tasks)[-pool.workers :])
    return (pool.mpi_nodes or 1) * ((sum(tasks) - last) / pool.slots + last)


def _hours(seconds: float) -> str:
    return f"{node_hours(seconds / 3600)} node-hours"
