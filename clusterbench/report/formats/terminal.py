"""The verdict and a short account of it, for a terminal or a log."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator

import click

from clusterbench.report.formats.text_tables import Line, fitted
from clusterbench.report.outline import Capacity, Outline, Section

CAPACITY = Capacity(rows=20, causes=5, log_lines=8)
LOG_WIDTH = 80
COLOURS = {"good": "green", "unclear": "yellow", "bad": "red"}


def show(outline_for: Callable[[Capacity], Outline]) -> None:
    """Tables fit the window. Other lines are left for it to wrap, so that a hostlist or a verdict is copied whole."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() or "COLUMNS" in os.environ else LOG_WIDTH
    for line in _lines(outline_for(CAPACITY), width):
        click.echo("".join(_styled(_writable(text), style.split()) for text, style in line))


def _styled(text: str, styles: list[str]) -> str:
    colour = next((COLOURS[name] for name in styles if name in COLOURS and not os.environ.get("NO_COLOR")), None)
    bold, dim, underline = (name in styles or None for name in ("bold", "dim", "underline"))
    return click.style(text, fg=colour, bold=bold, dim=dim, underline=underline) if styles else text


def _lines(outline: Outline, width: int) -> Iterator[Line]:
    """The verdict comes last, where the eye is when the command ends."""
    for name, meaning in outline.subjects:
        yield [(f"{name}: ", "bold"), (meaning, "")]
    for section in outline.sections:
        yield from _section_lines(section, width)
    yield []
    if cost := dict(outline.facts).get("node-hours"):
        yield [(f"Used {cost} node-hours.", "dim")]
    for warning in outline.warnings:
        yield [(f"warning: {warning}", "unclear")]
    answer, *rest = outline.verdict.split("\n")
    yield [(answer, f"bold {outline.tone}")]
    yield from ([(line, "")] for line in rest)
    if outline.exclude:
        yield [(f"Suspect nodes: --exclude={outline.exclude}", "")]


def _section_lines(section: Section, width: int) -> Iterator[Line]:
    yield [(f"\n{section.title}", "bold")]
    if section.table and section.table.rows:
        yield from fitted(section.table, width, _writable)
        if section.table.left_out:
            yield [(section.table.left_out, "dim")]
    for title, details, log in section.excerpts:
        yield [(title, "bold")]
        yield from ([(f"  {line}", "")] for line in details)
        yield from ([(f"  | {line}", "dim")] for line in log.splitlines())
    for title, lines in section.diffs:
        yield [(title, "")]
        for sign, spans in lines:
            yield [(f"  {sign} ", ""), *((text, "bold underline" if changed else "") for text, changed in spans)]
    yield from ([(note, "")] for note in section.notes)


def _writable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
