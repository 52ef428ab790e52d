"""Step 1: put all that the nodes need into the run directory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from clusterbench.config.load import Config
from clusterbench.deployment.planning import layout_of, make_plan
from clusterbench.deployment.publishing import check_ownership, finish_shelving, identity, publish, shelve
from clusterbench.deployment.shipping import DryRunShipper, RunShipper
from clusterbench.deployment.warnings import advice, check_interpreter, left_out, require_tensorflow, unseen_change
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.plan import Plan, Point
from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.directory import Address, RunDirectory, Ssh, open_run
from clusterbench.rundir.index import Index
from clusterbench.rundir.tracker import Tracker
from clusterbench.steps.status import failures_of
from clusterbench.workloads.workload import SplitContext, workload_for

Backend = Literal["slurm", "local"]


@dataclass(frozen=True)
class Deployment:
    address: str
    plan: Plan
    index: Index
    points: Mapping[str, Point]  # by id
    scripts: dict[str, str]
    measurements: int
    reused: int  # finished under an earlier deploy
    reused_failures: int


def deploy(
    config: Config,
    run: Address | RunDirectory,
    *,
    backend: Backend | None = None,
    fresh: bool = False,
    dry_run: bool = False,
    ssh: Ssh | None = None,
    progress: Progress = SILENT,
) -> Deployment:
    """Split the config into tasks, export its images and write the scripts. Nothing is submitted."""
    workload = workload_for(config)
    for warning in [*config.warnings, *workload.check(config)]:
        progress.warn(warning)
    with open_run(run, ssh, progress) as directory:
        check_ownership(directory)
        backend = backend or choose_backend(config, directory)
        progress.say(f"Backend: {backend}")
        if directory.host.name:
            check_interpreter(config, directory, progress)
        elif backend == "local":
            require_tensorflow(config)
        cluster = directory.scheduler(backend).survey(config)
        if not dry_run:
            finish_shelving(directory)
        previous = _previous_plan(config, directory, fresh)
        run_id, seed = identity(directory, previous, dry_run)
        known = previous.images if previous else {}
        shipper = DryRunShipper() if dry_run else RunShipper(directory, layout_of(config), cluster, known, progress)
        context = SplitContext(shipper, backend, seed if config.site.seed is None else config.site.seed, cluster.nodes)
        if previous and not fresh:
            started = set(directory.names(previous.layout.results))
            context = replace(context, previous=directory.index(previous), started=started, read=directory.read)
        split = workload.split(config, context)
        plan, files, scripts = make_plan(config, directory, run_id, context, cluster, split, shipper.images)
        for warning in [*cluster.warnings, *advice(config, plan, split)]:
            progress.warn(warning)
        if context.started and dry_run and any(point.image or point.dataset for point in split.points.values()):
            progress.warn("a dry run builds no image or dataset, so it cannot tell what a deploy would reuse")
        elif loss := left_out(config, context, split.index):
            progress.warn(loss)
        if not dry_run:
            if previous and (fresh or _work(previous) != _work(plan)):
                _require_no_jobs(directory, previous)
            if previous and fresh:
                progress.say(f"The earlier results are kept in {directory}/{shelve(directory, previous)}")
            publish(directory, plan, split.index, files, scripts)
        tracker = Tracker(directory, plan, split.index)
        if context.started:
            tracker.poll(list_jobs=False)
        reused, failures = tracker.total - tracker.left, failures_of(tracker)[1].total()
        if previous and reused and (change := unseen_change(config, previous)):
            progress.warn(change)
        return Deployment(str(directory), plan, split.index, split.points, scripts, tracker.total, reused, failures)


def choose_backend(config: Config | None, directory: RunDirectory) -> Backend:
    """A config that asks for Slurm never falls back by itself: its numbers would come from the wrong machine."""
    return "slurm" if (config and config.site.slurm) or directory.host.call(operations.which, "sbatch") else "local"


def _previous_plan(config: Config, directory: RunDirectory, fresh: bool) -> Plan | None:
    previous = directory.find_plan()
    is_alike = not previous or (previous.layout, previous.workload == "tensile") == (
        layout_of(config),
        config.is_tensile,
    )
    if not is_alike and not fresh:
        raise UsageError(
            f"{directory}: holds a run of another kind, or with other folders; use --fresh, or another RUN"
        )
    return previous


def _work(plan: Plan) -> tuple[object, ...]:
    return plan.tasks, plan.pools, plan.scripts


def _require_no_jobs(directory: RunDirectory, plan: Plan) -> None:
    if not any(notes.latest for notes in directory.notes(plan).values()):
        return
    tracker = Tracker.of_jobs(directory, plan)
    if not tracker.poll(list_jobs=True):
        raise ClusterbenchError(f"cannot tell whether {directory} still has jobs ({tracker.listing_error}); try again")
    if tracker.live_jobs:
        raise ClusterbenchError(
            f"{directory}: jobs of the earlier deploy are still queued or running; wait for them with `clusterbench "
            "run`, or end them with `clusterbench cancel`, then deploy again"
        )
