"""`cases` or `references` from a CSV or TSV file, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Collection
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from clusterbench.config.keys.names import name_problem
from clusterbench.config.text.encoding import read_text
from clusterbench.errors import UsageError

MAX_LINES = 1_000_000  # below the header
DELIMITERS = ",;\t|"
NAME = re.compile(r"[^\W\d][\w-]*")
PLAIN_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
COMMA_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d{3})*,\d+([eE][-+]?\d+)?")
DECIMAL_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}(([ \u00a0\u202f',]\d{3})+([.,]\d+)?|(\.\d{3}){2,})")

NameFault = Callable[[str], str | None]


class Row(NamedTuple):
    line: int
    cells: list[str]
    quoted: list[bool]


def read_cases(path: Path, used: Collection[str], warnings: list[str]) -> list[dict[str, str]]:
    """`used` names the parameters that the config refers to."""
    if re.search(r"\bpoints_tried\b", read_text(path, []).partition("\n")[0]):
        return _winners(path, read_table(path, used, warnings))
    rows = read_table(path, used, warnings, partial(name_problem, kind="parameter"))
    for name in next(iter(rows.values()), ()):
        warnings += _stray_row_warnings(path, {line: row[name] for line, row in rows.items()})
    return list(rows.values())


def _winners(path: Path, rows: dict[int, dict[str, str]]) -> list[dict[str, str]]:
    """The parameters of a search's best.csv."""
    for line, row in rows.items():
        if not row.get("median"):
            raise UsageError(f"{path}:{line}: this search has no confirmed winner; remove its row")
    names = list(takewhile(lambda name: name != "metric", next(iter(rows.values()), ())))
    return [{name: as_typed(row[name]) for name in names if name != "benchmark"} for row in rows.values()]


def as_typed(cell: str) -> str:
    """A cell of one of our reports, without the quote that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=\s*[-=+@\uff0d\uff1d\uff0b\uff20])", "", cell)


def read_table(
    path: Path, expected: Collection[str], warnings: list[str], name_fault: NameFault = lambda _: None
) -> dict[int, dict[str, str]]:
    """The rows, by line. The `expected` names of columns help to tell the header from a title."""
    text = re.sub(r'\A"?sep=."?(?=\n)', "", read_text(path, warnings))  # Excel may start with a `sep=;` line.
    if text.count("\n") > MAX_LINES + 1:
        raise UsageError(f"{path}: has over {MAX_LINES:,} lines; split it, or describe the points with `params`")
    delimiter, title_rows = _find_header(path, text, expected)
    header, *rows = _rows(path, text, delimiter)[title_rows:]
    if title_rows:
        warnings.append(f"{path}:{header.line}: taken for the header; the lines above it are ignored")
    problems = [*_header_problems(path, header, name_fault), *_row_problems(path, header, rows)]
    if problems:
        raise UsageError(*problems[:20])
    table: dict[int, dict[str, str]] = {row.line: {} for row in rows}
    for index, name in enumerate(header.cells):
        if name:
            column = {row.line: row.cells[index] for row in rows}
            is_quoted = any(row.quoted[index] and "," in row.cells[index] for row in rows)
            for line, value in zip(table, _read_column(path, column, delimiter, is_quoted, warnings), strict=True):
                table[line][name] = value
    return table


def _rows(path: Path, text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    # The csv module does not say which cells were quoted. With each quote tripled, the same cells keep their quotes.
    with_quotes = csv.reader(io.StringIO(text.replace('"', '"""')), reader.dialect)
    try:
        rows = [
            Row(reader.line_num, [cell.strip() for cell in cells], [cell.startswith('"') for cell in typed])
            for cells, typed in zip(reader, with_quotes, strict=True)
        ]
    except csv.Error as error:
        raise UsageError(f"{path}:{reader.line_num}: {error}; look for a quote that is not closed") from None
    return [row for row in rows if any(row.cells)]


