"""A plan and a status, in words."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from clusterbench.node.format.plan import Placement
from clusterbench.run_results.model import label
from clusterbench.supervision.status import Status
from clusterbench.wording import counted, duration, node_hours

if TYPE_CHECKING:
    from clusterbench.steps.deploy import Deployment

MAX_LISTED = 12


def describe_plan(deployment: "Deployment", noun: str, retry_failed: bool, dry_run: bool) -> Iterator[str]:
    from clusterbench.config.keys.values import clock_time
    from clusterbench.questions.registry import question_of
    from clusterbench.stats.node_scores import grouped
    from clusterbench.wording import some

    plan, points = deployment.plan, deployment.index.points
    what = f"{counted(len(points), noun)}, {counted(deployment.measurements, 'measurement')}"
    if any(pool.is_steered for pool in plan.pools.values()):
        more = " and those that are planned as it runs" if dry_run else " to begin with"
        what = what + more if plan.tasks else "its measurements are planned as it runs"
    yield f"{plan.name}: {what}"
    benchmarks = deployment.index.benchmarks
    for steering, alike in grouped(benchmarks, lambda each: question_of(each).describe_plan()).items():
        if steering:
            yield f"  {some([each.name for each in alike])}: {steering}" if len(benchmarks) > 1 else f"  {steering}"
    pinned: Counter[str] = Counter()
    for pool in sorted(plan.pools.values(), key=lambda pool: (pool.is_later, len(pool.needs))):
        order = pool.benchmark and f"for {pool.benchmark}" + (f", after {pool.needs[-1]}" if pool.needs else "")
        limit = f"time limit {clock_time(pool.time_limit)} ({duration(pool.time_limit)})" if pool.time_limit else ""
        terms = "".join(
            f", {term}" for term in (pool.request, limit, order, "for the later repeats" * pool.is_later) if term
        )
        if pool.placement is Placement.NODE:
            pinned[("for MPI" if pool.mpi_nodes else f"with {counted(pool.slots, 'slot')}") + terms] += 1
        elif pool.placement is Placement.PAIR:
            yield f"  one job for the pairs, on the free nodes, up to {pool.max_nodes:,}{terms}"
        else:
            shape = counted(pool.mpi_nodes, "node") if pool.mpi_nodes else counted(pool.slots, "slot")
            shape += " each" * (pool.workers > 1) + ", for MPI" * bool(pool.mpi_nodes)
            yield f"  {counted(pool.workers, 'worker')} with {shape}{terms}"
    for shape, nodes in pinned.items():
        yield f"  a job on each of {nodes} nodes, {shape}" if nodes > 1 else f"  a job on 1 node, {shape}"
    for image in plan.images.values():
        yield f"  image {image.source}{f': {image.archive or image.pull}' if image.archive or image.pull else ''}"
    if (changes := deployment.changes) and deployment.reused < deployment.measurements:
        yield f"Measuring anew because of a change in {some(changes, 8)}."
    if deployment.reused:
        failures = deployment.reused_failures
        failed = f", {failures:,} of them failed (--retry-failed)" if failures else ""
        left = deployment.measurements - deployment.reused + (failures if retry_failed else 0)
        yield f"Reusing {counted(deployment.reused, 'earlier measurement')}{failed}; {left:,} left to do."
        yield "If a file outside the config has changed, name it under `watch`, or use --fresh."


def describe_dry_run(deployment: "Deployment") -> Iterator[str]:
    from clusterbench.deployment.cost import describe_cost

    yield f"{counted(len(deployment.plan.tasks), 'task')}, in the order of seed {deployment.plan.seed}."
    if deployment.estimate:
        yield f"About {node_hours(deployment.estimate)} node-hours, by the earlier results in this run directory."
    yield from describe_cost(deployment.plan, deployment.index, deployment.points, deployment.steered)
    for point in deployment.index.points[:MAX_LISTED]:
        benchmark = deployment.index.benchmarks[point.benchmark]
        name = label(benchmark.name, zip(benchmark.parameters, point.values, strict=True))
        yield f"  {name}: {deployment.points[point.id].command.strip() or 'the entry point'}"
    searched = {point.id for point in deployment.index.points}
    for key in [key for work in deployment.steered for key in work.points if key not in searched][:3]:
        yield f"  for example, {deployment.points[key].label}: {deployment.points[key].command.strip()}"
    if (more := len(deployment.index.points) - MAX_LISTED) > 0:
        yield f"  and {more:,} more"
    for name, text in reversed(deployment.scripts.items()):
        yield f"\n==== {name}\n{text.rstrip()}"
    yield "\nThis was a dry run: nothing was built, written or submitted."


def describe_status(status: Status) -> Iterator[str]:
    left = "missing" if status.state == "stopped" else "pending"
    invalid = f"{status.invalid:,} invalid, " if status.invalid else ""
    yield (
        f"{status.state.capitalize()}: {status.ok:,} ok, {invalid}{status.failed:,} failed, "
        f"{status.running:,} running and {status.pending:,} {left}, of {counted(status.total, 'measurement')}"
    )
    if status.is_open and (status.state == "stopped" or not (status.running or status.pending)):
        yield "Steering has not finished, and nothing more is planned unless `clusterbench run` is attached."
    elif status.is_open:
        yield "An attached `clusterbench run` steers it, and plans more as results arrive."
    if status.seconds_left is not None:
        yield f"ETA: about {duration(round(status.seconds_left))} left"
    if status.node_hours:
        budget = f" of {node_hours(status.max_node_hours)}" if status.max_node_hours else ""
        about = "at least" if status.is_open else "about"
        more = f"; {about} {node_hours(status.node_hours_left)} more to finish" if status.node_hours_left else ""
        yield f"Used {node_hours(status.node_hours)}{budget} node-hours{more}."
    for activity, count in status.jobs.items():
        yield f"  {counted(count, 'job')} {activity}"
        own = [job for job in status.job_list if activity in (job["state"], f"pending: {job['reason']}")]
        for job in own[:MAX_LISTED]:
            expected = f", expected to start at {job['start']}" if job["state"] == "pending" and job["start"] else ""
            yield f"    {job['id']}{' on ' + job['nodes'] if job['nodes'] else ''}{expected}"
    for each in status.measuring[:MAX_LISTED]:
        place = f"{each['nodes']} slot {each['slot']}"
        step = "" if each["step"] == "command" else f"{each['step']} for "
        yield f"  {place}: {step}{each['point']} repeat={each['repeat']}, for {duration(each['seconds'])}"
    if max(len(status.job_list), len(status.measuring)) > MAX_LISTED:
        yield "  These lists may be cut short; --json has all."
    for reason, count in Counter(status.failures).most_common(MAX_LISTED):
        yield f"  {count} failed: {reason}"
    for node, reason in status.faults.items():
        yield f"  {node} cannot measure: {reason}"
    if status.scheduler_error:
        yield f"The jobs could not be listed: {status.scheduler_error}"
