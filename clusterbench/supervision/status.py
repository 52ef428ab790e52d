"""Where a run stands, in numbers."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from clusterbench.node.format.records import Record
from clusterbench.run_results.load import load_statuses, records_say_all
from clusterbench.run_results.model import Measurement, label
from clusterbench.rundir.index import Index
from clusterbench.rundir.ledger import Ledger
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
    invalid: int  # failures that were expected; they are not among `failed`
    job_list: list[dict[str, str]]  # live ones: id, state, nodes, reason, and the actual or expected start
    measuring: list[dict[str, Any]]  # point, repeat, step, nodes, slot, job, and the step's seconds so far
    is_open: bool = False  # steering has not finished, so `total` may still grow
    node_hours: float = 0  # used so far
    node_hours_left: float | None = None  # an estimate, for what is planned
    max_node_hours: float | None = None
    is_spent: bool = False


def outcomes(tracker: Tracker) -> tuple[int, Counter[str], int]:
    """How many measurements have passed, the reasons of those that have failed, and how many failures are expected."""
    outputs, is_steered = outputs_of(tracker.plan), bool(tracker.index.recipes)
    if tracker.left == tracker.total or (records_say_all(tracker, outputs) and not (is_steered and tracker.failures())):
        return sum(tally.ok for tally in tracker.tallies.values()), tracker.failures(), 0
    rows = load_statuses(tracker, outputs).measurements
    statuses, faults = Counter(row.status for row in rows), _faults(tracker, rows)
    expected = statuses["invalid"] + sum(row.has_failed for row in rows) - len(faults)
    return statuses["ok"], Counter(row.reason for row in faults), expected


def has_faults(tracker: Tracker, pools: Collection[str]) -> bool:
    """Whether a command of these has failed, other than as `invalid` or its question expects."""
    tasks = [task for task in tracker.plan.tasks if task.pool in pools]
    faults = _faults(tracker, load_statuses(tracker, outputs_of(tracker.plan), tasks).measurements)
    return any(row.counted and row.counted.status != "ok" for row in faults)


def _faults(tracker: Tracker, rows: Sequence[Measurement]) -> list[Measurement]:
    if not (failed := [row for row in rows if row.has_failed]) or not tracker.index.recipes:
        return failed
    from clusterbench.questions.registry import questions_of  # it is slow to import

    questions = {each.benchmark.name: each for each in questions_of(tracker.index.benchmarks, rows)}
    return [row for row in failed if not questions[row.benchmark].excuses(row)]


def summarise(tracker: Tracker) -> Status:
    (ok, failures, invalid), running, live = outcomes(tracker), tracker.running(), tracker.live_jobs
    notes = tracker.directory.notes(tracker.plan).values()
    is_open = bool(tracker.index.open_pools) or _awaits_retests(tracker)
    if tracker.is_finished:
        state = "finished" if ok + failures.total() + invalid == tracker.total and not is_open else "stopped"
    elif tracker.listing_error:
        state = "unknown"
    else:
        state = "stopped" if not live else "queued" if all(job.is_pending for job in live) else "running"
    jobs = (
        live if tracker.scheduler.has_queue else {(job.name, job.nodes): job for job in live}.values()
    )  # one, not its processes
    return Status(
        run=str(tracker.directory),
        state=state,
        total=tracker.total,
        ok=ok,
        failed=failures.total(),
        running=len(running),
        pending=tracker.total - ok - failures.total() - invalid - len(running),
        seconds_left=tracker.seconds_left() if state == "running" else None,
        failures=dict(failures),
        jobs=dict(Counter(f"pending: {job.reason}" if job.is_pending else job.state for job in jobs)),
        faults={place: why for own in notes for place, why in (own.faults() | own.retired_slots()).items()},
        scheduler_error=tracker.listing_error,
        invalid=invalid,
        job_list=[{name: getattr(job, name) for name in ("id", "state", "nodes", "reason", "start")} for job in jobs],
        measuring=_measuring(tracker.index, running),
        is_open=is_open,
        node_hours=(ledger := Ledger(tracker)).used,
        node_hours_left=ledger.to_finish(state == "stopped"),
        max_node_hours=tracker.plan.max_node_hours,
        is_spent=ledger.is_spent(),
    )


def _awaits_retests(tracker: Tracker) -> bool:
    if not (tracker.is_finished and tracker.plan.is_pinned and tracker.plan.first_batch):
        return False
    from clusterbench.supervision.steering import Steerer  # it loads the config's libraries

    return Steerer(tracker).has_requests()


def _measuring(index: Index, records: list[Record]) -> list[dict[str, Any]]:
    wanted = {record["point"] for record in records}
    labels = {
        point.id: label(benchmark.name, zip(benchmark.parameters, point.values, strict=True))
        for point in index.points
        if point.id in wanted and (benchmark := index.benchmarks[point.benchmark])
    }
    return [
        {
            "point": labels[record["point"]],
            **{name: record.get(name) for name in ("repeat", "slot", "job")},
            "step": record.get("step", "command"),
            "nodes": record.get("node_list") or record["node"],
            "seconds": round(max(0, time.time() - record["started"]), 1),
        }
        for record in records
    ]