def _find_header(path: Path, text: str, used: Collection[str]) -> tuple[str, int]:
    """The delimiter and the index of the first row that names the most parameters in use, or else the most columns."""

    def score(row: Row) -> tuple[int, bool, int]:
        in_use = len(set(used).intersection(row.cells))
        filled = [cell for cell in row.cells if cell]
        return in_use, in_use > 0 or all(map(NAME.fullmatch, filled)), len(filled)

    head = "\n".join(text.split("\n", 200)[:200])
    if not _rows(path, head, ","):
        raise UsageError(f"{path}:1: is empty; give a header of names, and rows under it")
    scores = {
        (delimiter, index): score(row)
        for delimiter in DELIMITERS
        for index, row in enumerate(_rows(path, head, delimiter)[:20])
    }
    return max(scores, key=lambda candidate: scores[candidate])


def _header_problems(path: Path, header: Row, name_fault: NameFault) -> list[str]:
    names = [name for name in header.cells if name]
    faults = [name_fault(name) for name in names]
    faults += [f"the column '{name}' stands twice; keep one" for name in set(names) if names.count(name) > 1]
    return [f"{path}:{header.line}: {fault}" for fault in faults if fault]


def _row_problems(path: Path, header: Row, rows: list[Row]) -> list[str]:
    width = max(index for index, name in enumerate(header.cells) if name) + 1
    problems = []
    for line, cells, _ in rows:
        if cells == header.cells:
            problems.append(f"{path}:{line}: repeats the header; remove the row")
        elif len(cells) < width:
            problems.append(f"{path}:{line}: has {len(cells)} of the header's {width} cells; complete or remove it")
        elif any(cells[width:]) or any(cell and not name for name, cell in zip(header.cells, cells, strict=False)):
            problems.append(
                f"{path}:{line}: has a cell under no heading; name the column, quote text that holds the "
                "delimiter, and write decimal commas as points"
            )
        elif any("\n" in cell for cell in cells):
            problems.append(f"{path}:{line}: a cell spans several lines; look for a quote that is not closed")
    return problems


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (PLAIN_NUMBER, COMMA_NUMBER, GROUPED_NUMBER))


def _stray_row_warnings(path: Path, column: dict[int, str]) -> list[str]:
    """Point out rows that may be units, totals or padding."""
    doubts = [(line, "an empty cell gives an empty parameter") for line, cell in column.items() if not cell][:1]
    filled = [line for line, cell in column.items() if cell]
    texts = [line for line in filled if not _is_number(column[line])]
    has_one_text_at_an_end = len(filled) > 2 and len(texts) == 1 and texts[0] in (min(column), max(column))
    if has_one_text_at_an_end and not re.search(r"\d", column[texts[0]]):
        doubts.append((texts[0], f"'{column[texts[0]]}' stands among numbers"))
    elif column and re.fullmatch(r"(grand )?totals?:?|sum|average", column[max(column)], re.IGNORECASE):
        doubts.append((max(column), f"'{column[max(column)]}' looks like a footer"))
    return [f"{path}:{line}: {doubt}; remove the row if it is no case" for line, doubt in doubts]


def _read_column(path: Path, column: dict[int, str], delimiter: str, is_quoted: bool, warnings: list[str]) -> list[str]:
    """Decimal commas become points only in a column that holds nothing but numbers, with no comma in quotes."""

    def first(pattern: re.Pattern[str]) -> str | None:
        return next((f"{path}:{line}: '{cell}'" for line, cell in column.items() if pattern.fullmatch(cell)), None)

    values = list(column.values())
    place = first(COMMA_NUMBER)
    if place and not is_quoted and all(_is_number(value) for value in values if value):
        commas = [value for value in values if "," in value]
        are_decimals = all(map(COMMA_NUMBER.fullmatch, commas)) and not all(map(DECIMAL_OR_THOUSANDS.fullmatch, commas))
        if delimiter != ";" or not are_decimals or any("." in value for value in values):
            raise UsageError(
                f"{place} may hold a decimal comma, a thousands separator or a list; write numbers as 1234.5, "
                "and lists in quotes"
            )
        warnings.append(f"{place} and its like were read with a decimal comma; use points, or quote them if lists")
        return [value.replace(",", ".") for value in values]
    holds_lists = any(value.count(",") > 1 and not _is_number(value) for value in values)
    if (place := place or first(GROUPED_NUMBER)) and not holds_lists:
        warnings.append(f"{place} stays text; if it is a number, write it without separators, with a decimal point")
    return values
