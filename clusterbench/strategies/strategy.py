"""What the steering loop asks of a strategy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from clusterbench.run_results.model import Measurement


class Wish(NamedTuple):
    """A group to plan: its points run back to back in one slot, in random order."""

    points: tuple[Mapping[str, str], ...]  # the parameters of each
    repeat: int
    purpose: str


class Strategy(Protocol):
    """Steers one subject: a point, a set of variants, or a search's problem. It does no I/O.

    It may cache whatever it can rebuild. The order in which results arrive may change its path, but never its
    decision to stop.
    """

    def next(self, planned: Sequence[Measurement], room: int) -> list[Wish]:
        """`planned` holds all of the subject's measurements; one that is pending has the status `missing`.

        `room` is how many more could start at once. It is done when it wishes for nothing, and nothing is pending.
        """
