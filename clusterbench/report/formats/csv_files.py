"""The CSV files. Each is a header and a stream of rows; their columns are a fixed interface."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from clusterbench.findings.run import Findings
from clusterbench.run_results.model import Labels, RunResults
from clusterbench.stats.changes import Change
from clusterbench.stats.node_scores import hardware
from clusterbench.stats.series import Series

Rows = Iterator[Sequence[str | float | None]]

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")


def write_csv(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows([cell and _spelling(cell) for cell in row] for row in rows)


@lru_cache(maxsize=4096, typed=True)
def _spelling(cell: str | float) -> str:
    """Cached, since most cells repeat one nearby. Not for a zero, whose sign the cache would not tell apart."""
    return escape_formula(cell) if isinstance(cell, str) else str(cell)


def escape_formula(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def rename_on_clash(users: Collection[str], ours: Iterable[str], suffix: str = "_") -> Iterator[str]:
    """Where a user has chosen the name of one of our columns, ours gives way."""
    for name in ours:
        if name in users:
            name += suffix
        while name in users:
            name += "_"
        yield name


class LabelColumns:
    """The columns that say which point a row is about: its benchmark, and each parameter and table group."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(names))

    def header(self, *columns: str) -> list[str]:
        return ["benchmark", *self.names, *rename_on_clash(self.names, columns)]

    @classmethod
    def of(cls, all_series: Sequence[Series], rows: bool = True) -> "LabelColumns":
        parameters = {name: None for series in all_series for name in series.parameters}
        return cls([*parameters, *{name: None for series in all_series if rows for name, _ in series.row}])

    def cells(self, benchmark: str, parameters: Mapping[str, str], row: Labels = ()) -> list[str]:
        labels = {**parameters, **dict(row)} if row else parameters
        return [benchmark, *[labels.get(name, "") for name in self.names]]

    def series_cells(self, series: Series) -> list[str]:
        return [*self.cells(series.benchmark, series.parameters, series.row), series.metric.name]


def results(findings: Findings) -> Rows:
    all_series = [summary.series for summary in findings.summaries]
    labelling = LabelColumns.of(all_series, rows=False)
    measured = [series.metric.name for series in all_series if not series.row]
    plain = list(dict.fromkeys(["seconds", *findings.collected.plain_metrics, *measured]))
    # In a suite, one benchmark's metric may have the name of another's parameter.
    titles = [*rename_on_clash(labelling.names, plain, "_metric")]
    derived = list({name: None for each in findings.collected.benchmarks for name in each.derived})
    derived_titles = [*rename_on_clash([*labelling.names, *titles], derived, "_var")]
    has_purposes = bool(findings.searches or findings.fabrics)
    ours = ["slot", "attempt_count", "reason", "measurement_id", "node_list", "artifact_folder"]
    ours += ["measured_for"] if has_purposes else []
    last = [*rename_on_clash([*labelling.names, *titles, *derived_titles], ours), *derived_titles]
    yield [*labelling.header("repeat", "node", "status"), *titles, *last]
    for each in findings.collected.measurements:
        values = {metric.name: value for metric, value, row in each.values if not row}
        yield [
            *labelling.cells(each.benchmark, each.parameters),
            *(each.repeat, each.node, each.status),
            *map(values.get, plain),
            *(each.slot, len(each.attempts), each.reason, each.id, ",".join(each.nodes)),
            each.counted.artifacts if each.counted else "",
            *([each.purpose] if has_purposes else []),
            *[(each.derived or {}).get(name, "") for name in derived],
        ]


def metrics(findings: Findings) -> Rows:
    labelling = LabelColumns.of([summary.series for summary in findings.summaries])
    yield labelling.header("repeat", "node", "metric", "value", "unit", "slot")
    for each in findings.collected.measurements:
        point, node = labelling.cells(each.benchmark, each.parameters), each.node
        for metric, value, row in each.values:
            cells = labelling.cells(each.benchmark, each.parameters, row) if row else point
            yield [*cells, each.repeat, node, metric.name, value, metric.unit, each.slot]


def summary(findings: Findings) -> Rows:
    labelling = LabelColumns.of([each.series for each in findings.summaries])
    misses = {limit.series: len(limit.misses) for limit in findings.missed_limits}
    extra = ["sample_min", "sample_max", "unit", "interval_kind", "spread", "samples_planned", "limit_misses"]
    yield labelling.header("metric", "samples", "median", "low", "high", *extra)
    for series, median, low, high, kind, spread in findings.summaries:
        values = series.values
        figures = median, low, high, min(values, default=None), max(values, default=None)
        yield [
            *labelling.series_cells(series),
            *(len(values), *figures, series.metric.unit, kind, spread),
            *(series.planned, misses.get(series, 0)),
        ]


