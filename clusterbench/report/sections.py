"""Which sections a report has, in what order, and what each says about its method."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from clusterbench.analysis.comparison.changes import Change
from clusterbench.analysis.failures import STATUS_WORDS, Failure
from clusterbench.analysis.findings import Findings
from clusterbench.analysis.nodes.scores import FLOOR, ROBUST_LIMIT
from clusterbench.analysis.summaries import SAMPLES_NEEDED
from clusterbench.analysis.wording import counted, duration, hostlist, node_hours, some
from clusterbench.report import tables
from clusterbench.report.figures import changes as change_figures
from clusterbench.report.figures import heat_map, logic, scaling, timeline, trends
from clusterbench.report.outline import (
    Capacity,
    Column,
    Excerpt,
    Outline,
    Section,
    Tone,
    clipped,
    last_lines,
    printable,
)
from clusterbench.report.points import Points
from clusterbench.run_results.model import RunResults, label

if TYPE_CHECKING:
    from clusterbench.analysis.comparison.two_runs import RunComparison

COMPARISON, NODES, SCALING, SUMMARY = "Comparison", "Nodes", "Scaling", "Summary"
LOGIC, TIMELINE = "Library logic", "Timeline"
MOST_WARNINGS = 20


def run_outline(findings: Findings, capacity: Capacity) -> Outline:
    collected = findings.collected
    unsure = collected.partial or _undecided(findings.comparisons) or bool(findings.suspects or collected.slot_faults)
    results, troubles = list(_results(findings, capacity)), list(_troubles(findings, capacity))
    summary = [] if collected.logic else list(_summary(findings, capacity))
    if capacity.full:
        sections = [*results, *troubles, *summary, *_timeline(collected), *_setting(collected)]
        points = Points(findings)
        groups = [group for group in points.by_metric if group[0].series.metric.gates]
        charts = {
            COMPARISON: change_figures.changes(findings.comparisons, True),
            NODES: heat_map.heat_maps(findings),
            SCALING: scaling.scaling(findings.scaling),
            LOGIC: logic.logic(collected.logic),
            SUMMARY: trends.trends(groups, findings, points),
            TIMELINE: timeline.timeline(collected),
        }
        for section in sections:
            section.charts = list(charts.get(section.title, ()))[:12]
    else:
        sections = [*summary, *results, *troubles]
    return Outline(
        title=printable(collected.name, 200),
        verdict=printable(findings.verdict, 2000),
        tone=_tone(findings.exit_status, unsure),
        facts=list(_facts(collected)),
        warnings=_lines(findings.warnings, MOST_WARNINGS, "warning"),
        exclude=printable(hostlist(findings.suspects)),
        sections=sections,
    )


def contrast_outline(contrast: "RunComparison", capacity: Capacity) -> Outline:
    sections = []
    if contrast.comparisons:
        sections.append(_comparison(contrast.comparisons, len(contrast.new.benchmarks) > 1, False, capacity))
        sections[0].charts = list(change_figures.changes(contrast.comparisons, False))
    alone = [*(("BASE", each) for each in contrast.only_base), *(("NEW", each) for each in contrast.only_new)]
    if alone:
        sections.append(Section("In one run only", table=tables.series_table(alone, capacity)))
    columns = [Column("what"), Column("BASE"), Column("NEW")]
    differences = contrast.differences[: min(capacity.rows, 200)]
    sections.append(
        Section(
            "What differed between the runs",
            table=tables.table(columns, differences, len(contrast.differences), "comparison.json"),
            notes=[]
            if differences
            else ["Nothing that was recorded: nodes, hardware, kernel, image and config match."],
        )
    )
    if capacity.full:
        sections += _setting(contrast.new, " of NEW")
    runs = {"BASE": contrast.base, "NEW": contrast.new}
    return Outline(
        title=printable(" against ".join(dict.fromkeys([contrast.new.name, contrast.base.name])), 200),
        verdict=printable(contrast.verdict, 2000),
        tone=_tone(contrast.exit_status, contrast.confounded or _undecided(contrast.comparisons)),
        facts=[(f"{side} {what}", fact) for side, run in runs.items() for what, fact in list(_facts(run))[:3]],
        warnings=_lines(contrast.warnings, MOST_WARNINGS, "warning"),
        sections=sections,
    )


def _tone(exit_status: int, unsure: bool) -> Tone:
    return "bad" if exit_status else "unclear" if unsure else "good"


def _undecided(changes: Sequence[Change]) -> bool:
    gating = [change for change in changes if change.gates]
    return any(change.verdict == "inconclusive" for change in gating) or bool(changes and not gating)


def _lines(lines: Sequence[str], most: int, noun: str) -> list[str]:
    rest = [f"and {counted(len(lines) - most, f'more {noun}')}"] if len(lines) > most else []
    return [*(printable(line, 2000) for line in lines[:most]), *rest]


def _facts(collected: RunResults) -> Iterator[tuple[str, str]]:
    attempts = [attempt for each in collected.measurements for attempt in each.attempts if attempt.started]
    yield "tasks" if collected.logic else "measurements", f"{len(collected.measurements):,}"
    if attempts:
        start = min(attempt.started for attempt in attempts)
        end = max(attempt.started + (attempt.seconds or 0) for attempt in attempts)
        yield "nodes", f"{len({node for attempt in attempts for node in attempt.nodes}):,}"
        yield "started", f"{datetime.fromtimestamp(start, UTC):%Y-%m-%d %H:%M} UTC"
        yield "first to last", duration(end - start)
    if collected.node_hours:
        yield "node-hours", node_hours(collected.node_hours)


def _results(findings: Findings, capacity: Capacity) -> Iterator[Section]:
    collected = findings.collected
    suite = len(collected.benchmarks) > 1
    if findings.comparisons:
        yield _comparison(findings.comparisons, suite, True, capacity)
    if findings.nodes:
        method = (
            "Speed is a node's worst benchmark and slot beside the median of like hardware. It is slow when over "
            f"{FLOOR:.0%} behind and at least {ROBUST_LIMIT} robust standard deviations out, or when it misses a limit."
        )
        yield Section(NODES, method, tables.node_table(findings, capacity))
    if findings.missed_limits:
        yield Section("Missed limits", table=tables.limit_table(findings.missed_limits, suite, capacity))
    if findings.scaling:
        method = (
            "Speed-up is a ratio of medians, beside the fewest cores measured. Efficiency is speed-up over the ideal."
        )
        yield Section(SCALING, method, tables.scaling_table(findings, suite, capacity))
    if collected.logic:
        yield Section(
            LOGIC, "Efficiency is as Tensile reports it; higher is better.", tables.logic_table(collected, capacity)
        )
        if capacity.full:
            yield Section("Best kernel by size", table=tables.size_table(collected, capacity))


def _comparison(changes: Sequence[Change], suite: bool, paired: bool, capacity: Capacity) -> Section:
    design = (
        "Each pair ran back to back in one slot, in random order. Wilcoxon signed-rank test"
        if paired
        else "The runs are separate, so whatever else differed between them is part of the change. Mann-Whitney U test"
    )
    effects = " or ".join(f"{effect * 100:g}%" for effect in sorted({change.match.min_effect for change in changes}))
    method = (
        f"{design}, with Benjamini-Hochberg correction at 5%. Better or worse needs significance and a change beyond "
        f"{effects}; same needs the whole interval within that. The change is the Hodges-Lehmann estimate, "
        "which can differ from the ratio of the two medians."
    )
    return Section(COMPARISON, method, tables.comparison_table(changes, suite, paired, capacity))


def _summary(findings: Findings, capacity: Capacity) -> Iterator[Section]:
    invalid = {
        (each.benchmark, *each.parameters.items())
        for each in findings.collected.measurements
        if each.status == "invalid"
    }
    summaries = [
        each
        for each in findings.summaries
        if each.series.values or (each.series.benchmark, *each.series.parameters.items()) not in invalid
    ]
    if not capacity.full:  # The tables of comparisons and of scaling hold their benchmarks' medians already.
        told = {each.series.benchmark for each in findings.comparisons}
        told |= {study.steps[0].summary.series.benchmark for study in findings.scaling}
        summaries = [each for each in summaries if each.series.benchmark not in told]
    if not any(each.series.values for each in summaries):
        return
    unit = "nodes" if findings.collected.each_node and len(findings.nodes) > 1 else "samples"
    method = f"Medians over {unit}, with exact 95% rank intervals. Spread is the standard deviation over the mean."
    few = f"A 95% interval needs {SAMPLES_NEEDED} {unit}; with fewer, only the range is shown."
    notes = [few] if any(each.is_range for each in summaries) else []
    yield Section(
        SUMMARY,
        method,
        tables.summary_table(summaries, len(findings.collected.benchmarks) > 1, capacity),
        notes=notes,
    )


def _troubles(findings: Findings, capacity: Capacity) -> Iterator[Section]:
    collected = findings.collected
    if findings.failures:
        only_missing = all(each.status == "missing" for each in findings.failures)
        yield _causes("Missing" if only_missing else "Failures", findings.failures, capacity)
    if findings.retried:
        yield _causes("Passed on retry", findings.retried, capacity)
    if collected.faults or collected.slot_faults:
        nodes = defaultdict(list)
        for node, fault in collected.faults.items():
            nodes[fault].append(node)
        lines = [f"{hostlist(names)}: {fault}" for fault, names in nodes.items()]
        lines += [f"{slot}: {fault}" for slot, fault in collected.slot_faults.items()]
        yield Section("Node faults", notes=_lines(lines, capacity.causes, "fault"))


def _causes(title: str, failures: Sequence[Failure], capacity: Capacity) -> Section:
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


def _timeline(collected: RunResults) -> Iterator[Section]:
    if any(attempt.started for each in collected.measurements for attempt in each.attempts):
        yield Section(TIMELINE)


def _setting(collected: RunResults, whose: str = "") -> Iterator[Section]:
    if collected.nodes:
        yield Section(f"Hardware{whose}", table=tables.hardware_table(collected))
    if collected.provenance:
        yield Section(f"Provenance{whose}", table=tables.provenance_table(collected))
