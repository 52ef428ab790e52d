"""Reading a whole run directory."""

import time
from dataclasses import replace
from typing import Any

from clusterbench.errors import UsageError
from clusterbench.node.format.plan import PARTIALS, Layout, Plan
from clusterbench.node.format.rounds import RoundNotes
from clusterbench.results.measurements import LOG_INCOMPLETE, NEVER_RAN, gather
from clusterbench.results.model import RunResults
from clusterbench.results.secrets import without_secrets
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.tracker import Tracker
from clusterbench.workloads.workload import merger_for


def collect(directory: RunDirectory) -> RunResults:
    return collect_with_outputs(track(directory, directory.plan()))[0]


def track(directory: RunDirectory, plan: Plan) -> Tracker:
    """The scheduler is asked only if that matters, so a finished run opens where there is none."""
    tracker = Tracker(directory, plan, directory.index(plan))
    if any(notes.latest for notes in directory.notes(plan).values()):
        tracker.poll(list_jobs=False)
        if tracker.left:
            tracker.poll(list_jobs=True)
    return tracker


def collect_with_outputs(
    tracker: Tracker, merging: dict[str, Any] | None = None, patience: float = 0
) -> tuple[RunResults, dict[str, bytes]]:
    """With `patience`, wait that long for logs that lag behind their records."""
    directory, plan, index = tracker.directory, tracker.plan, tracker.index
    notes, is_live = directory.notes(plan), bool(tracker.left and any(job.is_active for job in tracker.jobs))
    deadline = time.monotonic() + patience
    while True:
        with directory.host.mirror(
            directory.root, [f"{plan.layout.results}/{task.name}" for task in plan.tasks]
        ) as root:
            collected = gather(root, plan, index, is_live)
            if time.monotonic() >= deadline or not any(LOG_INCOMPLETE in row.reason for row in collected.measurements):
                index = replace(index, merging=index.merging | (merging or {}))
                collected = without_secrets(_with_notes(collected, plan, notes))
                merge = merger_for(plan.workload)
                return merge(collected, root, plan.layout, index) if merge else (collected, {})
        time.sleep(2)


def collect_foreign(
    directory: RunDirectory, layout: Layout, merging: dict[str, Any]
) -> tuple[RunResults, dict[str, bytes]]:
    """From a folder that Tensile's own driver filled."""
    from clusterbench.workloads.tensile.partials import adopt, merge_partials

    tasks = directory.names(layout.results)
    with directory.host.mirror(
        directory.root, [layout.tasks, *(f"{layout.results}/{task}/{PARTIALS}" for task in tasks)]
    ) as root:
        collected, index = adopt(root, layout, directory.root.rpartition("/")[2], tasks)
        if not collected.measurements:
            raise UsageError(f"{directory}: holds no manifest and no Tensile tasks; check the path, or deploy first")
        return merge_partials(collected, root, layout, replace(index, merging=index.merging | merging))


def _with_notes(collected: RunResults, plan: Plan, notes: dict[str, RoundNotes]) -> RunResults:
    """Add what went wrong outside any measurement, since a person last started the run."""
    faults, slot_faults, obstacles = {}, {}, {}
    for pool, own in notes.items():
        faults.update(own.faults())
        slot_faults.update(own.retired_slots())
        if note := own.get(own.latest, "cancelled") or own.get(own.latest, "refused"):
            obstacles[pool] = note["reason"]
    reasons = {task.name: obstacles[task.pool] for task in plan.tasks if task.pool in obstacles}
    measurements = [
        replace(row, reason=f"{row.reason}: {reasons[row.task]}")
        if row.reason == NEVER_RAN and row.task in reasons
        else row
        for row in collected.measurements
    ]
    return replace(collected, faults=faults, slot_faults=slot_faults, measurements=measurements)
