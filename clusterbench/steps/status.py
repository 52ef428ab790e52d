"""Where a run stands."""

from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.tracker import Tracker
from clusterbench.supervision.status import Status, summarise


def status(run: Address | RunDirectory, *, ssh: Ssh | None = None) -> Status:
    with open_run(run, ssh) as directory:
        return summarise(Tracker.current(directory, directory.plan()))
