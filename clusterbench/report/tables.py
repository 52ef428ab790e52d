"""The tables of a report, as text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import nsmallest

from clusterbench.analysis.comparison.changes import Change, by_concern
from clusterbench.analysis.findings import Findings
from clusterbench.analysis.provenance import flatten
from clusterbench.analysis.series import Series
from clusterbench.analysis.summaries import MissedLimit, Summary
from clusterbench.analysis.wording import between, counted, hostlist, labelled, number, percent
from clusterbench.report.outline import Capacity, Column, Sortable, Table, clipped, printable
from clusterbench.run_results.hardware import NODE_FACTS
from clusterbench.run_results.model import RunResults

MOST_PARAMETER_COLUMNS = 6
MOST_SETTINGS = 200


def table(columns: Sequence[Column], rows: Iterable[Sequence[str]], total: int = 0, source: str = "") -> Table:
    """Columns with nothing in them are dropped."""
    cells = [[cell if isinstance(cell, Sortable) else printable(cell, 300) for cell in row] for row in rows]
    kept = [index for index in range(len(columns)) if any(row[index] for row in cells)]
    left_out = f"{len(cells):,} of {counted(total, 'row')} shown" if total > len(cells) else ""
    return Table(
        [columns[index]._replace(title=printable(columns[index].title, 60)) for index in kept],
        [[row[index] for index in kept] for row in cells],
        f"{left_out}; {source} has all." if left_out and source else left_out,
    )


def numbers(*titles: str) -> list[Column]:
    return [Column(title, "number") for title in titles]


class PointColumns:
    """The columns that name a series: one for each parameter where the rows share them, else one for all."""

    def __init__(self, shown: Sequence[Series], suite: bool) -> None:
        self.suite = suite
        self.names = list({name: None for series in shown for name, _ in series.labels})
        shared = len({tuple(series.parameters) for series in shown}) == 1
        self.apart = len(self.names) <= (MOST_PARAMETER_COLUMNS if shared else 2)
        self.columns = [Column(title) for title in ("benchmark", *(self.names if self.apart else ["point"]), "metric")]

    def cells(self, series: Series) -> list[str]:
        labels = dict(series.labels)
        point = [labels.get(name, "") for name in self.names] if self.apart else [labelled(series.labels)]
        return [series.benchmark if self.suite else "", *point, series.metric.name]


def summary_table(summaries: Sequence[Summary], suite: bool, capacity: Capacity) -> Table:
    wanted = [each for each in summaries if each.series.metric.gates]
    if capacity.full or not wanted:
        wanted += [each for each in summaries if not each.series.metric.gates]
    shown = wanted[: capacity.rows]
    naming = PointColumns([each.series for each in shown], suite)

    def row(summary: Summary) -> list[str]:
        series, samples = summary.series, len(summary.series.values)
        ends = between(number(summary.low), number(summary.high)) if samples > 1 else ""
        return [
            *naming.cells(series),
            number(summary.median) or "none",
            series.metric.unit,
            *(("", ends) if summary.is_range else (ends, "")),
            "" if summary.spread is None else f"{summary.spread:.1%}",
            f"{samples:,}" if samples == series.planned else f"{samples:,} of {series.planned:,}",
        ]

    columns = [
        *naming.columns,
        *numbers("median"),
        Column("unit"),
        *numbers("95% interval", "range", "spread", "samples"),
    ]
    return table(columns, map(row, shown), len(summaries) if len(wanted) > len(shown) else 0, "summary.csv")


def comparison_table(changes: Sequence[Change], suite: bool, paired: bool, capacity: Capacity) -> Table:
    wanted = changes
    if not capacity.full:
        wanted = [each for each in changes if each.series.metric.gates or each.changed] or changes
    shown = nsmallest(capacity.rows, wanted, key=by_concern)
    naming = PointColumns([each.series for each in shown], suite)
    several_baselines = len({each.match.baseline for each in shown}) > 1

    def row(each: Change) -> list[str]:
        base, new = len(each.match.base), len(each.match.new)
        return [
            *naming.cells(each.series),
            each.match.baseline if several_baselines else "",
            *(number(each.base_median), number(each.new_median), each.series.metric.unit),
            *(percent(each.change), between(percent(each.low), percent(each.high))),
            f"{new:,}" if paired else f"{base:,}, {new:,}",
            f"{each.adjusted_p:.2g}" if capacity.full and each.adjusted_p is not None else "",
            each.word,
            "; ".join(filter(None, [each.note, "" if each.gates or each.word == "changed" else "does not gate"])),
        ]

    baseline = "baseline" if several_baselines or not shown else shown[0].match.baseline
    columns = [
        *naming.columns,
        Column("against"),
        *numbers(baseline, "variant" if paired else "NEW"),
        Column("unit"),
        *numbers("change", "95% interval", "pairs" if paired else "samples", "adjusted p"),
        Column("verdict", "verdict"),
        Column("note"),
    ]
    return table(columns, map(row, shown), len(changes) if len(wanted) > len(shown) else 0, "comparison.csv")


def limit_table(limits: Sequence[MissedLimit], suite: bool, capacity: Capacity) -> Table:
    shown = limits[: capacity.rows]
    naming = PointColumns([each.series for each in shown], suite)
    rows = (
        [
            *naming.cells(each.series),
            each.text,
            f"{len(each.misses):,} of {len(each.series.values):,}",
            hostlist(node for source, _ in each.misses for node in source.nodes),
        ]
        for each in shown
    )
    columns = [*naming.columns, Column("worst value"), *numbers("misses"), Column("on")]
    return table(columns, rows, len(limits), "summary.csv")


def node_table(findings: Findings, capacity: Capacity) -> Table:
    rows = (
        [
            *(node, verdict, percent(worst.speed) if worst else ""),
            f"{worst.deviations:+.1f}" if worst and worst.deviations is not None else "",
            *(benchmark, "" if slot is None else str(slot), reason),
        ]
        for node, verdict, worst, benchmark, slot, reason, _ in findings.nodes[: capacity.rows]
    )
    columns = [Column("node"), Column("verdict", "verdict"), *numbers("speed", "robust score")]
    columns += [Column("worst benchmark"), *numbers("slot"), Column("reason")]
    return table(columns, rows, len(findings.nodes), "nodes.csv")


def scaling_table(findings: Findings, suite: bool, capacity: Capacity) -> Table:
    steps = [step for study in findings.scaling for step in study.steps]
    wanted = steps if capacity.full else [step for step in steps if step.summary.series.metric.gates] or steps
    shown = sorted(wanted, key=lambda step: not step.summary.series.metric.gates)[: capacity.rows]
    naming = PointColumns([step.summary.series for step in shown], suite)
    rows = (
        [
            *naming.cells(step.summary.series),
            *(number(step.summary.median), step.summary.series.metric.unit),
            *(f"{step.speed_up:.2f}", f"{step.scale:g}", f"{step.efficiency:.0%}"),
        ]
        for step in shown
    )
    columns = [*naming.columns, *numbers("median"), Column("unit"), *numbers("speed-up", "ideal", "efficiency")]
    return table(columns, rows, len(steps) if len(wanted) > len(shown) else 0, "scaling.csv")


def logic_table(collected: RunResults, capacity: Capacity) -> Table:
    rows = (
        [
            *(output.file, f"{len(output.best):,}", f"{output.kernels:,}"),
            number(max((efficiency for _, efficiency, _ in output.best), default=None)),
        ]
        for output in collected.logic[: capacity.rows]
    )
    columns = [Column("logic file"), *numbers("sizes", "kernels", "best efficiency")]
    return table(columns, rows, len(collected.logic), "logic.csv")


def size_table(collected: RunResults, capacity: Capacity) -> Table:
    share = max(capacity.rows // len(collected.logic), 1)
    rows = (
        [output.file if len(collected.logic) > 1 else "", " x ".join(map(str, size)), number(efficiency), kernel]
        for output in collected.logic[: capacity.rows]
        for size, efficiency, kernel in output.best[:share]
    )
    columns = [Column("logic file"), Column("size"), *numbers("efficiency"), Column("kernel")]
    return table(columns, rows, sum(len(output.best) for output in collected.logic), "logic.csv")


def provenance_table(collected: RunResults) -> Table:
    """Commands keep their lines, so that they can be read and copied."""
    settings = list(flatten(collected.provenance))
    rows = [
        [printable(name, 200), "\n".join(map(printable, clipped(value, 3000).expandtabs().splitlines()))]
        for name, value in settings[:MOST_SETTINGS]
    ]
    left_out = f"{len(rows)} of {len(settings):,} settings shown; results.json has all."
    return Table([Column("setting"), Column("value", "code")], rows, left_out if len(settings) > len(rows) else "")


def hardware_table(collected: RunResults) -> Table:
    alike = defaultdict(list)
    for name, node in collected.nodes.items():
        alike[tuple(str(getattr(node, field) or "") for field in NODE_FACTS)].append(name)
    rows = [[hostlist(names), *facts] for facts, names in list(alike.items())[:MOST_SETTINGS]]
    return table([Column(title) for title in ("nodes", *NODE_FACTS.values())], rows, len(alike), "results.json")


def series_table(sides: Sequence[tuple[str, Series]], capacity: Capacity) -> Table:
    naming = PointColumns([series for _, series in sides[: capacity.rows]], suite=True)
    rows = ([side, *naming.cells(series), series.metric.unit] for side, series in sides[: capacity.rows])
    return table([Column("only in"), *naming.columns, Column("unit")], rows, len(sides), "comparison.json")
