"""Step 1: put all that the nodes need into the run directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clusterbench.config.load import Config
from clusterbench.deployment.labels import checked_labels
from clusterbench.deployment.planning import make_plan
from clusterbench.deployment.preflight import DeployTarget, preflight
from clusterbench.deployment.shipping import DryRunShipper, RunShipper
from clusterbench.deployment.warnings import plan_warnings
from clusterbench.node.format.plan import Plan
from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.rundir.tracker import Tracker
from clusterbench.sources.label import commit_label
from clusterbench.supervision.status import outcomes
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.registry import workload_for
from clusterbench.workloads.workload import Shipper, SteeredWork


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
    shipper: Shipper  # for what a bisection ships later


def deploy(
    config: Config,
    run: Address | RunDirectory,
    *,
    backend: str | None = None,
    labels: Mapping[str, str] | None = None,
    fresh: bool = False,
    dry_run: bool = False,
    ssh: Ssh | None = None,
    progress: Progress = SILENT,
) -> Deployment:
    """Split the config into tasks, export its images and write the scripts. Nothing is submitted."""
    workload, labels = workload_for(config), checked_labels(labels or {})
    with open_run(run, ssh, progress) as directory:
        target = preflight(config, workload, directory, backend, fresh, dry_run, progress)
        shipper = DryRunShipper(progress) if dry_run else RunShipper(target, progress)
        context = target.context(shipper)
        split = workload.split(config, context)
        split.index.warnings.extend(shipper.sources.warnings)
        labels = commit_label(config, shipper.sources.commits) | labels
        draft = make_plan(config, workload, target, split, shipper, labels)
        for warning in dict.fromkeys(plan_warnings(workload, split, context, dry_run)):
            progress.warn(warning)
        shipper.publish(draft)
        tracker = Tracker(directory, draft.plan, draft.index)
        reused = _count_reused(config, target, tracker, progress)
        if draft.plan.first_batch and not (dry_run or any(each.bisected for each in config.benchmarks)):
            from clusterbench.supervision.steering import Steerer

            Steerer(tracker).step()
        plan, index = tracker.plan, tracker.index
        return Deployment(
            str(directory), plan, index, split.points, draft.scripts, tracker.total, *reused, split.steered, shipper
        )


def _count_reused(config: Config, target: DeployTarget, tracker: Tracker, progress: Progress) -> tuple[int, int]:
    """How many measurements are finished already, and how many of those have failed."""
    if target.previous and not target.fresh:
        tracker.poll(list_jobs=False)
        for key in config.site.request.unseen_changes(target.previous.config) if tracker.left < tracker.total else ():
            progress.warn(f"{key} has changed, but earlier measurements are reused; if it can change them, use --fresh")
        if tracker.left < tracker.total and not target.previous.labels.items() <= tracker.plan.labels.items():
            progress.warn("the labels have changed, but reused measurements keep theirs; to measure anew, use --fresh")
    return tracker.total - tracker.left, outcomes(tracker)[1].total()
