"""Listing and cancelling a run's jobs."""

import time
from collections.abc import Collection, Sequence

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.node.format.leftovers import abandoned
from clusterbench.node.format.plan import WORK
from clusterbench.node.format.rounds import note_path
from clusterbench.progress import Progress
from clusterbench.rundir.tracker import Tracker
from clusterbench.schedulers.scheduler import Job

CANCEL_PATIENCE = 45  # seconds; a little over the usual wait between SIGTERM and SIGKILL
CANCELLED = "its jobs were cancelled"
LISTING_PATIENCE = 120  # seconds, when starting or cancelling; while following there is no limit


def list_jobs(tracker: Tracker, progress: Progress) -> None:
    """Keep asking until there is an answer, so that nothing is submitted or declared ended on a guess."""
    deadline, name = time.monotonic() + LISTING_PATIENCE, tracker.scheduler.title
    while not tracker.poll(list_jobs=True):
        if tracker.scheduler.is_absent(tracker.listing_error):
            raise ClusterbenchError(
                f"this run needs {name}, which does not work here ({tracker.listing_error}); run it on a login node, "
                "give RUN as [user@]login:folder, or deploy with --cluster-backend local"
            )
        if time.monotonic() > deadline:
            raise ClusterbenchError(f"{name} does not answer ({tracker.listing_error}); try again later")
        progress.warn(f"{name} does not answer ({tracker.listing_error}); trying again")
        time.sleep(3)


def cancel_pools(tracker: Tracker, pools: Collection[str], jobs: Sequence[Job], reason: str) -> None:
    """The notes keep workers, and any attached command, from starting another round."""
    notes = tracker.directory.notes(tracker.plan)
    for pool in pools:
        own = {job.name.round for job in jobs if job.name.pool == pool}
        for number in {*own, notes[pool].latest_queued, notes[pool].latest} - {0}:
            if not notes[pool].get(number, "cancelled"):
                tracker.directory.create(note_path(pool, number, "cancelled"), reason=reason)
    if jobs:
        tracker.scheduler.cancel(tracker.plan, jobs)


def cancel_run(tracker: Tracker, progress: Progress) -> bool:
    list_jobs(tracker, progress)
    had_jobs, began = bool(tracker.live_jobs), time.monotonic()
    cancel_pools(tracker, tracker.plan.pools, [], CANCELLED)  # an attached command may have more to submit
    # Repeat until the queue is empty, since a worker may be queuing the next round at this very moment.
    signalled: set[str] = set()  # where no queue knows that a job is ending, a second signal would cut `after` short
    while tracker.live_jobs and (waited := time.monotonic() - began) < CANCEL_PATIENCE:
        jobs = [job for job in tracker.live_jobs if tracker.scheduler.has_queue or job.id not in signalled]
        cancel_pools(tracker, tracker.plan.pools, jobs, CANCELLED)
        signalled.update(job.id for job in jobs)
        time.sleep(0.1 + waited / 4)
        list_jobs(tracker, progress)
    if tracker.live_jobs:
        progress.warn("the jobs are cancelled, but some have not ended yet; see `clusterbench status`")
    else:
        progress.say("Cancelled the run's jobs." if had_jobs else "The run has no jobs to cancel.")
    remove_leftovers(tracker)
    return had_jobs


def remove_leftovers(tracker: Tracker) -> None:
    """What dead nodes have left. The notes are read before the jobs are listed, so no new job's are among them."""
    directory = tracker.directory
    if (notes := directory.read_folder(WORK, ".json")) and tracker.poll(list_jobs=True):
        live = {job.name.pool for job in tracker.live_jobs}
        paths = abandoned(notes, directory.root, lambda pool, _: pool not in live)
        directory.host.call(operations.remove, list(paths))
