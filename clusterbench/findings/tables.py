"""The CSV files of a run. Their columns are a fixed interface."""

from clusterbench.findings.run import Findings
from clusterbench.report.formats.csv_files import LabelColumns, Rows, rename_on_clash
from clusterbench.report.sections import references


def tables(findings: Findings) -> dict[str, Rows]:
    """By name. Those that do not apply to the run are left out."""
    found = {"results": _results(findings), "metrics": _metrics(findings), "summary": _summary(findings)}
    if checks := findings.evidence.references:
        found["references"] = references.rows(checks)
    return found | {name: rows() for answer in findings.answers.values() for name, rows in answer.tables.items()}


def _results(findings: Findings) -> Rows:
    all_series = [summary.series for summary in findings.evidence.summaries]
    labelling = LabelColumns.of(all_series, rows=False)
    measured = [series.metric.name for series in all_series if not series.row]
    plain = list(dict.fromkeys(["seconds", *findings.collected.plain_metrics, *measured]))
    # In a suite, one benchmark's metric may have the name of another's parameter.
    titles = [*rename_on_clash(labelling.names, plain, "_metric")]
    derived = list({name: None for each in findings.collected.benchmarks for name in each.derived})
    derived_titles = [*rename_on_clash([*labelling.names, *titles], derived, "_var")]
    has_purposes = any(each.has_purposes for each in findings.evidence.questions)
    ours = ["slot", "attempt_count", "reason", "measurement_id", "node_list", "artifact_folder"]
    ours += ["measured_for"] if has_purposes else []
    last = [*rename_on_clash([*labelling.names, *titles, *derived_titles], ours), *derived_titles]
    yield [*labelling.header("repeat", "node", "status"), *titles, *last]
    for each in findings.collected.measurements:
        values = {metric.name: value for metric, value, row, _ in each.values if not row}
        yield [
            *labelling.cells(each.benchmark, each.parameters),
            *(each.repeat, each.node, each.status),
            *map(values.get, plain),
            *(each.slot, len(each.attempts), each.reason, each.id, ",".join(each.nodes)),
            each.counted.artifacts if each.counted else "",
            *([each.purpose] if has_purposes else []),
            *[(each.derived or {}).get(name, "") for name in derived],
        ]


def _metrics(findings: Findings) -> Rows:
    labelling = LabelColumns.of([summary.series for summary in findings.evidence.summaries])
    yield labelling.header("repeat", "node", "metric", "value", "unit", "slot")
    for each in findings.collected.measurements:
        point, node = labelling.cells(each.benchmark, each.parameters), each.node
        for metric, value, row, _ in each.values:
            cells = labelling.cells(each.benchmark, each.parameters, row) if row else point
            yield [*cells, each.repeat, node, metric.name, value, metric.unit, each.slot]


def _summary(findings: Findings) -> Rows:
    labelling = LabelColumns.of([each.series for each in findings.evidence.summaries])
    misses = {limit.series: len(limit.misses) for limit in findings.evidence.missed_limits}
    extra = ["sample_min", "sample_max", "unit", "interval_kind", "spread", "samples_planned", "limit_misses"]
    yield labelling.header("metric", "samples", "median", "low", "high", *extra)
    for series, median, low, high, kind, spread, _ in findings.evidence.summaries:
        values = series.values
        figures = median, low, high, min(values, default=None), max(values, default=None)
        yield [
            *labelling.series_cells(series),
            *(len(values), *figures, series.metric.unit, kind, spread),
            *(series.planned, misses.get(series, 0)),
        ]
