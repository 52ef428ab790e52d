"""A plan and a status, in words."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from clusterbench.cli.display import duration
from clusterbench.run_results.model import label
from clusterbench.supervision.status import Status

if TYPE_CHECKING:
    from clusterbench.steps.deploy import Deployment

MAX_LISTED = 12


def describe_plan(deployment: "Deployment", noun: str) -> Iterator[str]:
    from clusterbench.config.keys.values import clock_time

    plan, points = deployment.plan, deployment.index.points
    what = f"{len(points):,} {noun}(s) in {len(plan.tasks):,} task(s)"
    yield f"{plan.name}: {deployment.measurements:,} measurement(s) of {what}, seed {plan.seed}"
    shapes = (
        "for MPI" if pool.mpi_nodes else f"with {pool.slots} slot(s)" for pool in plan.pools.values() if pool.node
    )
    limit = f", time limit {clock_time(plan.time_limit)} ({duration(plan.time_limit)})" if plan.time_limit else ""
    for shape, nodes in Counter(shapes).items():
        yield f"  a job on each of {nodes} node(s), {shape}{limit}"
    for pool in (pool for pool in plan.pools.values() if not pool.node):
        shape = f"{pool.mpi_nodes} node(s) each, for MPI" if pool.mpi_nodes else f"{pool.slots} slot(s) each"
        yield f"  {pool.workers} worker(s) with {shape}{limit}"
    for image in plan.images.values():
        yield f"  image {image.source}{f': {image.archive or image.pull}' if image.archive or image.pull else ''}"
    if deployment.reused:
        failed = (
            f", {deployment.reused_failures:,} of them failed (--retry-failed)" if deployment.reused_failures else ""
        )
        yield (
            f"Reusing {deployment.reused:,} earlier measurement(s){failed}; "
            f"{deployment.measurements - deployment.reused:,} left to do. If something that the config does not name "
            "has changed, such as a program on the nodes, use --fresh."
        )


def describe_dry_run(deployment: "Deployment") -> Iterator[str]:
    for point in deployment.index.points[:MAX_LISTED]:
        benchmark = deployment.index.benchmarks[point.benchmark]
        name = label(benchmark.name, zip(benchmark.parameters, point.values, strict=True))
        yield f"  {name}: {deployment.points[point.id].command.strip() or 'the entry point'}"
    if (more := len(deployment.index.points) - MAX_LISTED) > 0:
        yield f"  and {more:,} more"
    for name, text in reversed(deployment.scripts.items()):
        yield f"\n==== {name}\n{text.rstrip()}"
    yield "\nThis was a dry run: nothing was built, written or submitted."


def describe_status(status: Status) -> Iterator[str]:
    left = "missing" if status.state == "stopped" else "pending"
    yield (
        f"{status.state.capitalize()}: {status.ok:,} ok, {status.failed:,} failed, {status.running:,} running and "
        f"{status.pending:,} {left}, of {status.total:,} measurement(s)"
    )
    if status.seconds_left is not None:
        yield f"ETA: about {duration(status.seconds_left)} left"
    for activity, count in status.jobs.items():
        yield f"  {count} job(s) {activity}"
    for reason, count in Counter(status.failures).most_common(MAX_LISTED):
        yield f"  {count} failed: {reason}"
    for node, reason in status.faults.items():
        yield f"  {node} cannot measure: {reason}"
    if status.scheduler_error:
        yield f"The jobs could not be listed: {status.scheduler_error}"
