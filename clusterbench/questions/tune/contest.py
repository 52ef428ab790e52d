"""How a search's winner is chosen among the points that it has tried. The steering and the report both ask here.

The best of many noisy trials looks better than it is. So the best few are measured afresh, and the field is halved
round by round; if all of them fail, the next best follow. What is reported then comes from still other runs, which
took no part in the choice.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median

from clusterbench.run_results.model import Measurement, Value
from clusterbench.rundir.benchmark import MIN_EFFECT
from clusterbench.stats.series import is_impossible

SEARCH, FINALIST, REPORT = "search", "finalist", "report"
FINALISTS = {64: 8, 24: 4, 0: 2}  # by the number of points tried, at least
RUNS_IN_ROUNDS = (2, 4, 8)
REPORTED_RUNS, REPORTED_RUNS_PER_PROCESS = 9, 3  # the second where there is a service
FIRST_REPORTED = 1 + sum(RUNS_IN_ROUNDS)  # the repeat, which follows the trial's and all of a finalist's
MOST_RIVALS = 3
NO_TIME = "took no time"


@dataclass(frozen=True, slots=True)
class Search:
    metric: str
    budget: int
    per: Sequence[str] = ()
    default: dict[str, str] = field(default_factory=dict)
    min_effect: float = MIN_EFFECT

    @property
    def width(self) -> int:
        """The most points to try at once. With more, too few results would be in to choose them by."""
        return min(self.budget, max(16, self.budget // 4))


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


def misses_limit(measurement: Measurement, apart_from: str) -> bool:
    return any(not each.metric.allows(each.value) for each in measurement.values if each.metric.name != apart_from)


def printed_value(measurement: Measurement, metric: str) -> Value | None:
    own = (value for value in measurement.values if value.metric.name == metric and not value.row)
    return next(own, None) if measurement.status == "ok" else None


def fault_of(measurement: Measurement, metric: str) -> str:
    """Why it cannot win, if it cannot: a fast wrong answer must not."""
    if not (value := printed_value(measurement, metric)):
        return measurement.reason or measurement.status
    return NO_TIME if is_impossible(value.metric, value.value) else "missed a limit" * misses_limit(measurement, metric)


def value_of(measurement: Measurement, metric: str) -> Value | None:
    return None if fault_of(measurement, metric) else printed_value(measurement, metric)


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
        size = next(most for least, most in FINALISTS.items() if len(points) >= least)
        self.finalists = self.ranking[:size]
        self.dropped: list[Entrant] = []  # finalists that failed in their finals
        if all(each.trial.status != "missing" for each in self.entrants):
            self._play_finals()
        while self.is_decided and not self.finalists and (next_best := self.ranking[len(self.dropped) :][:size]):
            self.finalists, self.is_decided = next_best, False
            self._play_finals()

    def _play_finals(self) -> None:
        left, runs = self.finalists, 0
        for more in RUNS_IN_ROUNDS:
            if len(left) <= 1 and (runs or not self.dropped):  # after others have failed, even a lone one is tested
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
        self.dropped += [each for each in self.finalists if self._costs[each] == math.inf]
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
        best, value = self._costs[self.finalists[0]], printed_value(self.finalists[0].trial, self._search.metric)
        assert value
        margin = value.metric.effect_or(self._search.min_effect) * abs(best)
        near = [each for each in self.finalists[1:] if self._costs[each] - best <= margin]
        return near[:MOST_RIVALS]

    def lineup(self) -> list[Entrant]:
        """Those that run back to back for the report: the winner, its rivals, and the default if that works."""
        if not (self.is_decided and self.finalists):
            return []
        default = [self.default] if self.default in self.ranking else []
        return list(dict.fromkeys([self.finalists[0], *self.rivals(), *filter(None, default)]))

    def reported(self, lineup: Collection[Entrant]) -> dict[Entrant, list[Measurement]]:
        """The runs of the groups that hold exactly these. Others are left from a smaller budget."""
        return {each: [run for run in each.reports if self._members[run.group] == set(lineup)] for each in lineup}

    def measured_lineup(self) -> list[Entrant]:
        """The lineup, or else the latest one with this winner: a corrected `min_effect` changes who its rivals are."""
        if not (lineup := self.lineup()) or self.reported(lineup)[lineup[0]] or not lineup[0].reports:
            return lineup
        members = self._members[lineup[0].reports[-1].group]
        return [lineup[0], *(each for each in self.ranking if each in members and each is not lineup[0])]

    @cached_property
    def _members(self) -> dict[str, set[Entrant]]:
        """Of each group that ran for the report."""
        members = defaultdict(set)
        for entrant in self.entrants:
            for run in entrant.reports:
                members[run.group].add(entrant)
        return members
