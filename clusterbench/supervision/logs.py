"""Finding a measurement's output."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clusterbench.config.sweep.selection import matches, patterns_by_name
from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.plan import Task
from clusterbench.run_results.load import load_statuses, records_say_all
from clusterbench.run_results.model import Attempt, Measurement, label
from clusterbench.run_results.saved_output import extracts_file
from clusterbench.run_results.secrets import is_published_id
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.tracker import Tracker
from clusterbench.workloads.registry import outputs_of

JOB_LOG_TAIL = 4000


class LogExcerpt(NamedTuple):
    heading: str
    output: bytes


def excerpts(directory: RunDirectory, filters: Sequence[str], everything: bool, limit: int = 5) -> Iterator[LogExcerpt]:
    """The output of what `filters` select; without any, of what failed; and if nothing did, of the latest."""
    tracker = Tracker.current(directory, directory.plan())
    tasks = tracker.plan.tasks if everything and not filters else _telling_tasks(tracker, filters)
    rows = load_statuses(tracker, outputs_of(tracker.plan), tasks).measurements
    selected = [row for row in rows if any(_matches(row, attempt, filters) for attempt in (None, *row.attempts))]
    if not selected:
        raise _no_match(filters)
    tries = [(row, attempt) for row in selected for attempt in row.attempts if _matches(row, attempt, filters)]
    failed = [(row, row.counted) for row in selected if row.counted and row.has_failed]
    retried = [
        (row, attempt)
        for row, attempt in tries
        if attempt.status != "ok" and not attempt.is_running and row.status != "invalid"
    ]
    latest = sorted(tries, key=lambda pair: pair[1].started)[-1:]
    chosen = tries if everything or filters else failed or retried or latest
    for row, attempt in chosen if everything else chosen[:limit]:
        yield LogExcerpt(_heading(row, attempt), _output(directory, attempt))
    if not everything and len(chosen) > limit:
        yield LogExcerpt(f"{len(chosen) - limit} more; add a filter such as repeat=0, or --all", b"")
    if not filters and any(row.status == "missing" for row in rows):
        logs = tracker.plan.layout.logs
        names = [
            f"{logs}/{name}"
            for name in sorted(directory.names(logs), key=lambda name: (len(name), name))
            if name.endswith(".out")
        ]
        yield from [
            LogExcerpt(name, tail) for name, tail in directory.read(names[-50:], -JOB_LOG_TAIL).items() if tail
        ][-limit:]


def _telling_tasks(tracker: Tracker, filters: Sequence[str]) -> list[Task]:
    """Those in which the filters may find something. Without any, those with some trouble, and the latest."""
    tasks, index = tracker.plan.tasks, tracker.index
    if not records_say_all(tracker, outputs_of(tracker.plan)):
        return tasks  # a measurement's status may depend on the others' output
    if not filters:
        sealed = {task: tally.finishes[0] for task in tasks if (tally := tracker.tallies[task.name]).is_sealed}
        latest = max(sealed, key=lambda task: sealed[task][2], default=None)
        return [task for task in tasks if task not in sealed or task == latest]
    points = index.points
    for name, patterns in patterns_by_name(wanted for wanted in filters if "=" in wanted).items():
        places = [each.parameters.index(name) if name in each.parameters else None for each in index.benchmarks]
        points = [
            each
            for each in points
            if (place := places[each.benchmark]) is None or matches(each.values[place], patterns)
        ]
    ids = {point.id for point in points}
    return [task for task in tasks if any(not ids.isdisjoint(group.points) for group in index.tasks[task.name].groups)]


def _measurements(tracker: Tracker) -> Sequence[Measurement]:
    return load_statuses(tracker, outputs_of(tracker.plan)).measurements


def _no_match(filters: Sequence[str]) -> UsageError:
    return UsageError(f"no measurement matches {' '.join(filters)}; filter as in n=256, node=node3 or status=timeout")


def _fields(row: Measurement, attempt: Attempt | None) -> dict[str, list[str]]:
    """What a filter can name, with the values that match. An attempt goes by where it ran itself."""
    place = attempt or row
    fields: dict[str, object] = {
        "benchmark": row.benchmark,
        "task": row.task,
        "status": row.status,
        "repeat": row.repeat,
        "measurement_id": row.id,
    }
    fields |= {"slot": place.slot, **(row.derived or {}), **row.parameters}
    return {"node": place.nodes, **{name: [str(value)] for name, value in fields.items()}}


def _matches(row: Measurement, attempt: Attempt | None, filters: Sequence[str]) -> bool:
    fields = _fields(row, attempt) if filters else {}
    unnamed = (row.benchmark, row.task, row.status, row.id, *fields.get("node", ()))
    named = patterns_by_name(wanted for wanted in filters if "=" in wanted)
    return all(
        any(matches(value, patterns) for value in fields.get(name, ())) for name, patterns in named.items()
    ) and all(word in unnamed or is_published_id(word, row.id) for word in filters if "=" not in word)


def _heading(row: Measurement, attempt: Attempt) -> str:
    status, reason = (row.status, row.reason) if attempt is row.counted else (attempt.status, attempt.reason)
    outcome = "running" if attempt.is_running else ", ".join(filter(None, [status, reason]))
    kept = f"; its files are in {attempt.artifacts}" if attempt.artifacts else ""
    point = label(row.benchmark, row.parameters.items())
    return f"{point} repeat={row.repeat} on {','.join(attempt.nodes)}: {outcome} ({attempt.log}{kept})"


def _output(directory: RunDirectory, attempt: Attempt) -> bytes:
    start, end = attempt.log_span
    found = directory.read([attempt.log], start)
    if not found and directory.read([extracts_file(attempt.log)], -1):
        return b"[`clusterbench clean` has removed this log]"
    data = found.get(attempt.log, b"")
    has_no_end = attempt.status == "interrupted" and start == end  # then nothing followed it in that log
    return data if has_no_end else data[: end - start]


def follow(directory: RunDirectory, filters: Sequence[str]) -> Iterator[LogExcerpt]:
    """What the unfinished tasks have written and go on to write, until the run has no more jobs."""
    plan = directory.plan()
    tracker = Tracker(directory, plan, directory.index(plan))
    offsets: dict[str, int] = {}
    began = next_listing = time.monotonic()
    tracker.poll(list_jobs=False)
    known = {name for row in _measurements(tracker) for name in _fields(row, None)} if filters else set()
    if any(name not in known for name, equals, _ in (wanted.partition("=") for wanted in filters) if equals):
        raise _no_match(filters)
    while True:
        tasks, now = [name for name, tally in tracker.tallies.items() if tally.left], time.monotonic()
        is_listed = tracker.poll(list_jobs=now >= next_listing)
        if now >= next_listing:
            next_listing = now + min(30, 1 + (now - began) / 10)
        news = directory.host.call(operations.read_new, directory.path(plan.layout.results), tasks, ".log", offsets)
        # The records are read after the logs, so that they account for all of the new output.
        rows = _measurements(tracker) if filters and any(news.values()) else []
        tries = defaultdict(list)
        for row in rows:
            for attempt in row.attempts:
                tries[attempt.log].append((row, attempt))
        for name, data in sorted(news.items()):
            log, start = f"{plan.layout.results}/{name}", offsets.get(name, 0)
            wanted, length = _chosen_parts(data, start, tries[log], filters) if filters else (data, len(data))
            offsets[name] = start + length
            if wanted:
                yield LogExcerpt(log, wanted)
        if tracker.is_finished or (is_listed and not tracker.live_jobs):
            return
        time.sleep(0.5)


def _chosen_parts(
    data: bytes, start: int, tries: list[tuple[Measurement, Attempt]], filters: Sequence[str]
) -> tuple[bytes, int]:
    """Of a log's `data` from the offset `start` on: what the filters select, and how much of it has been dealt with."""
    chosen, position = b"", 0
    for row, attempt in sorted(tries, key=lambda pair: pair[1].log_span):
        is_running, is_wanted = attempt.is_running, _matches(row, attempt, filters)
        if is_running and not is_wanted:
            break  # its status may yet match
        end = len(data) if is_running else min(max(attempt.log_span[1] - start, position), len(data))
        if is_wanted:
            chosen += data[position:end]
        position = end
    return chosen, position
