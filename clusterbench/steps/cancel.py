"""Ending every round of a run."""

import time

from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.directory import Address, RunDirectory, Ssh, open_run
from clusterbench.rundir.tracker import Tracker
from clusterbench.supervision.supervisor import CANCELLED, cancel_pools, list_jobs

PATIENCE = 45  # a little over Slurm's usual wait between TERM and KILL


def cancel(run: Address | RunDirectory, *, ssh: Ssh | None = None, progress: Progress = SILENT) -> bool:
    """Cancel the run's jobs and wait until they have ended. False if it had none."""
    with open_run(run, ssh, progress) as directory:
        tracker = Tracker.of_jobs(directory, directory.plan())
        list_jobs(tracker, progress)
        had_jobs, began = bool(tracker.live_jobs), time.monotonic()
        cancel_pools(tracker, tracker.plan.pools, [], CANCELLED)  # an attached command may have more to submit
        # Again and again, since a worker may be queuing the next round at this very moment.
        while tracker.live_jobs and (waited := time.monotonic() - began) < PATIENCE:
            cancel_pools(tracker, tracker.plan.pools, tracker.live_jobs, CANCELLED)
            time.sleep(0.1 + waited / 4)
            list_jobs(tracker, progress)
        if tracker.live_jobs:
            progress.warn("the jobs are cancelled, but some have not ended yet; see `clusterbench status`")
        else:
            progress.say("Cancelled the run's jobs." if had_jobs else "The run has no jobs to cancel.")
        return had_jobs
