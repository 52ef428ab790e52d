"""`cases` from a CSV or TSV file, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from clusterbench.config.encoding import read_text
from clusterbench.config.names import name_problem
from clusterbench.errors import UsageError

DELIMITERS = ",;\t|"
COMMA_NUMBER = re.compile(r"[-+]?\d+(\.\d{3})*,\d+([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(([ \u00a0\u202f',]\d{3})+([.,]\d+)?|(\.\d{3}){2,})")


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_cases(path: Path, used: Collection[str], warnings: list[str]) -> list[dict[str, str]]:
    """`used` names the parameters that the config refers to; they help to tell the header from a title."""
    text = re.sub(r'\A"?sep=."?(?=\n)', "", read_text(path, warnings))
    delimiter, title, header, rows = _find_table(path, text, used)
    if title:
        warnings.append(f"{path}:{header.line}: taken for the header; the lines above it are ignored")
    problems = [*_header_problems(path, header), *_row_problems(path, header, rows)]
    if problems:
        raise UsageError(*problems[:20])
    cases: list[dict[str, str]] = [{} for _ in rows]
    for index, name in enumerate(header.cells):
        if name:
            column = {row.line: row.cells[index] for row in rows}
            for case, value in zip(cases, _read_column(path, column, delimiter, warnings), strict=True):
                case[name] = value
    return cases


def _rows(path: Path, text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UsageError(f"{path}:{reader.line_num}: {error}; look for a quote that is not closed") from None
    return [row for row in rows if any(row.cells)]


def _find_table(path: Path, text: str, used: Collection[str]) -> tuple[str, list[Row], Row, list[Row]]:
    """The header is the first row that names the most parameters in use, or failing that the most columns."""

    def likeness(candidate: tuple[str, int]) -> tuple[int, int]:
        delimiter, index = candidate
        cells = starts[delimiter][index].cells
        return len(set(used).intersection(cells)), sum(map(bool, cells))

    head = "\n".join(text.split("\n", 200)[:200])
    starts = {delimiter: _rows(path, head, delimiter)[:20] for delimiter in DELIMITERS}
    candidates = [(delimiter, index) for delimiter in DELIMITERS for index in range(len(starts[delimiter]))]
    if not starts[","]:
        raise UsageError(f"{path}:1: is empty; give a header of parameter names, and a row for each case")
    named = [
        (delimiter, index)
        for delimiter, index in candidates
        if all(re.fullmatch(r"([^\W\d][\w-]*)?", cell) for cell in starts[delimiter][index].cells)
        or likeness((delimiter, index))[0]
    ]
    delimiter, index = max(named or candidates, key=likeness)
    rows = _rows(path, text, delimiter)
    return delimiter, rows[:index], rows[index], rows[index + 1 :]


def _header_problems(path: Path, header: Row) -> list[str]:
    names = [name for name in header.cells if name]
    faults = [name_problem(name, "parameter") for name in names]
    faults += [f"the column '{name}' stands twice; keep one" for name in set(names) if names.count(name) > 1]
    return [f"{path}:{header.line}: {fault}" for fault in faults if fault]


def _row_problems(path: Path, header: Row, rows: list[Row]) -> list[str]:
    width = max(index for index, name in enumerate(header.cells) if name) + 1
    problems = []
    for line, cells in rows:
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


def _read_column(path: Path, column: dict[int, str], delimiter: str, warnings: list[str]) -> list[str]:
    def first(pattern: re.Pattern[str]) -> str | None:
        return next((f"{path}:{line}: '{cell}'" for line, cell in column.items() if pattern.fullmatch(cell)), None)

    values = list(column.values())
    if "" in values:
        line = next(line for line, cell in column.items() if not cell)
        warnings.append(f"{path}:{line}: an empty cell gives an empty parameter; remove the row if it is no case")
    words = {line: cell for line, cell in column.items() if cell and not re.search(r"\d", cell)}
    if len(words) == 1 and len(values) > 2 and (line := min(words)) in (min(column), max(column)):
        warnings.append(f"{path}:{line}: '{words[line]}' stands among numbers; remove the row if it is no case")
    elif re.fullmatch(r"(grand )?totals?:?|sum|average", values[-1] if values else "", re.IGNORECASE):
        warnings.append(f"{path}:{max(column)}: '{values[-1]}' looks like a footer; remove the row if it is no case")
    place = first(COMMA_NUMBER)
    if place and delimiter != ",":
        commas = [value for value in values if COMMA_NUMBER.fullmatch(value)]
        if delimiter != ";" or any("." in value for value in values) or all(map(THOUSANDS.fullmatch, commas)):
            raise UsageError(
                f"{place} may hold a decimal comma, a thousands separator or a list; write numbers as 1234.5, "
                "and lists in quotes in a comma-separated file"
            )
        warnings.append(f"{place} and its like were read with a decimal comma; use points to be sure")
        return [value.replace(",", ".") if COMMA_NUMBER.fullmatch(value) else value for value in values]
    if place := place or first(GROUPED):
        warnings.append(f"{place} stays text; if it is a number, write it without separators, with a decimal point")
    return values
