"""What all tables of a report share."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from clusterbench.report.outline import Column, Sortable, Table
from clusterbench.stats.series import Series
from clusterbench.wording import counted, labelled, printable, quantity, stretch

MOST_PARAMETER_COLUMNS = 8
CHANGE = Column("change", "number", main=True)
Row = TypeVar("Row")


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


def numbers(*titles: str, minor: bool = False) -> list[Column]:
    return [Column(title, "number", minor) for title in titles]


def values(*titles: str) -> list[Column]:
    return [Column(title, "value") for title in titles]


def value_cell(value: float | None, unit: str) -> Sortable:
    return Sortable(quantity(value, unit), value)


def stretch_cell(low: float | None, high: float | None, unit: str) -> Sortable:
    return Sortable(stretch(low, high, unit), low)


def heads(groups: Sequence[Sequence[Row]], room: int) -> list[Row]:
    """The first rows of each group, so that no group crowds out the others."""
    places = sorted((place, index) for index, group in enumerate(groups) for place in range(min(len(group), room)))
    return [groups[index][place] for index, place in sorted((index, place) for place, index in places[:room])]


class PointColumns:
    """The columns that name a series: one for each parameter where the rows share them, else one for all."""

    def __init__(self, shown: Sequence[Series], suite: bool) -> None:
        self.suite = suite
        self.names = list({name: None for series in shown for name, _ in series.labels})
        shared = len({tuple(series.parameters) for series in shown}) == 1
        self.apart = len(self.names) <= (MOST_PARAMETER_COLUMNS if shared else 2)
        point = map(Column, self.names if self.apart else ["point"])
        self.columns = [Column("benchmark", "group"), *point, Column("metric", "group")]

    def cells(self, series: Series) -> list[str]:
        labels = dict(series.labels)
        point = [labels.get(name, "") for name in self.names] if self.apart else [labelled(series.labels)]
        return [series.benchmark if self.suite else "", *point, series.metric.name]
