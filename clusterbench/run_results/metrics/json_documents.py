"""Finding the JSON documents among a program's other output."""

import json
import re
from collections.abc import Iterator
from heapq import merge
from typing import Any

AT_LINE_START = re.compile(r"^[{\[]|\A\s+[{\[]", re.MULTILINE)
# A prefix holds no quote and is not blank, so that no inner part of a broken document is taken for a whole one.
PREFIX = re.compile(r'^[ \t]*+(?![\]},]|\[\s*\{)[^\s"{][^"{\n]*?(?=\{|\[\{|(?<=[:=] )\[)', re.MULTILINE)
DECODER = json.JSONDecoder()


def documents(text: str) -> Iterator[tuple[Any, bool]]:
    """Each with whether a prefix stands before it on its line."""
    if "{" not in text and "[" not in text:
        return
    plain = ((match.end() - 1, False) for match in AT_LINE_START.finditer(text))
    end = 0
    for start, has_prefix in merge(plain, ((match.end(), True) for match in PREFIX.finditer(text))):
        if start >= end:
            try:
                document, end = _decoded(text, start)
            except (ValueError, RecursionError):
                continue
            yield document, has_prefix


def _decoded(text: str, start: int) -> tuple[Any, int]:
    """The first line is tried alone, since an error counts the lines before it, and a log has many an `[INFO]`."""
    line = text[start : text.find("\n", start) + 1 or len(text)]
    try:
        document, length = DECODER.raw_decode(line)
    except json.JSONDecodeError as error:
        if error.pos < len(line):
            raise
        return DECODER.raw_decode(text, start)
    return document, start + length
