"""`bisect`: plan the pairs that the bisection wants next."""

from collections.abc import Collection, Mapping, Sequence

from clusterbench.questions.bisect.votes import bisect
from clusterbench.questions.question import GroupRequest
from clusterbench.run_results.model import Measurement
from clusterbench.rundir.index import Bisection


class Bisect:
    def __init__(self, bisection: Bisection, point: Mapping[str, str]) -> None:
        """`point` has all parameters but the commit."""
        self._bisection, self._point = bisection, point

    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        bisection = self._bisection
        if not (wanted := bisect(bisection, planned).wanted):
            return []
        pair = tuple({**self._point, bisection.parameter: bisection.commits[each]} for each in wanted.commits)
        first = 1 + max((each.repeat for each in planned), default=-1)
        return [GroupRequest(pair, first + number, wanted.purpose) for number in range(wanted.pairs)]
