"""Writing a CSV file from a header and a stream of rows."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from clusterbench.run_results.model import Labels
from clusterbench.stats.series import Series

Rows = Iterator[Sequence[str | float | None]]

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
NEEDS_QUOTES = re.compile(r'[",\r\n]')
FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")


def write_csv(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for row in rows:
            cells = [_spelling(cell) if cell else "" if cell is None else str(cell) for cell in row]
            file.write(",".join(cells) + "\r\n")


@lru_cache(maxsize=4096, typed=True)
def _spelling(cell: str | float) -> str:
    """Cached, since most cells repeat one nearby. Not for a zero, whose sign the cache would not tell apart.

    It quotes as the module `csv` does, which would look at each character of each cell again.
    """
    if not isinstance(cell, str):
        return str(cell)
    text = escape_formula(cell)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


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
