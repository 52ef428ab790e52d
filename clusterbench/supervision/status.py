"""Where a run stands, in numbers."""

from collections import Counter
from dataclasses import dataclass

from clusterbench.run_results.load import load_statuses
from clusterbench.rundir.tracker import Tracker
from clusterbench.workloads.registry import outputs_of


@dataclass(frozen=True)
class Status:
    """Counted in measurements. `pending` holds all that is neither finished nor running."""

    run: str
    state: str  # finished, running, queued, stopped, or unknown if the jobs could not be listed
    total: int
    ok: int
    failed: int
    running: int
    pending: int
    seconds_left: float | None
    failures: dict[str, int]  # by reason
    jobs: dict[str, int]  # live ones, by what they are doing
    faults: dict[str, str]  # node or slot -> why it could not measure
    scheduler_error: str


def outcomes(tracker: Tracker) -> tuple[int, Counter[str]]:
    """How many measurements have passed, and the reasons of those that have failed."""
    outputs = outputs_of(tracker.plan)
    if tracker.left == tracker.total or not (any(tracker.index.readings) or outputs.files):
        return sum(tally.ok for tally in tracker.tallies.values()), tracker.failures()  # the records say it all
    rows = load_statuses(tracker, outputs).measurements
    return sum(row.status == "ok" for row in rows), Counter(row.reason for row in rows if row.has_failed)


def summarise(tracker: Tracker) -> Status:
    (ok, failures), running, live = outcomes(tracker), tracker.running(), tracker.live_jobs
    notes = tracker.directory.notes(tracker.plan).values()
    if not tracker.left:
        state = "finished"
    elif tracker.listing_error:
        state = "unknown"
    else:
        state = "stopped" if not live else "queued" if all(job.is_pending for job in live) else "running"
    jobs = live if tracker.scheduler.is_cluster else {job.name: job for job in live}.values()  # one, not its processes
    return Status(
        run=str(tracker.directory),
        state=state,
        total=tracker.total,
        ok=ok,
        failed=failures.total(),
        running=running,
        pending=tracker.total - ok - failures.total() - running,
        seconds_left=tracker.seconds_left() if state == "running" else None,
        failures=dict(failures),
        jobs=dict(Counter(f"pending: {job.reason}" if job.is_pending else job.state for job in jobs)),
        faults={place: why for own in notes for place, why in (own.faults() | own.retired_slots()).items()},
        scheduler_error=tracker.listing_error,
    )
