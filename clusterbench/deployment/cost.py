"""The most that a plan can cost, in node-hours."""

import math
from collections.abc import Iterator, Mapping, Sequence

from clusterbench.analysis.wording import node_hours
from clusterbench.node.format.plan import Plan, Point, Pool
from clusterbench.rundir.index import Index
from clusterbench.workloads.workload import SteeredWork


def describe_cost(
    plan: Plan, index: Index, points: Mapping[str, Point], steered: Sequence[SteeredWork]
) -> Iterator[str]:
    """For the whole plan, as if nothing were reused."""
    tasks: dict[str, list[float]] = {name: [] for name in plan.pools}
    for task in plan.tasks:
        pool = plan.pools[task.pool]
        groups = index.tasks[task.name].groups
        tasks[task.pool].append(
            sum(_longest(points[key], pool) * (1 + group.retries) for group in groups for key in group.points)
        )
    total = sum(_node_seconds(plan.pools[name], own) for name, own in tasks.items())
    for work in steered:  # its slots may have to wait for each other, so count them as one
        pool = plan.pools[work.pool.name]
        total += (pool.mpi_nodes or 1) * work.tries * max(_longest(points[key], pool) for key in work.points)
    if math.isfinite(total):
        but = ", and without `prepare`" if any(point.prepare for point in points.values()) else ""
        but += ", apart from the time that workers wait for batches" if steered else ""
        yield f"At most {_hours(total)}, if every try takes all the time that it may{but}."
    else:
        yield "Its node-hours have no upper bound; to give them one, set `timeout` or slurm.time."
    if all(pool.time_limit for pool in plan.pools.values()):
        one_round = sum(pool.workers * (pool.mpi_nodes or 1) * (pool.time_limit or 0) for pool in plan.pools.values())
        yield f"One round of its jobs can take {_hours(one_round)}; what that leaves unfinished gets another round."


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
