"""Where a run stands."""

from collections import Counter
from dataclasses import dataclass, replace

from clusterbench.steps.location import Address, Location, Ssh, open_run
from clusterbench.steps.tracker import Tracker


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
    faults: dict[str, str]  # node -> why it could not measure
    scheduler_error: str


def status(run: Address | Location, *, ssh: Ssh | None = None) -> Status:
    with open_run(run, ssh) as location:
        plan = location.plan()
        tracker = Tracker(location, plan, location.index(plan))
        tracker.poll(list_jobs=False)
        if tracker.left:
            tracker.poll(list_jobs=True)
        faults = {node: why for notes in location.notes(plan).values() for node, why in notes.faults().items()}
        summary = replace(summarise(tracker), faults=faults)
        if tracker.live_jobs or not (any(tracker.index.readings) or plan.workload == "tensile"):
            return summary
        # Only the output can tell a wrong answer or a missing metric, and that is read once the jobs have ended.
        from clusterbench.steps.collect import collect

        rows = collect(location).measurements
        failures = Counter(row.reason for row in rows if row.status not in ("ok", "missing"))
        ok, failed = sum(row.status == "ok" for row in rows), failures.total()
        return replace(summary, ok=ok, failed=failed, pending=summary.total - ok - failed, failures=dict(failures))


def summarise(tracker: Tracker) -> Status:
    failures, running, live = tracker.failures(), tracker.running(), tracker.live_jobs
    if not tracker.left:
        state = "finished"
    elif tracker.listing_error:
        state = "unknown"
    else:
        state = "stopped" if not live else "queued" if all(job.is_pending for job in live) else "running"
    jobs = {job.name: job for job in live}.values() if tracker.plan.backend == "local" else live
    return Status(
        run=str(tracker.location),
        state=state,
        total=tracker.total,
        ok=sum(tally.ok for tally in tracker.tallies.values()),
        failed=failures.total(),
        running=running,
        pending=tracker.left - running,
        seconds_left=tracker.seconds_left() if state == "running" else None,
        failures=dict(failures),
        jobs=dict(Counter(f"pending: {job.reason}" if job.is_pending else job.state.lower() for job in jobs)),
        faults={},
        scheduler_error=tracker.listing_error,
    )
