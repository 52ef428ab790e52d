"""What differs between two texts, line by line and word by word, with long unchanged stretches left out."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from clusterbench.report.outline import Diff, DiffLine, Span
from clusterbench.wording import counted, printable

WORD = re.compile(r"\w{1,40}|\W")
CONTEXT = 30  # letters kept on either side of a change
LONGEST_CHANGE = 400  # letters
MOST_SPANS = 40  # in a line
MOST_WORDS = 1000  # Matching more takes too long, so they count as one change.


def diff(title: str, old: str, new: str, most_lines: int) -> Diff:
    lines = list(_lines(old.split("\n") if old else [], new.split("\n") if new else []))
    if len(lines) > most_lines:
        lines[most_lines:] = [DiffLine(" ", [Span(f"... and {counted(len(lines) - most_lines, 'more line')}")])]
    return Diff(printable(title, 200), lines)


def _lines(old: list[str], new: list[str]) -> Iterator[DiffLine]:
    for index, hunk in enumerate(SequenceMatcher(None, old, new).get_grouped_opcodes(1)):
        if index:
            yield DiffLine(" ", [Span("...")])
        for operation, old_start, old_end, new_start, new_end in hunk:
            before, after = old[old_start:old_end], new[new_start:new_end]
            if operation == "equal":
                yield from (DiffLine(" ", [Span(printable(line, 120))]) for line in before)
                continue
            removed, added = _spans("\n".join(before), "\n".join(after))
            yield from (DiffLine("-", _shortened(line)) for line in _split(removed) if before)
            yield from (DiffLine("+", _shortened(line)) for line in _split(added) if after)


def _spans(old: str, new: str) -> tuple[list[Span], list[Span]]:
    before, after = WORD.findall(old), WORD.findall(new)
    start = _alike(before, after)
    end = _alike(before[start:][::-1], after[start:][::-1])
    head, tail = Span("".join(before[:start])), Span("".join(before[len(before) - end :]))
    before, after = before[start : len(before) - end], after[start : len(after) - end]
    if max(len(before), len(after)) > MOST_WORDS:
        return [head, Span("".join(before), True), tail], [head, Span("".join(after), True), tail]
    operations = SequenceMatcher(None, before, after).get_opcodes()
    removed = [Span("".join(before[low:high]), operation != "equal") for operation, low, high, _, _ in operations]
    added = [Span("".join(after[low:high]), operation != "equal") for operation, _, _, low, high in operations]
    return [head, *removed, tail], [head, *added, tail]


def _alike(before: Sequence[str], after: Sequence[str]) -> int:
    """How many words both begin with."""
    shorter = min(len(before), len(after))
    return next((index for index in range(shorter) if before[index] != after[index]), shorter)


def _split(spans: Sequence[Span]) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for span in spans:
        first, *others = span.text.split("\n")
        lines[-1].append(span._replace(text=first))
        lines += [[span._replace(text=text)] for text in others]
    return lines


def _shortened(line: Sequence[Span]) -> list[Span]:
    spans = [span for span in line if span.text]
    short = []
    for text, changed in spans[:MOST_SPANS]:
        kept = LONGEST_CHANGE // 2 if changed else CONTEXT
        short.append(Span(printable(text if len(text) <= 3 * kept else f"{text[:kept]} ... {text[-kept:]}"), changed))
    return [*short, Span(" ...")] if len(spans) > MOST_SPANS else short
