"""Speed-up and efficiency at each number of cores."""

from collections.abc import Iterator, Sequence

from clusterbench.questions.sweep.scaling_charts import scaling_charts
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
    rows = (
        [
            *naming.cells(step.summary.series),
            value_cell(step.summary.median, step.summary.series.metric.unit),
            *(f"{step.speed_up:.2f}", f"{step.scale:g}", f"{step.efficiency:.0%}"),
        ]
        for step in shown
    )
    columns = [*naming.columns, *values("median"), *numbers("speed-up", "ideal", "efficiency")]
    return table(columns, rows, len(steps), "scaling.csv")
