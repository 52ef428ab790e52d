"""Step 1: put all that the nodes need into the run directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from clusterbench.config.load import Config
from clusterbench.deployment.cost import estimated_cost, open_ledger
from clusterbench.deployment.delivery import delivered_cost, repeating
from clusterbench.deployment.labels import checked_labels
from clusterbench.deployment.outside import look_again
from clusterbench.deployment.planning import make_plan
from clusterbench.deployment.preflight import DeployTarget, preflight
from clusterbench.deployment.publishing import Draft
from clusterbench.deployment.reuse import differences
from clusterbench.deployment.shipping import DryRunShipper, RunShipper
from clusterbench.deployment.snapshots import STAYING, running_plan
from clusterbench.deployment.takeover import put_in_force
from clusterbench.deployment.warnings import plan_warnings, points_left_out
from clusterbench.node.format.plan import Plan
from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.rundir.tracker import Tracker
from clusterbench.sources.label import source_labels
from clusterbench.supervision.remeasuring import needed_again, outdated
from clusterbench.supervision.status import outcomes
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.registry import workload_for
from clusterbench.workloads.workload import Split, SplitContext, SteeredWork, Workload


@dataclass(frozen=True)
class Deployment:
    address: str
    plan: Plan
    index: Index
    points: PackedPoints
    scripts: dict[str, str]
    measurements: int
    reused: int  # finished under an earlier deploy
    reused_failures: int
    steered: Sequence[SteeredWork]
    changes: Sequence[str]  # because of which earlier measurements are not reused
    estimate: float | None = None  # of a dry run: the node-hours that are left, if earlier results tell


class _Planned(NamedTuple):
    target: DeployTarget
    shipper: DryRunShipper
    context: SplitContext
    split: Split
    draft: Draft
    changes: list[str]  # outside the config


def deploy(
    config: Config,
    run: Address | RunDirectory,
    *,
    against: str | None = None,
    profile: bool = False,
    backend: str | None = None,
    labels: Mapping[str, str] | None = None,
    fresh: bool = False,
    dry_run: bool = False,
    will_run: bool = False,
    ssh: Ssh | None = None,
    progress: Progress = SILENT,
) -> Deployment:
    """Split the config into tasks, export its images and write the scripts. Nothing is submitted.

    `against` is a revision with which the config's git source is compared. With `profile`, `run` goes on to profile the
    worst changes. With `will_run`, a delivered run in which nothing has changed is set aside, as with `fresh`.
    """
    config = config if against is None else config.against(against)
    config = config.profiled() if profile else config
    workload, labels = workload_for(config), checked_labels(labels or {})
    with open_run(run, ssh, progress) as directory:
        target = preflight(config, workload, directory, backend, fresh, dry_run, progress)
        new_shipper = partial(DryRunShipper, directory.host) if dry_run else partial(RunShipper, target)
        planned = _plan_as_running(config, workload, target, new_shipper(progress, config.own_files), labels)
        if planned:
            progress.say(STAYING)
        else:
            planned = _plan(config, workload, target, new_shipper(progress, config.own_files), labels)
        cost = delivered_cost(target, planned.draft)
        if cost is not None and will_run:
            progress.say(repeating(directory, cost, dry_run))
            planned = _plan(config, workload, replace(target, fresh=True), planned.shipper, labels)
        target, shipper, context, split, draft, changes = planned
        for warning in dict.fromkeys(plan_warnings(workload, split, context, dry_run)):
            if warning not in config.warnings:  # those came before anything was built
                progress.warn(warning)
        changes = [*changes, *differences(target, draft, shipper)] if points_left_out(context, split.index) else []
        if not dry_run:
            open_ledger(target, draft.plan)
            put_in_force(target, draft, cost is not None, progress)
        tracker = Tracker(directory, draft.plan, draft.index)
        if target.previous and not target.fresh:
            tracker.poll(list_jobs=False)
        if draft.plan.first_batch and not dry_run:
            from clusterbench.supervision.steering import Steerer

            Steerer(tracker).step()
        reused = _count_reused(target, tracker, progress)
        plan, index, points, steered = tracker.plan, tracker.index, split.points, split.steered
        estimate = estimated_cost(target, tracker) if dry_run else None
        return Deployment(
            str(directory), plan, index, points, draft.scripts, tracker.total, *reused, steered, changes, estimate
        )


def _plan(
    config: Config, workload: Workload, target: DeployTarget, shipper: DryRunShipper, labels: dict[str, str]
) -> _Planned:
    outside, changes = look_again(target, config)
    context = target.context(shipper, outside.generations)
    split = workload.split(config, context)
    doubts = [doubt for cluster in target.clusters.values() for doubt in cluster.doubts]
    split.index.warnings[:0] = dict.fromkeys([*config.warnings, *doubts, *shipper.sources.warnings])
    split.index.snapshots = shipper.snapshots
    labels = source_labels(config, shipper.sources.revisions) | labels
    draft = make_plan(config, workload, target, split, shipper, labels, outside)
    return _Planned(target, shipper, context, split, draft, changes)


def _plan_as_running(
    config: Config, workload: Workload, target: DeployTarget, shipper: DryRunShipper, labels: dict[str, str]
) -> _Planned | None:
    """With the snapshots that the run's jobs measure. None if it has no such jobs, or is to do other work."""
    if not (running := running_plan(target, labels)):
        return None
    shipper.snapshots |= target.previous_index.snapshots
    shipper.sources.versions |= running.sources
    shipper.sources.warnings += target.previous_index.warnings
    planned = _plan(config, workload, target, shipper, running.labels)
    return None if planned.draft.takeover.changes_work else planned


def _count_reused(target: DeployTarget, tracker: Tracker, progress: Progress) -> tuple[int, int]:
    """How many measurements are finished already, and how many of those have failed."""
    if not target.previous or target.fresh:
        return 0, 0
    again = outdated(tracker)
    again |= needed_again(tracker, again, target.directory.notes(tracker.plan))
    reused = tracker.total - tracker.left - sum(len(group.points) for _, group in again)
    made_under = (own[0][1] for name, _ in tracker.index.planned() if (own := tracker.index.earlier_labels.get(name)))
    if reused and not all(labels.items() <= tracker.plan.labels.items() for labels in made_under):
        progress.warn("the labels have changed, but reused measurements keep theirs; to measure anew, use --fresh")
    return reused, outcomes(tracker)[1].total()
