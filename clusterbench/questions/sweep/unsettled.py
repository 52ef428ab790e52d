"""The points that `repeats: auto` could not settle."""

from collections.abc import Iterator, Sequence

from clusterbench.questions.question import Evidence
from clusterbench.report.outline import Capacity, Column, Section
from clusterbench.report.tables import PointColumns, numbers, table
from clusterbench.run_results.model import label
from clusterbench.stats.changes import Change
from clusterbench.stats.series import Series
from clusterbench.stats.stopping import Cutoff, Unsettled, unsettled
from clusterbench.wording import between, percent

ADVICE = "To go on, deploy again with more repeats allowed. All that was measured is reused."


def sections(
    evidence: Evidence, stopped: Sequence[Cutoff], changes: Sequence[Change], capacity: Capacity
) -> Iterator[Section]:
    if not (rows := list(_at_max(evidence, stopped, changes))):
        return
    shown = rows[: capacity.rows]
    naming = PointColumns([each.series for each, *_ in shown], evidence.collected.is_suite)
    cells = ([*naming.cells(each.series), f"{each.samples:,}", known, wanted] for each, known, wanted in shown)
    columns = [*naming.columns, *numbers("samples", "95% interval"), Column("wanted")]
    yield Section("Unsettled at max", table=table(columns, cells, len(rows), "summary.csv"), notes=[ADVICE])


def _at_max(
    evidence: Evidence, stopped: Sequence[Cutoff], changes: Sequence[Change]
) -> Iterator[tuple[Unsettled, str, str]]:
    """Each with its interval as percentages, and what would have settled it."""
    names = {point for cutoff in stopped for point in cutoff.at_max}
    benchmarks = {each.name: each for each in evidence.collected.benchmarks}

    def is_at_max(series: Series) -> bool:
        return label(series.benchmark, series.parameters.items()) in names

    if not names:
        return
    for change in (each for each in changes if is_at_max(each.series)):
        for each in unsettled(benchmarks[change.series.benchmark], [], [change]):
            wanted = f"a clear change, or within {change.match.min_effect * 100:g}%"
            yield each, between(percent(change.low), percent(change.high)), wanted
    for summary in (each for each in evidence.summaries if is_at_max(each.series)):
        benchmark, median = benchmarks[summary.series.benchmark], summary.median
        if benchmark.stopping and not benchmark.comparison:
            for each in unsettled(benchmark, [summary], []):
                low, high = (
                    percent((end - median) / abs(median)) if median and end is not None else ""
                    for end in (summary.low, summary.high)
                )
                yield each, between(low, high), f"within {benchmark.stopping.precision * 100:g}% of the median"
