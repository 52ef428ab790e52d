"""Ending every round of a run."""

from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.tracker import Tracker
from clusterbench.supervision.jobs import cancel_run


def cancel(run: Address | RunDirectory, *, ssh: Ssh | None = None, progress: Progress = SILENT) -> bool:
    """Cancel the run's jobs and wait until they have ended. False if it had none."""
    with open_run(run, ssh, progress) as directory:
        return cancel_run(Tracker.of_jobs(directory, directory.plan()), progress)
