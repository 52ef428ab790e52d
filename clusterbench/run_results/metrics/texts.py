"""The texts that rules read, why one may be unavailable, and searching one in bounded time and memory."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from clusterbench.node.system.regexes import within_time

TextOf = Callable[[str | None], str]  # gives the text of a kept file, or for None the output; raises Unreadable
Extract = dict[str, Any]  # what each search has found in one measurement's output, as JSON, by the search's key
MATCHES_AT_ONCE = 10_000
# What lets a regex look far beyond its match, so that it may find in part of a text what it would not in all of it.
LOOKS_FAR = re.compile(r"\\[AZ]|\[\\[sSdDwW]\\[sSdDwW]\]|\(\?[a-zA-Z]*s|\(\?!|\|\\n\)|\(\\n\|")


class Unreadable(Exception):
    """The message says why."""


class Absent(Unreadable):
    """There is nothing to read, so another source may be tried."""

    def __init__(self, message: str, clue: str = "") -> None:
        """A `clue` is worth telling even if this was only one of several places to look."""
        super().__init__(message)
        self.clue = clue


class Truncated(Unreadable):
    """The text is over the limit. Only whole lines from its two ends can be read."""

    def __init__(self, message: str, head: str, tail: str) -> None:
        super().__init__(message)
        self.head, self.tail = head, tail


class Cleaned(Unreadable):
    """`clean` has removed the output. Only the searches that its extract holds can be repeated."""

    def __init__(self, extract: Extract) -> None:
        super().__init__(
            "`clean` has removed the log, and kept only what the rules of that time found in it; undo the change to "
            "the rule, or measure again with `deploy --retry-failed`"
        )
        self.extract = extract


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Raises TooSlow. Only the search is timed, not what the caller does with each match."""
    found = pattern.finditer(text)
    while True:
        batch = within_time(pattern.pattern, text, lambda: list(islice(found, MATCHES_AT_ONCE)))
        yield from batch
        if len(batch) < MATCHES_AT_ONCE:
            return


def first_match(regex: str, text_of: TextOf, file: str | None = None) -> re.Match[str] | None:
    """Raises TooSlow or Unreadable. In a truncated text a match can be found, but never ruled out."""

    def search(text: str) -> re.Match[str] | None:
        return within_time(regex, text, lambda: re.search(regex, text, re.MULTILINE))

    try:
        return search(text_of(file))
    except Truncated as ends:
        if not LOOKS_FAR.search(regex) and (match := search(ends.head) or search(ends.tail)) and match[0]:
            return match
        raise
