"""Step 1: put all that the nodes need into the run directory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from clusterbench.config.load import Config
from clusterbench.deployment.planning import layout_of, make_plan
from clusterbench.deployment.publishing import check_ownership, finish_shelving, identity, publish, shelve
from clusterbench.deployment.shipping import Delivery, Rehearsal
from clusterbench.deployment.warnings import advice, check_interpreter, left_out, require_tensorflow, unseen_change
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.plan import Plan, Point
from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.directory import Address, Location, Ssh, open_run
from clusterbench.rundir.index import Index
from clusterbench.rundir.tracker import Tracker
from clusterbench.steps.status import failures_of
from clusterbench.workloads.workload import Situation, workload_for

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
    run: Address | Location,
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
    with open_run(run, ssh, progress) as location:
        check_ownership(location)
        backend = backend or choose_backend(config, location)
        progress.say(f"Backend: {backend}")
        if location.host.name:
            check_interpreter(config, location, progress)
        elif backend == "local":
            require_tensorflow(config)
        cluster = location.scheduler(backend).survey(config)
        if not dry_run:
            finish_shelving(location)
        previous = _previous_plan(config, location, fresh)
        run_id, seed = identity(location, previous, dry_run)
        known = previous.images if previous else {}
        supplies = Rehearsal() if dry_run else Delivery(location, layout_of(config), cluster, known, progress)
        situation = Situation(supplies, backend, seed if config.site.seed is None else config.site.seed, cluster.nodes)
        if previous and not fresh:
            started = set(location.names(previous.layout.results))
            situation = replace(situation, previous=location.index(previous), started=started, read=location.read)
        split = workload.split(config, situation)
        plan, files, scripts = make_plan(config, location, run_id, situation, cluster, split, supplies.images)
        for warning in [*cluster.warnings, *advice(config, plan, split)]:
            progress.warn(warning)
        if situation.started and dry_run and any(point.image or point.dataset for point in split.points.values()):
            progress.warn("a dry run builds no image or dataset, so it cannot tell what a deploy would reuse")
        elif loss := left_out(config, situation, split.index):
            progress.warn(loss)
        if not dry_run:
            if previous and (fresh or _work(previous) != _work(plan)):
                _require_no_jobs(location, previous)
            if previous and fresh:
                progress.say(f"The earlier results are kept in {location}/{shelve(location, previous)}")
            publish(location, plan, split.index, files, scripts)
        tracker = Tracker(location, plan, split.index)
        if situation.started:
            tracker.poll(list_jobs=False)
        reused, failures = tracker.total - tracker.left, failures_of(tracker)[1].total()
        if previous and reused and (change := unseen_change(config, previous)):
            progress.warn(change)
        return Deployment(str(location), plan, split.index, split.points, scripts, tracker.total, reused, failures)


def choose_backend(config: Config | None, location: Location) -> Backend:
    """A config that asks for Slurm never falls back by itself: its numbers would come from the wrong machine."""
    return "slurm" if (config and config.site.slurm) or location.host.call(operations.which, "sbatch") else "local"


def _previous_plan(config: Config, location: Location, fresh: bool) -> Plan | None:
    previous = location.find_plan()
    is_alike = not previous or (previous.layout, previous.workload == "tensile") == (
        layout_of(config),
        config.is_tensile,
    )
    if not is_alike and not fresh:
        raise UsageError(f"{location}: holds a run of another kind, or with other folders; use --fresh, or another RUN")
    return previous


def _work(plan: Plan) -> tuple[object, ...]:
    return plan.tasks, plan.pools, plan.scripts


def _require_no_jobs(location: Location, plan: Plan) -> None:
    if not any(notes.latest for notes in location.notes(plan).values()):
        return
    tracker = Tracker.of_jobs(location, plan)
    if not tracker.poll(list_jobs=True):
        raise ClusterbenchError(f"cannot tell whether {location} still has jobs ({tracker.listing_error}); try again")
    if tracker.live_jobs:
        raise ClusterbenchError(
            f"{location}: jobs of the earlier deploy are still queued or running; wait for them with `clusterbench "
            "run`, or end them with `clusterbench cancel`, then deploy again"
        )
