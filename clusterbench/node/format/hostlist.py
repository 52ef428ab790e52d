"""Lists of nodes in their short form, such as `node[01-03,07],login`."""

from __future__ import annotations

import re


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
