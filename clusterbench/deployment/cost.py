"""The most that a plan can cost, in node-hours."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

from clusterbench.node.format.plan import Plan, Point, Pool
from clusterbench.questions.registry import question_of
from clusterbench.rundir.index import Index
from clusterbench.wording import counted, node_hours
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.services import count_starts
from clusterbench.workloads.workload import SteeredWork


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
    if math.isfinite(total):
        but = "".join(f", and without `{key}`" for key in ("build", "prepare", "service") if points.any_has(key))
        but += ", apart from the time that workers wait for batches" if steered else ""
        yield f"At most {_hours(total)}, if every try takes all the time that it may{but}."
    else:
        yield "Its node-hours have no upper bound; to give them one, set `timeout` or slurm.time."
    if builds := {point.key_of("build") for point in points.having("build")}:
        more = (
            " so far; the steering may need more"
            if any(question_of(each).chooses_points for each in index.benchmarks)
            else ""
        )
        yield f"{counted(len(builds), 'build')} for each kind of node{more}."
    yield from _service_starts(plan, index, points, steered)
    if all(pool.time_limit for pool in plan.pools.values()):
        one_round = sum(
            pool.workers * (pool.max_nodes or pool.mpi_nodes or 1) * (pool.time_limit or 0)
            for pool in plan.pools.values()
        )
        yield f"One round of its jobs can take {_hours(one_round)}; what that leaves unfinished gets another round."


def _service_starts(plan: Plan, index: Index, points: PackedPoints, steered: Sequence[SteeredWork]) -> Iterator[str]:
    services = {point.service_key for point in points.having("service")}
    if services and steered:
        yield "How often a service starts depends on what the steering plans."
    elif services:
        starts, tasks = 0, defaultdict(list)
        for task in plan.tasks:
            tasks[task.pool, task.slot].append(index.tasks[task.name].groups)
        for (name, slot), own in tasks.items():  # as if the slots took the tasks in turn
            slots = 1 if slot is not None else plan.pools[name].workers * plan.pools[name].slots
            starts += sum(count_starts(chain.from_iterable(own[first::slots]), points) for first in range(slots))
        yield f"{counted(len(services), 'service')}, started about {counted(starts, 'time')} in all if nothing fails."


def _longest(point: Point, pool: Pool) -> float:
    """One try, with its warm-up runs, and `before` for each."""
    steps = (1 + point.warmup) * (2 if point.before else 1)
    return min((point.timeout or math.inf) * steps, pool.time_limit or math.inf)


def _node_seconds(pool: Pool, tasks: list[float]) -> float:
    """Slots work side by side, but each worker may end with just one of them busy, on one of the longest tasks."""
    if math.inf in tasks:
        return math.inf
    last = sum(sorted(tasks)[-pool.workers :])
    return (pool.mpi_nodes or 1) * ((sum(tasks) - last) / pool.slots + last)


def _hours(seconds: float) -> str:
    return f"{node_hours(seconds / 3600)} node-hours"
