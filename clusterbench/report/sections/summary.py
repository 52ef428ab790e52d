"""The median of each point, metric by metric, and the best first."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from clusterbench.report.figures.trends import trends
from clusterbench.report.outline import Capacity, Column, Fold, Section, Table
from clusterbench.report.points import Points
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import PointColumns, heads, numbers, stretch_cell, table, value_cell, values
from clusterbench.run_results.model import RunResults
from clusterbench.stats.node_scores import grouped
from clusterbench.stats.series import Series
from clusterbench.stats.summaries import SAMPLES_NEEDED, Summary, missed_limits
from clusterbench.wording import counted, duration, hostlist, printable, some

MOST_TABLES, FEWEST_ROWS = 8, 3  # where each benchmark has its own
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
    by_benchmark = grouped(main, lambda group: group[0].series.benchmark)
    if capacity.full or len(by_benchmark) == len(main):
        section = Section("Summary", method, table_of(main))
    else:
        *earlier, section = _by_benchmark(by_benchmark, collected.is_suite, points, ranks, capacity)
        section.method = method
        yield from earlier
    ranges = [each for group in main for each in group if each.is_range]
    notes = [
        f"A 95% interval needs {SAMPLES_NEEDED} {NAMES.get(unit, unit)}; with fewer, only the range is shown."
        for unit in sorted({each.over for each in ranges})
    ]
    if len(ranges) < sum(bool(each.series.values) for group in main for each in group):
        notes += _coverage(collected)
    section.notes = [*section.notes, *notes]
    if aside and capacity.full:
        names = some(list(dict.fromkeys(group[0].series.metric.name for group in aside)))
        section.folds = [Fold(printable(f"Metrics that cannot gate: {names}", 300), table_of(aside))]
    yield illustrated(section, trends([group for group in main if group[0].series.values], collected, points), capacity)


def _by_benchmark(
    benchmarks: Mapping[str, Groups], suite: bool, points: Points, ranks: Mapping[Series, int], capacity: Capacity
) -> list[Section]:
    """A table for each, since each has its own metrics."""
    rows = max(FEWEST_ROWS, capacity.rows // len(benchmarks))
    shown = [
        Section(printable(f"Summary of {name}", 100) if suite else "Summary", table=_by_point(own, points, ranks, rows))
        for name, own in list(benchmarks.items())[:MOST_TABLES]
    ]
    if rest := len(benchmarks) - len(shown):
        shown[-1].notes = [f"summary.csv has {counted(rest, 'more benchmark')}."]
    return shown


def _by_point(groups: Groups, points: Points, ranks: Mapping[Series, int], most_rows: int) -> Table:
    """A row for each point, and a column for each metric. The one that ranks them comes first, with its interval."""

    def rank(summaries: Iterable[Summary]) -> int:
        return min(ranks.get(each.series, len(ranks)) for each in summaries)

    names = [group[0].series.metric.name for group in sorted(groups, key=rank)]
    valid = (each for group in groups for each in group if not points.is_invalid(each.series))
    rows = sorted(grouped(valid, lambda each: each.series.labels).values(), key=rank)
    naming = PointColumns([own[0].series for own in rows[:most_rows]], suite=False)

    def cells(own: list[Summary]) -> list[str]:
        by_name = {each.series.metric.name: each for each in own}
        first, *others = (by_name.get(name) for name in names)
        median, status, _, interval, ends, _, samples = _figures(first or own[0], points)
        return [
            *naming.cells(own[0].series)[:-1],
            *((median, interval, ends) if first else ("", "", "")),
            *(value_cell(each.median, each.series.metric.unit) if each else "" for each in others),
            status,
            ", ".join(f"{each.series.metric.name} {side}" for each in own if (side := _missed_limit(each.series))),
            samples,
        ]

    columns = [*naming.columns[:-1], *values(names[0], "95% interval", "range")]
    columns += [*(Column(name, "value", minor=place > 1) for place, name in enumerate(names) if place)]
    columns += [Column("status", "verdict"), Column("limit", "verdict"), *numbers("samples")]
    return table(columns, map(cells, rows[:most_rows]), len(rows), "summary.csv")


def _coverage(collected: RunResults) -> Iterator[str]:
    if extent := collected.extent:
        nodes = hostlist(extent.nodes) if len(hostlist(extent.nodes)) <= 60 else counted(len(extent.nodes), "node")
        span = duration(extent.end - extent.start)
        yield f"The intervals cover {nodes} over {span}; other nodes and days may differ."


def summary_table(shown: Sequence[Summary], suite: bool, points: Points, total: int = 0) -> Table:
    naming = PointColumns([each.series for each in shown], suite)

    columns = [*naming.columns, *values("median"), Column("status", "verdict"), Column("limit", "verdict")]
    columns += [*values("95% interval", "range"), *numbers("spread", minor=True), *numbers("samples")]
    return table(
        columns, ([*naming.cells(each.series), *_figures(each, points)] for each in shown), total, "summary.csv"
    )


def _missed_limit(series: Series) -> str:
    """One sample is enough to miss it, so the median may be within it."""
    return "".join("below min" if each.is_below(each.misses[0][1]) else "above max" for each in missed_limits([series]))


def _figures(summary: Summary, points: Points) -> list[str]:
    """Its median, status, missed limit, interval, range, spread and samples."""
    series, samples = summary.series, len(summary.series.values)
    ends = stretch_cell(summary.low, summary.high, series.metric.unit) if samples > 1 else ""
    return [
        value_cell(summary.median, series.metric.unit) or "none",
        points.status(series),
        _missed_limit(series),
        *(("", ends) if summary.is_range else (ends, "")),
        "" if summary.spread is None else f"{summary.spread:.1%}",
        f"{samples:,}" if samples == series.planned else f"{samples:,} of {series.planned:,}",
    ]
