"""Speed-up and efficiency at each number of cores."""

from collections.abc import Iterator, Sequence

from clusterbench.questions.sweep.scaling_charts import scaling_charts
from clusterbench.report.formats.csv_files import LabelColumns, Rows
from clusterbench.report.outline import Capacity, Fold, Section, Table
from clusterbench.report.points import Points
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import PointColumns, numbers, table, value_cell, values
from clusterbench.stats.scaling import Scaling, Step

METHOD = "Speed-up is a ratio of medians, beside the fewest cores measured. Efficiency is speed-up over the ideal."


def sections(studies: Sequence[Scaling], suite: bool, points: Points, capacity: Capacity) -> Iterator[Section]:
    if not (steps := [step for study in studies for step in study.steps]):
        return
    gating = [step for step in steps if step.summary.series.metric.is_primary]
    section = Section("Scaling", METHOD, _table(gating or steps, suite, capacity))
    if gating and capacity.full:
        aside = [step for step in steps if not step.summary.series.metric.is_primary]
        section.folds = [Fold("Metrics that cannot gate", _table(aside, suite, capacity))]
    yield illustrated(section, scaling_charts(studies, points), capacity)


def _table(steps: Sequence[Step], suite: bool, capacity: Capacity) -> Table:
    shown = steps[: capacity.rows]
    naming = PointColumns([step.summary.series for step in shown], suite)
    cells = (
        [
            *naming.cells(step.summary.series),
            value_cell(step.summary.median, step.summary.series.metric.unit),
            *(f"{step.speed_up:.2f}", f"{step.scale:g}", f"{step.efficiency:.0%}"),
        ]
        for step in shown
    )
    columns = [*naming.columns, *values("median"), *numbers("speed-up", "ideal", "efficiency")]
    return table(columns, cells, len(steps), "scaling.csv")


def rows(studies: Sequence[Scaling]) -> Rows:
    steps = [step for study in studies for step in study.steps]
    labelling = LabelColumns.of([step.summary.series for step in steps])
    yield labelling.header("metric", "median", "unit", "speed_up", "parallel_efficiency", "relative_cores")
    for step in steps:
        series = step.summary.series
        figures = step.summary.median, series.metric.unit, step.speed_up, step.efficiency, step.scale
        yield [*labelling.series_cells(series), *figures]
