"""The median of each point, metric by metric, and the best first."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from clusterbench.report.figures.trends import trends
from clusterbench.report.outline import Capacity, Column, Fold, Section, Table
from clusterbench.report.points import Points
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import PointColumns, heads, numbers, stretch_cell, table, value_cell, values
from clusterbench.run_results.model import RunResults
from clusterbench.stats.series import Series
from clusterbench.stats.summaries import SAMPLES_NEEDED, Summary
from clusterbench.wording import counted, duration, hostlist, printable, some

NAMES = {"processes": "processes of the service"}

Groups = Sequence[Sequence[Summary]]  # each of one benchmark and metric


def sections(
    collected: RunResults, points: Points, benchmarks: Collection[str], ranks: Mapping[Series, int], capacity: Capacity
) -> Iterator[Section]:
    """Of these benchmarks. `ranks` orders the rows that it has."""
    groups = [group for group in points.by_metric if group[0].series.benchmark in benchmarks]
    if not any(group[0].series.values for group in groups):
        return

    def table_of(groups: Groups) -> Table:
        rows = [[each for each in group if not points.is_invalid(each.series)] for group in groups]
        rows = [sorted(own, key=lambda each: ranks.get(each.series, len(ranks))) for own in rows]
        return summary_table(heads(rows, capacity.rows), collected.is_suite, points, sum(map(len, rows)))

    main = [group for group in groups if group[0].series.metric.is_primary] or groups
    aside = [group for group in groups if not group[0].series.metric.is_primary] if main is not groups else []
    over = " or ".join(sorted({each.over for group in main for each in group}))
    method = f"Medians over {over}, with exact 95% rank intervals. Spread is the standard deviation over the mean."
    if any(each.stopping for each in collected.benchmarks):
        method += " Where the repeats were automatic, the intervals are widened to allow for that."
    section = Section("Summary", method, table_of(main))
    ranges = [each for group in main for each in group if each.is_range]
    section.notes = [
        f"A 95% interval needs {SAMPLES_NEEDED} {NAMES.get(unit, unit)}; with fewer, only the range is shown."
        for unit in sorted({each.over for each in ranges})
    ]
    if len(ranges) < sum(bool(each.series.values) for group in main for each in group):
        section.notes += _coverage(collected)
    if aside and capacity.full:
        names = some(list(dict.fromkeys(group[0].series.metric.name for group in aside)))
        section.folds = [Fold(printable(f"Metrics that cannot gate: {names}", 300), table_of(aside))]
    yield illustrated(section, trends([group for group in main if group[0].series.values], collected, points), capacity)


def _coverage(collected: RunResults) -> Iterator[str]:
    if extent := collected.extent:
        nodes = hostlist(extent.nodes) if len(hostlist(extent.nodes)) <= 60 else counted(len(extent.nodes), "node")
        span = duration(extent.end - extent.start)
        yield f"The intervals cover {nodes} over {span}; other nodes and days may differ."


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
