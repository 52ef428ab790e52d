"""Each problem's capacity as a table, and its limited metrics against the load as charts."""

from collections.abc import Iterator, Sequence

from clusterbench.questions.capacity.results import ProblemResult
from clusterbench.questions.question import Evidence
from clusterbench.report.charts import Band, Chart
from clusterbench.report.figures.axes import swept_axis
from clusterbench.report.figures.marks import PointMarks
from clusterbench.report.formats.csv_files import LabelColumns, Rows, rename_on_clash
from clusterbench.report.outline import Capacity, Column, Section, Table
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import table, value_cell, values
from clusterbench.stats.node_scores import grouped
from clusterbench.stats.series import gather
from clusterbench.stats.summaries import Summary, missed_limits, summarise
from clusterbench.wording import labelled

METHOD = (
    "The load met every limit in at least 8 of 9 fresh runs, and the medians are those of these runs. "
    "It is limited by what the next higher load missed."
)


def sections(results: Sequence[ProblemResult], evidence: Evidence, capacity: Capacity) -> Iterator[Section]:
    section = Section("Capacity", METHOD, _table(results, evidence.collected.is_suite, capacity))
    yield illustrated(section, (chart for result in results for chart in _charts(result, evidence)), capacity)


def _at_capacity(result: ProblemResult) -> dict[str, Summary]:
    """By metric, without those of a table."""
    found = gather(run for run in result.outcome.runs if run.status == "ok")
    return {series.metric.name: summarise(series) for series in found if not series.row}


def _is_limited(summary: Summary) -> bool:
    return summary.series.metric.min is not None or summary.series.metric.max is not None


def _table(results: Sequence[ProblemResult], suite: bool, capacity: Capacity) -> Table:
    shown = [(result, _at_capacity(result)) for result in results[: capacity.rows]]
    metrics = {name: each for _, own in shown for name, each in own.items() if each.series.metric.is_primary}
    loads = {result.parameter for result in results}
    columns = [Column("benchmark", "group"), Column("problem"), *values(min(loads) if len(loads) == 1 else "load")]
    columns += [Column("limited by"), *(Column(name, "value", not _is_limited(each)) for name, each in metrics.items())]
    cells = (
        [
            *(result.benchmark if suite else "", labelled(result.problem.items())),
            result.load or ("none" if result.is_finished else "unknown"),
            result.limited_by,
            *(value_cell(own[name].median, own[name].series.metric.unit) if name in own else "" for name in metrics),
        ]
        for result, own in shown
    )
    return table(columns, cells, len(results), "capacity.csv")


def _charts(result: ProblemResult, evidence: Evidence) -> Iterator[Chart]:
    groups = [group for group in evidence.points.by_metric if group[0].series.benchmark == result.benchmark]
    primary = [group for group in groups if group[0].series.metric.is_primary]
    for group in [group for group in groups if _is_limited(group[0])] or primary:  # A timeout may be the only limit.
        own = [each for each in group if result.problem.items() <= each.series.parameters.items()]
        placed = sorted(((float(each.series.parameters[result.parameter]), each) for each in own), key=lambda it: it[0])
        if not (measured := [(load, each) for load, each in placed if each.series.values]):
            continue
        marks = PointMarks(own, evidence.points)
        by_miss = grouped(measured, lambda each: bool(missed_limits([each[1].series])))
        layers = [
            marks.layer("tried", by_miss.get(False, []), "blue", "dot"),
            marks.layer("a run missed the limit", by_miss.get(True, []), "bad", "diamond"),
            *marks.troubles(placed),
        ]
        name = f"capacity: {result.load}" if result.outcome.misses else f"capacity: {result.load} or more"
        found = [Band("x", float(result.load), float(result.load), name, "good")] if result.load else []
        title = " of ".join(filter(None, [marks.metric.name, result.subject(evidence.collected.is_suite)]))
        loads = swept_axis(result.parameter, {load for load, _ in placed})
        yield Chart(title, loads, marks.axis, layers, [*marks.limits(), *found], marks.caption())


def rows(results: Sequence[ProblemResult], evidence: Evidence) -> Rows:
    names = {result.benchmark for result in results}
    labelling = LabelColumns(
        name for each in evidence.collected.benchmarks if each.name in names for name in each.parameters
    )
    medians = [_at_capacity(result) for result in results]
    metrics = list({name: None for own in medians for name in own})
    titles = [*rename_on_clash(labelling.names, metrics, "_metric")]
    ours = rename_on_clash([*labelling.names, *titles], ["limited_by", "next_load", "reason"])
    yield ["benchmark", *labelling.names, *titles, *ours]
    for result, own in zip(results, medians, strict=True):
        misses = result.outcome.misses
        yield [
            *labelling.cells(result.benchmark, {**result.problem, result.parameter: result.load}),
            *(own[name].median if name in own else None for name in metrics),
            *(result.limited_by, misses[0].parameters[result.parameter] if misses else "", result.text),
        ]
