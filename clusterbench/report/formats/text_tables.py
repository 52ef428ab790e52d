"""A table as lines of text that fit a window. No cell is ever cut short."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from clusterbench.report.outline import TONES, Column, Table

Line = list[tuple[str, str]]  # pieces of text, each with its style or tone
GAP = "  "


class TextColumn(NamedTuple):
    column: Column
    title: str
    cells: list[str]

    @property
    def width(self) -> int:
        return max(map(cell_len, [self.title, *self.cells]))

    def style(self, cell: str) -> str:
        return TONES.get(cell, "") if self.column.kind == "verdict" else ""


def fitted(table: Table, width: int, writable: Callable[[str], str]) -> Iterator[Line]:
    """Tries one thing after another to make it fit. As a last resort, each row becomes a paragraph."""
    columns = [
        TextColumn(column, writable(column.title), [writable(row[index]) for row in table.rows])
        for index, column in enumerate(table.columns)
    ]
    if _width(columns) > width and len(table.rows) > 1:
        shared = [each for each in columns if len(set(each.cells)) == 1 and each.column.kind in ("text", "group")]
        if shared and len(shared) < len(columns):
            yield from _paragraph(shared, 0, width, [("In every row:", "dim")])
            columns = [each for each in columns if each not in shared]
    kept = columns
    remarks = None  # a last column of text, such as a reason, which can stand below its row
    if _width(kept) > width and len(kept) > 1 and kept[-1].column.kind == "text":
        *kept, remarks = kept
    minor = []
    for are_values in (False, True):  # counts and the like go first
        if _width(kept) > width:
            minor += [each for each in kept if each.column.minor and (each.column.kind == "value") == are_values]
            kept = [each for each in kept if each not in minor]
    if _width(kept) > width:
        for row in range(len(table.rows)):
            yield from _paragraph(columns, row, width, [])
        return
    heading, *rows = _grid(kept)
    yield heading
    yield [(("─" if writable("─") == "─" else "-") * _width(kept), "dim")]
    for row, line in enumerate(rows):
        yield line
        for part in textwrap.wrap(remarks.cells[row], max(width - len(GAP), 1)) if remarks else ():
            yield [(GAP + part, "dim")]
    if minor:
        yield [(f"No room for: {', '.join(each.title for each in minor)}.", "dim")]


def _width(columns: Sequence[TextColumn]) -> int:
    return sum(each.width for each in columns) + len(GAP) * (len(columns) - 1)


def _grid(columns: Sequence[TextColumn]) -> Iterator[Line]:
    widths = [each.width for each in columns]

    def line(cells: Sequence[tuple[str, str]]) -> Line:
        pieces = []
        for each, width, (text, style) in zip(columns, widths, cells, strict=True):
            padding = " " * (width - cell_len(text))
            pieces += [(padding + text if each.column.is_numeric else text + padding, style), (GAP, "")]
        return pieces[:-1]

    yield line([(each.title, "bold") for each in columns])
    for row in zip(*(each.cells for each in columns), strict=True):
        yield line([(cell, each.style(cell)) for each, cell in zip(columns, row, strict=True)])


def _paragraph(columns: Sequence[TextColumn], row: int, width: int, line: Line) -> Iterator[Line]:
    """The cells follow `line`, each after its title. Lines break only between cells."""
    for each in columns:
        if cell := each.cells[row]:
            pieces = [(f"{each.title} ", "dim"), (cell, each.style(cell))]
            if line and sum(cell_len(text) for text, _ in [*line, (GAP, ""), *pieces]) > width:
                yield line
                line = [("", "")]  # The gap before its first cell indents it.
            line = [*line, (GAP, ""), *pieces] if line else pieces
    yield line
