"""What a report says, apart from how it looks. The terminal, Markdown and HTML each render an outline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from clusterbench.report.charts import Chart
from clusterbench.wording import clipped as clipped
from clusterbench.wording import printable as printable

Tone = Literal["good", "unclear", "bad"]

TONES: dict[str, Tone] = {
    "better": "good",
    "ok": "good",
    "changed": "unclear",
    "inconclusive": "unclear",
    "untested": "unclear",
    "worse": "bad",
    "slow": "bad",
    "failed": "bad",
    "timed out": "bad",
    "no metric": "bad",
    "missing": "bad",
    "incomplete": "bad",
    "below min": "bad",
    "above max": "bad",
}
COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")


class Capacity(NamedTuple):
    """How much a medium can show."""

    rows: int
    causes: int
    log_lines: int
    full: bool = False  # also what a first look does not need: charts, folded tables, provenance


class Column(NamedTuple):
    title: str
    # A `value` is a number in its metric's unit. Sorting by one keeps each `group`, such as a metric, together.
    kind: Literal["text", "number", "value", "group", "verdict", "code"] = "text"
    minor: bool = False  # the first to go from a narrow window
    main: bool = False  # the number that its row is about

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "value")


class Sortable(str):
    """A cell that sorts by a number which its text does not spell, as `2.11 GB/s` follows `900 MB/s`."""

    order: float | None

    def __new__(cls, text: str, order: float | None) -> Self:
        cell = super().__new__(cls, printable(text, 300))
        cell.order = order
        return cell


class Table(NamedTuple):
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    left_out: str = ""  # says what is not shown, and where it is

    @property
    def main_column(self) -> int | None:
        """The first that is `main`, or else the first value."""
        main = [place for place, column in enumerate(self.columns) if column.main]
        return min(main or [place for place, each in enumerate(self.columns) if each.kind == "value"], default=None)


class Excerpt(NamedTuple):
    """A cause, and the end of a log that shows it."""

    title: str
    details: Sequence[str]
    log: str = ""


class Span(NamedTuple):
    text: str
    changed: bool = False


class DiffLine(NamedTuple):
    sign: Literal["-", "+", " "]
    spans: Sequence[Span]

    def __str__(self) -> str:
        return f"{self.sign} {''.join(span.text for span in self.spans)}"


class Diff(NamedTuple):
    title: str
    lines: Sequence[DiffLine]


class Fold(NamedTuple):
    """A table that a first look does not need. Only the page has it, and shows it on request."""

    title: str
    table: Table


@dataclass
class Section:
    title: str
    method: str = ""  # how to read it
    table: Table | None = None
    excerpts: Sequence[Excerpt] = ()
    notes: Sequence[str] = ()
    charts: Sequence[Chart] = ()  # only the page shows them
    folds: Sequence[Fold] = ()
    diffs: Sequence[Diff] = ()


@dataclass
class Outline:
    title: str
    verdict: str
    tone: Tone
    facts: Sequence[tuple[str, str]] = ()
    warnings: Sequence[str] = ()
    exclude: str = ""  # a hostlist
    sections: list[Section] = field(default_factory=list)
    subjects: Sequence[tuple[str, str]] = ()  # what names such as BASE stand for; unlike `facts`, shown everywhere


def last_lines(log: str, count: int) -> str:
    lines = COLOUR_CODE.sub("", log).rstrip().splitlines()[-count:]
    return "\n".join(printable(line.expandtabs(), 400) for line in lines)