def comparison(changes: Sequence[Change]) -> Rows:
    labelling = LabelColumns.of([change.series for change in changes])
    sides = ["compared_with", "base_median", "new_median", "unit", "base_samples", "new_samples"]
    test = ["p_value", "p_adjusted", "can_gate", "reason"]
    yield labelling.header("metric", "change", "low", "high", "verdict", *sides, *test)
    for each in changes:
        yield [
            *labelling.series_cells(each.series),
            *(each.change, each.low, each.high, each.verdict),
            *(each.match.baseline, each.base_median, each.new_median, each.series.metric.unit),
            *(len(each.match.base), len(each.match.new)),
            *(each.p_value, each.adjusted_p, "yes" if each.gates else "no", each.note),
        ]


def references(findings: Findings) -> Rows:
    labelling = LabelColumns.of([check.series for check in findings.references])
    yield labelling.header("metric", "node", "median", "reference", "unit", "tolerance", "change", "verdict", "source")
    for check in findings.references:
        yield [
            *labelling.series_cells(check.series),
            *(check.node, check.median, check.expected, check.series.metric.unit, check.reference.tolerance),
            *(check.change, check.verdict, check.reference.source),
        ]


def nodes(findings: Findings) -> Rows:
    yield [
        "node",
        "score",
        "verdict",
        "benchmark",
        "slot",
        "metric",
        "robust_score",
        "like_nodes",
        "hardware",
        "reason",
    ]
    for node, verdict, worst, benchmark, slot, reason, _ in findings.nodes:
        metric = worst.metric if worst else ""
        yield [
            *(node, worst.speed if worst else None, verdict, benchmark, slot, metric),
            *((worst.deviations, worst.peers) if worst else (None, None)),
            *(hardware(findings.collected.nodes.get(node)), reason),
        ]


def links(findings: Findings) -> Rows:
    yield [
        "node",
        "peer",
        "benchmark",
        "score",
        "verdict",
        "metric",
        "readings",
        "cause",
        "culprit",
        "node_switch",
        "peer_switch",
        "reason",
    ]
    for fabric in findings.fabrics:
        for pair, verdict, speed, metric, readings, culprit, reason in fabric.links:
            cause = (culprit.kind, culprit.name) if culprit else ("", "")
            yield [
                *pair,
                fabric.benchmark,
                speed,
                verdict,
                metric,
                readings,
                *cause,
                *map(fabric.pairing.leaf, pair),
                reason,
            ]


def scaling(findings: Findings) -> Rows:
    steps = [step for study in findings.scaling for step in study.steps]
    labelling = LabelColumns.of([step.summary.series for step in steps])
    yield labelling.header(
        "metric", "median", "unit", "relative_ranks", "speed_up", "parallel_efficiency", "relative_cores"
    )
    for step in steps:
        series = step.summary.series
        measured = [step.summary.median, series.metric.unit]
        yield [
            *labelling.series_cells(series),
            *measured,
            step.relative_ranks,
            step.speed_up,
            step.efficiency,
            step.scale,
        ]


def best(findings: Findings) -> Rows:
    benchmarks = {each.name: each for each in findings.collected.benchmarks if each.search}
    labelling = LabelColumns(name for each in benchmarks.values() for name in each.parameters)
    derived = list({name: None for each in benchmarks.values() for name in each.derived})
    titles = [*rename_on_clash(labelling.names, derived, "_var")]
    default = ["change", "verdict", "change_low", "change_high", "default_median"]
    ours = ["metric", "median", "low", "high", "points_tried", *default, "unit", "samples", "tied_with", "reason"]
    yield ["benchmark", *labelling.names, *rename_on_clash([*labelling.names, *titles], ours), *titles]
    for search in findings.searches:
        summary, against, variables = search.summary, search.default, search.runs[0].derived if search.runs else None
        yield [
            *labelling.cells(search.benchmark, search.winner or dict(search.problem)),
            search.metric.name,
            *((summary.median, summary.low, summary.high) if summary else [None] * 3),
            search.tried,
            *(
                (against.change, against.verdict, against.low, against.high, against.base_median)
                if against
                else [None] * 5
            ),
            *(search.metric.unit, len(summary.series.values) if summary else 0),
            "; ".join(map(search.choice, search.ties)),
            search.caveat,
            *[(variables or {}).get(name, "") for name in derived],
        ]


def logic(collected: RunResults) -> Rows:
    yield ["file", "size", "efficiency", "kernel"]
    for output in collected.logic:
        for size, efficiency, kernel in output.best:
            yield [output.file, "x".join(map(str, size)), efficiency, kernel]


def tables(findings: Findings) -> dict[str, Rows]:
    """By name. Those that do not apply to the run are left out."""
    collected = findings.collected
    candidates = {
        "results": (True, results(findings)),
        "metrics": (True, metrics(findings)),
        "summary": (True, summary(findings)),
        "comparison": (findings.comparisons, comparison(findings.comparisons)),
        "references": (findings.references, references(findings)),
        "nodes": (collected.each_node or findings.fabrics, nodes(findings)),
        "links": (findings.fabrics, links(findings)),
        "scaling": (findings.scaling, scaling(findings)),
        "best": (findings.searches, best(findings)),
        "logic": (collected.logic, logic(collected)),
    }
    return {name: rows for name, (applies, rows) in candidates.items() if applies}
