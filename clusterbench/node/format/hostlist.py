"""Lists of nodes in their short form, such as `node[01-03,07],login`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby


def ranges(numbers: Iterable[str]) -> str:
    """Ascending numbers, as in `0-3,8`. Each keeps its spelling."""
    runs = ([text for _, text in run] for _, run in groupby(enumerate(numbers), lambda item: int(item[1]) - item[0]))
    return ",".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def expand(hostlist: str) -> list[str]:
    items = re.findall(r"(?:[^,\[]|\[[^\]]*\])+", hostlist)
    return [name for item in items for name in _expand_item(item)]


def _expand_item(item: str) -> list[str]:
    brackets = re.search(r"\[([\d,-]+)\]", item)
    if not brackets:
        return [item]
    names = []
    for span in brackets[1].split(","):
        first, _, last = span.partition("-")
        for number in range(int(first), int(last or first) + 1):
            names += _expand_item(item.replace(brackets[0], str(number).zfill(len(first)), 1))
    return names
