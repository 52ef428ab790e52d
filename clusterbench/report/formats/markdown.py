"""report.md: a comment for a pull request. Only the verdict shows at first, with what it is of and what may void it."""

import re
from collections.abc import Iterable, Iterator

from clusterbench.report.outline import Capacity, Outline, Section, Table

CAPACITY = Capacity(rows=25, causes=5, log_lines=8)
MOST_BYTES = 60_000  # GitHub refuses a comment of more than 65,536 characters.
MARKUP = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])")
# The joiner keeps a name from mentioning someone, and an address from becoming a link.
REPLACEMENTS = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&zwj;"})


def markdown(outline: Outline) -> str:
    shown = _fitted(_lead(outline), MOST_BYTES // 2)
    folded = _fitted(_details(outline), MOST_BYTES - len(shown.encode()))
    return f"{shown}<details>\n<summary>Details</summary>\n\n{folded}</details>\n"


def _fitted(blocks: Iterable[str], most_bytes: int) -> str:
    text = ""
    for block in blocks:
        if len(f"{text}{block}".encode()) > most_bytes:
            return f"{text}The rest is in report.html.\n\n"
        text += f"{block}\n\n"
    return text


def _lead(outline: Outline) -> Iterator[str]:
    answer, *rest = map(_escape, outline.verdict.split("\n"))
    yield "  \n".join([f"**{answer}**", *rest])
    if outline.exclude:
        yield _fenced(f"--exclude={outline.exclude}")
    if outline.subjects:
        yield "\n".join(f"- {_escape(name)}: {_escape(meaning)}" for name, meaning in outline.subjects)
    yield from (f"> Warning: {_escape(warning)}" for warning in outline.warnings)


def _details(outline: Outline) -> Iterator[str]:
    yield f"## {_escape(outline.title)}"
    if outline.facts:
        yield " · ".join(f"{_escape(name)}: {_escape(fact)}" for name, fact in outline.facts)
    for section in outline.sections:
        yield from _blocks(section)


def _blocks(section: Section) -> Iterator[str]:
    yield f"### {section.title}"
    if section.table and section.table.rows:
        yield "\n".join(_table(section.table))
        if section.table.left_out:
            yield section.table.left_out
    for title, details, log in section.excerpts:
        yield "  \n".join([f"**{_escape(title.strip())}**", *map(_escape, details)])
        if log:
            yield _fenced(log)
    for title, lines in section.diffs:
        yield f"**{_escape(title.strip())}**"
        yield _fenced("\n".join(map(str, lines)), "diff")
    yield from map(_escape, section.notes)
    if section.method:
        yield f"<sub>{section.method}</sub>"


def _table(table: Table) -> Iterator[str]:
    yield f"| {' | '.join(_escape(column.title) for column in table.columns)} |"
    yield f"|{'|'.join('--:' if column.is_numeric else '---' for column in table.columns)}|"
    for row in table.rows:
        yield f"| {' | '.join(map(_escape, row))} |"


def _escape(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", text).translate(REPLACEMENTS).replace("://", ":&zwj;//")


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
