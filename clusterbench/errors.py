"""Errors that a user can act on. Each message says where, what is wrong, and what to do."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class ClusterbenchError(Exception):
    """An operation failed."""

    exit_status = 1


class UsageError(ClusterbenchError):
    """Bad usage or a bad config. It holds every problem found, one to a line."""

    exit_status = 2

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class ConnectionLost(ClusterbenchError):
    """The connection dropped, so the operation may or may not have happened."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The remedy for a name that is not among the choices."""
    names = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), names, n=1):
        return f"did you mean '{names[close[0]]}'?"
    return f"choose from {', '.join(names.values())}" if names else "remove it"


def some(items: Sequence[str], limit: int = 3) -> str:
    return ", ".join(items[:limit]) + (f" and {len(items) - limit:,} more" if len(items) > limit else "")
