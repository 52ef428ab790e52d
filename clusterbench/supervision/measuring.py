"""Starting a run or attaching to it, and saying how it can go on if it stops short."""

import shlex
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.node.format.plan import encode
from clusterbench.node.format.records import RECORDS, attempt_name
from clusterbench.node.format.rounds import RoundNotes
from clusterbench.progress import Progress
from clusterbench.run_results.load import load_statuses
from clusterbench.run_results.measurements import point_of
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.tracker import Tracker
from clusterbench.supervision.background import steer_in_background
from clusterbench.supervision.jobs import cancel_run, list_jobs
from clusterbench.supervision.supervisor import Replaced, Supervisor
from clusterbench.workloads.registry import outputs_of

if TYPE_CHECKING:
    from clusterbench.workloads.recipe import Ship


def measure(
    directory: RunDirectory,
    detach: bool,
    retry_failed: bool,
    cancel_on_interrupt: bool,
    progress: Progress,
    meanwhile: Callable[[], object],
    ship: "Ship | None" = None,
) -> Tracker:
    plan = directory.plan()
    tracker = Tracker(directory, plan, directory.index(plan))
    if not ship and tracker.index.open_pools and any(each.bisection for each in tracker.index.benchmarks):
        raise UsageError(f"{directory}: is a bisection, which needs its repository; repeat `clusterbench bisect`")
    try:
        supervisor = _start(Supervisor(tracker, progress, ship), tracker, retry_failed, progress)
        if not detach and (not tracker.is_finished or tracker.live_jobs):
            meanwhile()
            supervisor.follow()
    except Replaced:
        progress.say("The run has been deployed again; going on with the new plan.")
        return measure(directory, detach, False, cancel_on_interrupt, progress, meanwhile, ship)
    except KeyboardInterrupt:
        _interrupted(tracker, cancel_on_interrupt or not tracker.scheduler.is_cluster, progress)
        raise
    _report_obstacles(supervisor, tracker, detach, progress)
    if detach and tracker.index.open_pools:
        steer_in_background(directory, plan, progress)
    return tracker


def _start(supervisor: Supervisor, tracker: Tracker, retry_failed: bool, progress: Progress) -> Supervisor:
    # Read the notes before listing the jobs. A round that another command starts meanwhile then shows in one of them.
    notes = tracker.directory.notes(tracker.plan)
    tracker.poll(list_jobs=False)
    if not retry_failed:
        supervisor.steer()
    if tracker.is_finished and not retry_failed:
        progress.say(f"Nothing to run: all {tracker.total} measurement(s) are finished.")
        return supervisor
    list_jobs(tracker, progress)
    tracker.directory.note_path(tracker.plan.run_id)
    busy = supervisor.attach(notes)
    if busy and retry_failed:
        raise ClusterbenchError(f"{tracker.directory}: still has jobs; use --retry-failed once they have ended")
    if busy:
        progress.say("Attached to the jobs that the run already has.")
    needs = _reopen_failures(tracker, notes, progress) if retry_failed else {}
    supervisor.steer()
    for pool, tallies in tracker.pools.items():
        if pool not in busy and any(tally.left for tally in tallies.values()):
            supervisor.launcher.start(pool, notes[pool], needs.get(pool))
    supervisor.launcher.submit_due()
    return supervisor


def _reopen_failures(tracker: Tracker, notes: dict[str, RoundNotes], progress: Progress) -> dict[str, list[str]]:
    """A `retry` record sets a group's earlier trials aside. Returns the new files, by pool."""
    failed = defaultdict(set)
    for row in load_statuses(tracker, outputs_of(tracker.plan)).measurements:
        if row.has_failed:
            failed[row.task].add((point_of(row), row.repeat))
    progress.say(f"Retrying {sum(map(len, failed.values()))} failed measurement(s).")
    numbers = {pool: tracker.next_round(pool, own) for pool, own in notes.items()}
    files, needs = {}, defaultdict(list)
    for task in (task for task in tracker.plan.tasks if task.name in failed):
        attempt = attempt_name(numbers[task.pool], 0, "retry")
        name = f"{tracker.plan.layout.results}/{task.name}/{attempt}{RECORDS}"
        files[name] = b"".join(
            encode({"group": group.key, "point": "", "status": "retry", "node": ""}) + b"\n"
            for group in tracker.index.tasks[task.name].groups
            if any((point, group.repeat) in failed[task.name] for point in group.points)
        )
        needs[task.pool].append(name)
    tracker.directory.write(files)
    tracker.forget(failed)
    return needs


def _interrupted(tracker: Tracker, should_cancel: bool, progress: Progress) -> None:
    address = shlex.quote(str(tracker.directory))
    if should_cancel:
        cancel_run(tracker, progress)
        progress.say(f"Finished measurements are kept. To resume: clusterbench run {address}")
    else:
        progress.say(f"The jobs go on. To re-attach: clusterbench run {address}")
        progress.say(f"To cancel them: clusterbench cancel {address}")


def _report_obstacles(supervisor: Supervisor, tracker: Tracker, detach: bool, progress: Progress) -> None:
    resume = f"clusterbench run {shlex.quote(str(tracker.directory))}"
    pools, name = defaultdict(list), tracker.scheduler.title
    for pool, reason in supervisor.stopped.items():
        pools[reason].append(tracker.plan.pools[pool].node or pool)
    for reason, names in pools.items():
        progress.warn(f"{', '.join(names[:10]) if len(tracker.plan.pools) > 1 else 'the run has stopped'}: {reason}")
    if pools:
        progress.say(f"To resume: {resume}")
    if detach and supervisor.launcher.is_queue_full:
        raise ClusterbenchError(f"{name}'s limit on your jobs kept some from being submitted; to add them: {resume}")
    if detach and len(supervisor.stopped) and not any(pool.node for pool in tracker.plan.pools.values()):
        raise ClusterbenchError(
            f"{name} refused the request; correct the config's `{tracker.plan.backend}` keys, and deploy again"
        )
