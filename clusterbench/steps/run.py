"""Step 2: have the workers measure what is missing."""

from typing import Any

from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.address import Address, Ssh, open_run
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.tracker import Tracker
from clusterbench.supervision.measuring import measure
from clusterbench.supervision.status import Status, summarise


def run(
    run: Address | RunDirectory,
    *,
    detach: bool = False,
    retry_failed: bool = False,
    cancel_on_interrupt: bool = False,
    ssh: Ssh | None = None,
    progress: Progress = SILENT,
) -> Status:
    """Submit workers, unless the run has some already, and wait for them unless `detach`."""
    with open_run(run, ssh, progress) as directory:
        tracker = measure_and_profile(
            directory, progress, detach=detach, retry_failed=retry_failed, cancel_on_interrupt=cancel_on_interrupt
        )
        return summarise(tracker)


def measure_and_profile(
    directory: RunDirectory, progress: Progress, *, detach: bool = False, **options: Any
) -> Tracker:
    """`options` are those of `measure`."""
    tracker = measure(directory, progress, detach=detach, **options)
    config = tracker.plan.config
    is_asked = any("profile" in keys for keys in (config, *config.get("benchmarks", {}).values()))
    if is_asked and tracker.is_finished and not detach:
        from clusterbench.deployment.profiling import profile_changes  # it loads all of the analysis

        profile_changes(tracker, progress)
    return tracker
