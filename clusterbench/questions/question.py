"""What the steering loop asks of a strategy."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from clusterbench.run_results.model import Measurement
from clusterbench.rundir.index import Pair


class GroupRequest(NamedTuple):
    """A group to plan: its points run back to back in one slot, in random order."""

    points: tuple[Mapping[str, str], ...]  # the parameters of each
    repeat: int
    purpose: str
    pair: Pair | None = None  # the nodes that it is pinned to


class Strategy(Protocol):
    """Steers one subject: a point, a set of variants, a search's problem or a fabric. It does no I/O.

    It may cache whatever it can rebuild. The order in which results arrive may change its path, but never its
    decision to stop.
    """

    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        """`planned` holds all of the subject's measurements; one that is pending has the status `missing`.

        `free_slots` is how many more could start at once, and `absent` the nodes that cannot be had for now. It is done
        when it wishes for nothing, and nothing is pending.
        """
