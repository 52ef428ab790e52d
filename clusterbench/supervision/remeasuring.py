"""Setting finished groups aside, so that workers measure them again: those that failed, and those that are outdated."""

from collections import defaultdict
from collections.abc import Iterator

from clusterbench.node.format.built_ins import ON_REQUEST, SERVICE_METRICS
from clusterbench.node.format.plan import Group, Task, encode
from clusterbench.node.format.records import RECORDS, Record, attempt_name
from clusterbench.node.format.rounds import RoundNotes
from clusterbench.node.format.storage import SharedRun
from clusterbench.run_results.load import load_statuses, mirror
from clusterbench.run_results.measurements import point_of
from clusterbench.run_results.program_versions import ProgramVersions
from clusterbench.rundir.index import Index
from clusterbench.rundir.needs import pools_of
from clusterbench.rundir.tracker import Tracker
from clusterbench.workloads.registry import outputs_of

Chosen = dict[tuple[Task, Group], str]  # each with the reason


def failed(tracker: Tracker) -> tuple[Chosen, int]:
    """Also how many measurements have failed."""
    rows = load_statuses(tracker, outputs_of(tracker.plan)).measurements
    failures = {(row.task, point_of(row), row.repeat) for row in rows if row.has_failed}
    chosen = {
        (task, group): "it failed"
        for task in tracker.plan.tasks
        for group in tracker.index.tasks[task.name].groups
        if any((task.name, key, group.repeat) in failures for key in group.points)
    }
    return chosen, len(failures)


def outdated(tracker: Tracker) -> Chosen:
    """The groups that ran a program which was then replaced, or that lack a built-in metric which is now named."""
    versions, wanted = ProgramVersions[tuple[Task, Group]](tracker.directory), _built_in_metrics(tracker.index)
    chosen: Chosen = {}
    for task, group, record in _counted(tracker, tracker.plan.tasks) if versions.may_differ or wanted else ():
        versions.add(record, (task, group))
        for name in wanted.get(record["point"], ()) if record["status"] == "ok" else ():
            if name not in record and _would_be_recorded_now(name, record):
                chosen[task, group] = f"{name} was not recorded"
    return chosen | {place: f"{subject} changed during the run" for place, subject in versions.outdated()}


def needed_again(tracker: Tracker, again: Chosen, notes: dict[str, RoundNotes]) -> Chosen:
    """The finished groups of what an unfinished benchmark needs, since what they left may be gone by now.

    One that has yet to begin goes on from those of the same deploy. `again` are to be measured again in any case.
    """
    plan, wanted = tracker.plan, dict[str, str]()  # by pool: why
    reopened = {task.pool for task, _ in again}

    def is_current(pool: str) -> bool:
        order = notes[pool].order(notes[pool].latest)
        return bool(order and order.plan == plan.file)

    for name, pool in sorted(plan.pools.items(), key=lambda item: -len(item[1].needs)):  # the nearest is named
        tallies = tracker.pools[name].values()
        if name in reopened or name in tracker.index.open_pools or any(each.left for each in tallies):
            needed = [each for benchmark in pool.needs for each in pools_of(tracker, benchmark)]
            if any(each.latest_round for each in tallies) or not all(map(is_current, needed)):
                wanted |= dict.fromkeys(needed, f"{pool.benchmark} needs them")
    tasks = [task for task in plan.tasks if task.pool in wanted and tracker.tallies[task.name].latest_round]
    return {(task, group): wanted[task.pool] for task, group, _ in _counted(tracker, tasks)} if tasks else {}


def _would_be_recorded_now(name: str, record: Record) -> bool:
    if name in SERVICE_METRICS:
        return "unmetered" not in record
    return "node_list" not in record and (name in ON_REQUEST or "programs" not in record)  # or from an earlier release


def _built_in_metrics(index: Index) -> dict[str, list[str]]:
    """By point: those that its deploy has named, and that can be recorded; nothing unless that has reused any."""
    named = [rules.get("built_in", ()) for rules in index.output_rules]
    return {
        point.id: [name for name in named[point.rules] if name != "peak_memory" or not point.image]
        for point in (index.points if index.outside and index.earlier_labels and any(named) else ())
    }


def _counted(tracker: Tracker, tasks: list[Task]) -> Iterator[tuple[Task, Group, Record]]:
    with mirror(tracker, tasks, with_logs=False) as root:
        run = SharedRun(root, tracker.plan)
        for task in tasks:
            history = run.records(task)
            for group in tracker.index.tasks[task.name].groups:
                trial = history.counted(group)
                yield from ((task, group, record) for record in (trial.records.values() if trial else ()))


def set_aside(tracker: Tracker, chosen: Chosen, notes: dict[str, RoundNotes]) -> dict[str, list[str]]:
    """A `retry` record does that to a group's earlier trials. Returns the new files, by pool."""
    attempts = {pool: attempt_name(tracker.next_round(pool, own), 0, "retry") for pool, own in notes.items()}
    lines, files, needs = defaultdict(list), {}, defaultdict(list)
    for task, group in chosen:
        lines[task].append(encode({"group": group.key, "point": "", "status": "retry", "node": ""}) + b"\n")
    for task, own in lines.items():
        name = f"{tracker.plan.layout.results}/{task.name}/{attempts[task.pool]}{RECORDS}"
        files[name] = b"".join(own)
        needs[task.pool].append(name)
    tracker.directory.write(files)
    tracker.forget(task.name for task in lines)
    return needs
