"""Medians beside their references. Those that pass stay out of the way."""

from collections.abc import Iterator, Sequence

from clusterbench.analysis.references import ReferenceCheck
from clusterbench.report.formats.csv_files import LabelColumns, Rows
from clusterbench.report.outline import Capacity, Column, Fold, Section, Table
from clusterbench.report.tables import PointColumns, numbers, table, value_cell, values
from clusterbench.wording import counted, percent


def sections(checks: Sequence[ReferenceCheck], suite: bool, capacity: Capacity) -> Iterator[Section]:
    missed, passed = [each for each in checks if each.is_missed], [each for each in checks if not each.is_missed]
    if missed:
        fold = Fold(f"{counted(len(passed), 'check')} that passed", _table(passed, suite, capacity))
        yield Section("Missed references", table=_table(missed, suite, capacity), folds=[fold])
    elif passed and capacity.full:
        yield Section("References", table=_table(passed, suite, capacity))


def _table(checks: Sequence[ReferenceCheck], suite: bool, capacity: Capacity) -> Table:
    shown = checks[: capacity.rows]
    naming = PointColumns([each.series for each in shown], suite)
    cells = (
        [
            *(*naming.cells(each.series), each.node, each.verdict),
            *(value_cell(each.median, each.series.metric.unit), value_cell(each.expected, each.series.metric.unit)),
            *(percent(each.change), each.tolerance),
            each.text if each.expected is None else each.reference.source,
        ]
        for each in shown
    )
    columns = [*naming.columns, Column("node"), Column("verdict", "verdict"), *values("median", "reference")]
    columns += [*numbers("change", "tolerance"), Column("source")]
    return table(columns, cells, len(checks), "references.csv")


def rows(checks: Sequence[ReferenceCheck]) -> Rows:
    labelling = LabelColumns.of([check.series for check in checks])
    yield labelling.header("metric", "node", "median", "reference", "unit", "tolerance", "change", "verdict", "source")
    for check in checks:
        yield [
            *labelling.series_cells(check.series),
            *(check.node, check.median, check.expected, check.series.metric.unit),
            check.reference.tolerance if check.reference.tolerance_unit is None else f"±{check.margin:g}",
            *(check.change, check.verdict, check.reference.source),
        ]
