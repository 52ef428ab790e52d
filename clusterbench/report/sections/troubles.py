"""What failed, is missing or passed only on retry, by cause and point by point."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from clusterbench.analysis.failures import STATUS_WORDS, Failure
from clusterbench.report.outline import Capacity, Column, Excerpt, Fold, Section, last_lines
from clusterbench.report.points import Points, status_label
from clusterbench.report.sections.parts import first_lines
from clusterbench.report.tables import numbers, table
from clusterbench.run_results.model import RunResults, label
from clusterbench.wording import clipped, counted, hostlist, labelled, printable, some


def sections(
    collected: RunResults, failures: Sequence[Failure], retried: Sequence[Failure], points: Points, capacity: Capacity
) -> Iterator[Section]:
    if failures:
        only_missing = all(each.status == "missing" for each in failures)
        section = causes("Missing" if only_missing else "Failures", failures, capacity)
        section.folds = [_every_point(points, collected.is_suite, capacity)] if capacity.full else []
        yield section
    if retried:
        yield causes("Passed on retry", retried, capacity)
    if collected.faults or collected.slot_faults:
        nodes = defaultdict(list)
        for node, fault in collected.faults.items():
            nodes[fault].append(node)
        lines = [f"{hostlist(names)}: {fault}" for fault, names in nodes.items()]
        lines += [f"{slot}: {fault}" for slot, fault in collected.slot_faults.items()]
        yield Section("Node faults", notes=first_lines(lines, capacity.causes, "fault"))


def causes(title: str, failures: Sequence[Failure], capacity: Capacity) -> Section:
    rest = failures[capacity.causes :]
    unseen = counted(sum(len(each.measurements) for each in rest), "more measurement")
    elsewhere = f"; on {hostlist(nodes)}" if (nodes := {node for each in rest for node in each.nodes}) else ""
    notes = [printable(f"{unseen} had other causes{elsewhere}. results.json has them all.")] if rest else []
    return Section(
        title, excerpts=[_excerpt(failure, capacity) for failure in failures[: capacity.causes]], notes=notes
    )


def _excerpt(failure: Failure, capacity: Capacity) -> Excerpt:
    example = failure.example
    what = STATUS_WORDS.get(failure.status, failure.status)
    where = f" on {hostlist(failure.nodes)}" if failure.nodes else ""
    why = f": {printable(failure.reason, 1000)}" if failure.reason else ""
    points = dict.fromkeys(label(each.benchmark, each.parameters.items()) for each in failure.measurements)
    details = [printable(some([clipped(point, 120) for point in points]))]
    logs = [attempt.log for attempt in example.attempts if attempt.log and attempt.status != "ok"]
    logs = logs or [attempt.log for attempt in example.attempts if attempt.log]
    if logs:
        details.append(f"log: {printable(logs[-1])}")
    title = printable(f"{len(failure.measurements):,} {what}{where}{why}")
    return Excerpt(title, details, last_lines(example.log_tail, capacity.log_lines))


def _every_point(points: Points, suite: bool, capacity: Capacity) -> Fold:
    rows = (
        [
            *(losses[0].benchmark if suite else "", labelled(losses[0].parameters.items())),
            *(status_label(losses), f"{len(losses):,}", hostlist(node for each in losses for node in each.nodes)),
            some(list(dict.fromkeys(each.reason for each in losses if each.reason))),
            next((attempt.log for each in losses for attempt in reversed(each.attempts) if attempt.log), ""),
        ]
        for losses in list(points.lost.values())[: capacity.rows]
    )
    columns = [Column("benchmark", "group"), Column("point"), Column("status", "verdict"), *numbers("measurements")]
    columns += [Column("on"), Column("reason"), Column("log")]
    title = f"Every point with a failed or missing measurement ({len(points.lost):,})"
    return Fold(title, table(columns, rows, len(points.lost), "results.csv"))
