"""The median of each point, metric by metric, and the best first."""

from collections.abc import Iterator, Sequence

from clusterbench.findings.run import Findings
from clusterbench.report.figures.trends import trends
from clusterbench.report.outline import Capacity, Column, Fold, Section, Table, printable
from clusterbench.report.points import Points
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import PointColumns, heads, numbers, stretch_cell, table, value_cell, values
from clusterbench.stats.influences import best_first
from clusterbench.stats.summaries import SAMPLES_NEEDED, Summary
from clusterbench.wording import some

Groups = Sequence[Sequence[Summary]]  # each of one benchmark and metric


def sections(findings: Findings, points: Points, capacity: Capacity) -> Iterator[Section]:
    collected = findings.collected
    told = {each.benchmark for each in findings.searches}
    if not capacity.full:  # The tables of comparisons and of scaling hold their benchmarks' medians already.
        told |= {each.series.benchmark for each in findings.comparisons}
        told |= {study.steps[0].summary.series.benchmark for study in findings.scaling}
    groups = [group for group in points.by_metric if group[0].series.benchmark not in told]
    if collected.logic or not any(group[0].series.values for group in groups):
        return
    main = [group for group in groups if group[0].series.metric.is_primary] or groups
    aside = [group for group in groups if not group[0].series.metric.is_primary] if main is not groups else []
    over = "nodes" if collected.each_node and len(findings.nodes) > 1 else "samples"
    method = f"Medians over {over}, with exact 95% rank intervals. Spread is the standard deviation over the mean."
    if findings.stopping:
        method += " Where the repeats were automatic, the intervals are widened to allow for that."
    section = Section("Summary", method, _table(main, findings, points, capacity))
    if any(each.is_range for group in main for each in group):
        section.notes = [f"A 95% interval needs {SAMPLES_NEEDED} {over}; with fewer, only the range is shown."]
    if aside and capacity.full:
        names = some(list(dict.fromkeys(group[0].series.metric.name for group in aside)))
        section.folds = [
            Fold(printable(f"Metrics that cannot gate: {names}", 300), _table(aside, findings, points, capacity))
        ]
    yield illustrated(section, trends([group for group in main if group[0].series.values], findings, points), capacity)


def _table(groups: Groups, findings: Findings, points: Points, capacity: Capacity) -> Table:
    def ordered(group: Sequence[Summary]) -> list[Summary]:
        valid = [each for each in group if not points.is_invalid(each.series)]
        if (group[0].series.benchmark, group[0].series.metric.name) in findings.rankings:
            valid.sort(key=lambda each: (not each.series.values, best_first(each)))
        return valid

    rows = [ordered(group) for group in groups]
    return summary_table(heads(rows, capacity.rows), findings.collected.is_suite, points, sum(map(len, rows)))


def summary_table(shown: Sequence[Summary], suite: bool, points: Points, total: int = 0) -> Table:
    naming = PointColumns([each.series for each in shown], suite)

    def row(summary: Summary) -> list[str]:
        series, samples = summary.series, len(summary.series.values)
        ends = stretch_cell(summary.low, summary.high, series.metric.unit) if samples > 1 else ""
        return [
            *naming.cells(series),
            value_cell(summary.median, series.metric.unit) or "none",
            points.status(series),
            *(("", ends) if summary.is_range else (ends, "")),
            "" if summary.spread is None else f"{summary.spread:.1%}",
            f"{samples:,}" if samples == series.planned else f"{samples:,} of {series.planned:,}",
        ]

    columns = [*naming.columns, *values("median"), Column("status", "verdict"), *values("95% interval", "range")]
    columns += [*numbers("spread", minor=True), *numbers("samples")]
    return table(columns, map(row, shown), total, "summary.csv")
