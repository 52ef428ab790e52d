"""The verdict and a short account of it, for a terminal or a log."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from clusterbench.analysis.findings import Findings
from clusterbench.report.outline import TONES, Capacity, Outline, Section, Table
from clusterbench.report.sections import contrast_outline, run_outline

if TYPE_CHECKING:
    from clusterbench.analysis.comparison.two_runs import RunComparison

CAPACITY = Capacity(rows=20, causes=5, log_lines=8)
COLOURS = {"good": "green", "unclear": "yellow", "bad": "red"}
# A number cut short or a hostlist broken in two is worse than a line that the terminal has to wrap.
UNLIMITED_WIDTH = 100_000


def show(findings: Findings) -> None:
    _print(run_outline(findings, CAPACITY))


def show_contrast(contrast: "RunComparison") -> None:
    _print(contrast_outline(contrast, CAPACITY))


def _print(outline: Outline) -> None:
    """The verdict comes last, where the eye is when the command ends."""
    console = Console(width=UNLIMITED_WIDTH, markup=False, emoji=False, highlight=False)
    for section in outline.sections:
        for part in _parts(section):
            console.print(part)
    console.print()
    if cost := dict(outline.facts).get("node-hours"):
        console.print(_text(f"Used {cost} node-hours.", "dim"))
    for warning in outline.warnings:
        console.print(_text(f"warning: {warning}", "yellow"))
    console.print(_text(outline.verdict, f"bold {COLOURS[outline.tone]}"))
    if outline.exclude:
        console.print(_text(f"Suspect nodes: --exclude={outline.exclude}"))


def _parts(section: Section) -> Iterator[Text | Grid]:
    yield _text(f"\n{section.title}", "bold")
    if section.table and section.table.rows:
        yield _grid(section.table)
        if section.table.left_out:
            yield _text(section.table.left_out, "dim")
    for title, details, log in section.excerpts:
        yield _text(title, "red")
        yield from (_text(f"  {line}") for line in details)
        yield from (_text(f"  | {line}", "dim") for line in log.splitlines())
    yield from map(_text, section.notes)


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        grid.add_column(_text(column.title), justify="right" if column.is_numeric else "left", no_wrap=True)
    for row in table.rows:
        tones = (
            TONES.get(cell, "") if kind == "verdict" else ""
            for cell, (_, kind, _) in zip(row, table.columns, strict=True)
        )
        grid.add_row(*(_text(cell, COLOURS.get(tone, "")) for cell, tone in zip(row, tones, strict=True)))
    return grid


def _text(text: str, style: str = "") -> Text:
    encoding = sys.stdout.encoding or "utf-8"
    return Text(text.encode(encoding, "backslashreplace").decode(encoding), style)
