"""How a search's winner is chosen among the points that it has tried. The steering and the report both ask here.

The best of many noisy trials looks better than it is. So the best few are measured afresh, and the field is halved
round by round. What is reported then comes from still other runs, which took no part in the choice.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from clusterbench.run_results.model import Measurement, Value
from clusterbench.rundir.index import Search

SEARCH, FINALIST, REPORT = "search", "finalist", "report"
FINALISTS = {64: 8, 24: 4, 0: 2}  # by the number of points tried, at least
RUNS_IN_ROUNDS = (2, 4, 8)
REPORTED_RUNS = 9
MOST_RIVALS = 3


@dataclass(eq=False)
class Entrant:
    """A point that the search has tried."""

    trial: Measurement
    cost: float  # in its trial
    finals: list[Measurement] = field(default_factory=list)
    reports: list[Measurement] = field(default_factory=list)

    @property
    def parameters(self) -> Mapping[str, str]:
        return self.trial.parameters

    @property
    def next_repeat(self) -> int:
        return 1 + max(each.repeat for each in (self.trial, *self.finals, *self.reports))


def value_of(measurement: Measurement, metric: str) -> Value | None:
    """None if it has failed, or misses the limit of another metric: a fast wrong answer must not win."""
    for other, number, _ in measurement.values:
        low, high = -math.inf if other.min is None else other.min, math.inf if other.max is None else other.max
        if other.name != metric and not low <= number <= high:
            return None
    own = (value for value in measurement.values if value.metric.name == metric and not value.row)
    return next(own, None) if measurement.status == "ok" else None


def cost_of(measurement: Measurement, metric: str) -> float:
    """Lower is better, and a failure is infinite."""
    value = value_of(measurement, metric)
    return math.inf if value is None else -value.value if value.metric.better == "higher" else value.value


class Contest:
    """Of one problem. It follows from the measurements alone, so it comes out the same whenever it is worked out."""

    def __init__(self, search: Search, measurements: Sequence[Measurement]) -> None:
        self._search = search
        points = {
            tuple(each.parameters.values()): Entrant(each, cost_of(each, search.metric))
            for each in measurements
            if not each.repeat and each.purpose != REPORT
        }
        for each in sorted(measurements, key=lambda each: each.repeat):
            if each.repeat and (entrant := points.get(tuple(each.parameters.values()))):
                (entrant.reports if each.purpose == REPORT else entrant.finals).append(each)
        self.entrants = list(points.values())  # in the order in which they were planned
        is_default = (each for each in self.entrants if search.default.items() <= each.parameters.items())
        self.default = next(is_default, None) if search.default else None
        self.owed: list[tuple[Entrant, int]] = []  # the finalists' runs that are still to be planned
        self.is_decided = False
        self._costs = {each: each.cost for each in self.entrants}  # a finalist's is that of its finals
        self.ranking = [each for each in self._ranked(self.entrants) if self._costs[each] < math.inf]
        self.finalists = self.ranking[: next(most for least, most in FINALISTS.items() if len(points) >= least)]
        if all(each.trial.status != "missing" for each in self.entrants):
            self._play_finals()

    def _play_finals(self) -> None:
        left, runs = self.finalists, 0
        for more in RUNS_IN_ROUNDS:
            if len(left) <= 1:
                break
            runs += more
            self.owed = [(each, runs - len(each.finals)) for each in left if len(each.finals) < runs]
            if self.owed or any(run.status == "missing" for each in left for run in each.finals[:runs]):
                return
            for each in left:
                costs = [cost_of(run, self._search.metric) for run in each.finals[:runs]]
                self._costs[each] = math.inf if math.inf in costs else median(costs)
            self.finalists[: len(left)] = self._ranked(left)
            left = self.finalists[: (len(left) + 1) // 2]
        self.finalists = [each for each in self.finalists if self._costs[each] < math.inf]
        self.is_decided = True

    def _ranked(self, entrants: Sequence[Entrant]) -> list[Entrant]:
        return sorted(entrants, key=lambda each: (self._costs[each], tuple(each.parameters.values())))

    @property
    def leader(self) -> Entrant | None:
        """The winner, once the contest is decided."""
        return next(iter(self.finalists), None)

    def rivals(self) -> list[Entrant]:
        """The finalists that came so near the winner that they may be its equals."""
        best = self._costs[self.finalists[0]]
        near = [each for each in self.finalists[1:] if self._costs[each] - best <= self._search.min_effect * abs(best)]
        return near[:MOST_RIVALS]

    def lineup(self) -> list[Entrant]:
        """Those that run back to back for the report: the winner, its rivals, and the default if that works."""
        if not (self.is_decided and self.finalists):
            return []
        default = [self.default] if self.default in self.ranking else []
        return list(dict.fromkeys([self.finalists[0], *self.rivals(), *filter(None, default)]))

    def reported(self) -> dict[Entrant, list[Measurement]]:
        """The runs of the groups that hold exactly the lineup. Others are left from a smaller budget."""
        lineup, members = self.lineup(), defaultdict(set)
        for entrant in self.entrants:
            for run in entrant.reports:
                members[run.group].add(entrant)
        return {each: [run for run in each.reports if members[run.group] == set(lineup)] for each in lineup}
