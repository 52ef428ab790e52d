"""What a report says, apart from how it looks. The terminal, Markdown and HTML each render an outline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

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
}
COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
# Controls, lone surrogates, and the marks that reorder or break a line.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


class Capacity(NamedTuple):
    """How much a medium can show."""

    rows: int
    causes: int
    log_lines: int
    full: bool = False  # also what a first look does not need: method, provenance, metrics that do not gate


class Column(NamedTuple):
    title: str
    kind: Literal["text", "number", "verdict", "code"] = "text"


class Table(NamedTuple):
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    left_out: str = ""  # says what is not shown, and where it is


class Excerpt(NamedTuple):
    """A cause, and the end of a log that shows it."""

    title: str
    details: Sequence[str]
    log: str = ""


class Figure(NamedTuple):
    title: str
    svg: str
    caption: str
    legend: Sequence[tuple[str, str]]  # colour and label
    wide: bool


@dataclass
class Section:
    title: str
    method: str = ""  # how to read it
    table: Table | None = None
    excerpts: Sequence[Excerpt] = ()
    notes: Sequence[str] = ()


@dataclass
class Outline:
    title: str
    verdict: str
    tone: Tone
    facts: Sequence[tuple[str, str]] = ()
    warnings: Sequence[str] = ()
    exclude: str = ""  # a hostlist
    sections: list[Section] = field(default_factory=list)


def printable(text: str, limit: int | None = None) -> str:
    """One line in which every control character is spelled out."""
    text = UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return text if limit is None else clipped(text, limit)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def last_lines(log: str, count: int) -> str:
    lines = COLOUR_CODE.sub("", log).rstrip().splitlines()[-count:]
    return "\n".join(printable(line.expandtabs(), 400) for line in lines)
