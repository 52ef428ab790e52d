"""Finding a measurement's output."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.steps.collect import collect
from clusterbench.steps.location import Location
from clusterbench.steps.tracker import Tracker
from clusterbench.workloads.collected import Attempt, Measurement, label
from clusterbench.workloads.gathering import NOT_ENDED

JOB_LOG_TAIL = 4000


class Excerpt(NamedTuple):
    heading: str
    output: bytes


def excerpts(location: Location, filters: Sequence[str], everything: bool, limit: int = 5) -> Iterator[Excerpt]:
    """The output of what `filters` select; without any, of what failed; and if nothing did, of the latest."""
    rows = collect(location).measurements
    selected = [row for row in rows if all(_matches(row, wanted) for wanted in filters)]
    if not selected:
        raise UsageError(
            f"no measurement matches {' '.join(filters)}; filter as in n=256, node=node3 or status=timeout"
        )
    tries = [(row, attempt) for row in selected for attempt in row.attempts]
    failed = [(row, row.counted) for row in selected if row.counted and row.status != "ok"]
    stumbled = [(row, attempt) for row, attempt in tries if attempt.status != "ok" and attempt.reason != NOT_ENDED]
    latest = sorted(tries, key=lambda pair: pair[1].started)[-1:]
    chosen = tries if everything or filters else failed or stumbled or latest
    for row, attempt in chosen if everything else chosen[:limit]:
        yield Excerpt(_heading(row, attempt), _output(location, attempt))
    if not everything and len(chosen) > limit:
        yield Excerpt(f"{len(chosen) - limit} more; add a filter such as repeat=0, or --all", b"")
    if not filters and any(row.status == "missing" for row in rows):
        logs = location.plan().layout.logs
        names = [
            f"{logs}/{name}"
            for name in sorted(location.names(logs), key=lambda name: (len(name), name))
            if name.endswith(".out")
        ]
        yield from [Excerpt(name, tail) for name, tail in location.read(names[-50:], -JOB_LOG_TAIL).items() if tail][
            -limit:
        ]


def _matches(row: Measurement, wanted: str) -> bool:
    fields = {"benchmark": row.benchmark, "task": row.task, "node": row.node, "status": row.status}
    fields |= {"repeat": str(row.repeat), "slot": str(row.slot), **row.parameters}
    name, equals, value = wanted.partition("=")
    return fields.get(name) == value if equals else wanted in (row.benchmark, row.task, row.node, row.status, row.id)


def _heading(row: Measurement, attempt: Attempt) -> str:
    status, reason = (row.status, row.reason) if attempt is row.counted else (attempt.status, attempt.reason)
    outcome = "running" if reason == NOT_ENDED else ", ".join(filter(None, [status, reason]))
    point = label(row.benchmark, row.parameters.items())
    return f"{point} repeat={row.repeat} on {attempt.node}: {outcome} ({attempt.log})"


def _output(location: Location, attempt: Attempt) -> bytes:
    start, end = attempt.log_span
    data = location.read([attempt.log], start).get(attempt.log, b"")
    has_no_end = attempt.status == "interrupted" and start == end  # then nothing followed it in that log
    return data if has_no_end else data[: end - start]


def follow(location: Location) -> Iterator[Excerpt]:
    """What the unfinished tasks have written and go on to write, until the run has no more jobs."""
    plan = location.plan()
    tracker = Tracker(location, plan, location.index(plan))
    offsets: dict[str, int] = {}
    began = next_listing = time.monotonic()
    tracker.poll(list_jobs=False)
    while True:
        tasks, now = [name for name, tally in tracker.tallies.items() if tally.left], time.monotonic()
        is_listed = tracker.poll(list_jobs=now >= next_listing)
        if now >= next_listing:
            next_listing = now + min(30, 1 + (now - began) / 10)
        news = location.host.call(operations.read_new, location.path(plan.layout.results), tasks, ".log", offsets)
        for name, data in sorted(news.items()):
            offsets[name] = offsets.get(name, 0) + len(data)
            if data:
                yield Excerpt(f"{plan.layout.results}/{name}", data)
        if not tracker.left or (is_listed and not tracker.live_jobs):
            return
        time.sleep(0.5)
