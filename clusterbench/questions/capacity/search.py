"""The search for one problem's capacity. The steering and the report both replay it from the measurements.

The load doubles from the lowest until it misses, so that a server never meets far more than it can take. Then the gap
is halved. The load that is left must hold in fresh runs, or the search steps down.
"""

import bisect
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from clusterbench.run_results.model import Measurement

# The repeats of a load. One slow run proves nothing, so a load misses only if its first two tries do. A slow spell of
# the machine can spoil both, so a miss that nothing else bears out gets a late try.
FIRST_TRY, SECOND_TRY, LATE_TRY = range(3)
CONFIRMING = range(3, 12)
RUNS_AT_ONCE = 3  # of those; they share one process of a service
FORGIVEN = 1  # misses among them

RESOLUTION = 0.03  # of the search, and its first step down
STEP_GROWTH = 1.3
SUSPICIOUS_PASSES = 3  # in a row, ever closer below a miss
CAUSES = {"timeout": "timeout", "failed": "failure", "invalid": "failure", "no_metric": "failure"}


@dataclass(frozen=True)
class LoadFound:
    load: str | None = None  # the one that holds. While runs are `wanted`, it is the one that is being tried
    runs: Sequence[Measurement] = ()  # those that confirm it
    misses: Sequence[Measurement] = ()  # of the lowest load that does not hold; none if the highest does
    wanted: Sequence[int] = ()  # the repeats of `load` that the search waits for
    is_unreadable: bool = False  # the `misses` are of a light load, and come from how the output is read


class _Undecided(Exception):
    def __init__(self, load: str, repeats: Sequence[int]) -> None:
        self.outcome = LoadFound(load, wanted=repeats)


def ladder(values: Iterable[str]) -> list[str]:
    """The loads to choose from, lowest first. Of those that lie far closer than a search can tell, one is enough."""
    ordered = sorted(values, key=float)
    kept = ordered[:1]
    for value in ordered[1:]:
        if float(value) > float(kept[-1]) * (1 + RESOLUTION / 3) or value == ordered[-1]:
            kept.append(value)
    return kept


class LoadSearch:
    """Its methods name a load by its place in the ladder."""

    def __init__(self, parameter: str, loads: Sequence[str], measurements: Sequence[Measurement]) -> None:
        self._loads, self._sizes = loads, [float(load) for load in loads]
        self._runs = {(each.parameters[parameter], each.repeat): each for each in measurements}
        self._sound_nodes = {node for each in measurements if each.status == "ok" for node in each.nodes}
        self._misses: dict[int, list[Measurement]] = {}  # by the loads that do not hold

    def outcome(self) -> LoadFound:
        if unreadable := self._unreadable():
            return LoadFound(misses=unreadable, is_unreadable=True)
        try:
            return self._search()
        except _Undecided as undecided:
            return undecided.outcome

    def causes(self, run: Measurement) -> list[str]:
        """Why it misses: the metrics beyond their limits, or how it failed. Empty if it does not miss."""
        if run.status != "ok":
            return [CAUSES[run.status]]
        # A retry must not hide that the load breaks the server now and then. But a broken node says nothing about it.
        failures = [
            CAUSES[each.status]
            for each in run.attempts
            if each.status in CAUSES and not each.is_set_aside and self._sound_nodes.issuperset(each.nodes)
        ]
        missed = [each.metric.name for each in run.values if not each.metric.allows(each.value)]
        return list(dict.fromkeys([*missed, *failures]))

    def commonest_causes(self, runs: Iterable[Measurement]) -> list[str]:
        return [cause for cause, _ in Counter(cause for run in runs for cause in self.causes(run)).most_common()]

    def _unreadable(self) -> list[Measurement]:
        """Runs that a metric or check fails at a load far below one that passes, so that overload is not the cause."""
        passed = [float(load) for (load, _), run in self._runs.items() if run.status == "ok"]
        light = max(self._sizes[0], max(passed) / 2) if passed else -math.inf
        runs = (run for (load, _), run in sorted(self._runs.items()) if float(load) <= light)
        return [run for run in runs if run.has_failed and run.counted and run.counted.status == "ok"]

    def _search(self) -> LoadFound:
        if not self._holds(0):
            is_broken = all(run.status != "ok" for run in self._misses[0])
            if is_broken or not self._confirmation(0):  # the first runs may only have met cold caches
                return LoadFound(misses=self._misses[0])
            del self._misses[0]
        place, step = self._highest_that_holds(), RESOLUTION
        while not (runs := self._confirmation(place)):
            if not place:
                return LoadFound(misses=self._misses[0])
            place = max(0, min(place - 1, self._at_most(self._sizes[place] * (1 - step))))
            step *= STEP_GROWTH
        return LoadFound(self._loads[place], runs, self._misses[min(self._misses)] if self._misses else ())

    def _highest_that_holds(self) -> int:
        low, passes, sizes = 0, 0, self._sizes  # `passes` counts those since the last miss
        while low < len(sizes) - 1:
            high = min(self._misses, default=None)
            if high is None:
                probe = max(low + 1, self._at_most(2 * sizes[low]))
            elif high > low + 1 and sizes[high] > sizes[low] * (1 + RESOLUTION):
                probe = max(low + 1, self._at_most((sizes[low] + sizes[high]) / 2))
            elif (len(self._misses) == 1 or passes >= SUSPICIOUS_PASSES) and not self._missed(high, [LATE_TRY]):
                del self._misses[high]
                low, passes = high, 0
                continue
            else:
                break
            low, passes = (probe, passes + 1) if self._holds(probe) else (low, 0)
        return low

    def _holds(self, place: int) -> bool:
        if (first := self._missed(place, [FIRST_TRY])) and (second := self._missed(place, [SECOND_TRY])):
            self._misses[place] = first + second
        return place not in self._misses

    def _confirmation(self, place: int) -> list[Measurement]:
        """Its runs; none if too many of them miss."""
        misses: list[Measurement] = []
        for start in range(0, len(CONFIRMING), RUNS_AT_ONCE):
            misses += self._missed(place, CONFIRMING[start : start + RUNS_AT_ONCE])
            if len(misses) > FORGIVEN:
                self._misses[place] = [*self._misses.get(place, ()), *misses]
                return []
        return [self._runs[self._loads[place], repeat] for repeat in CONFIRMING]

    def _missed(self, place: int, repeats: Sequence[int]) -> list[Measurement]:
        """Those of these runs that miss. The search stops here until all of them are in."""
        load = self._loads[place]
        runs = [run for repeat in repeats if (run := self._runs.get((load, repeat))) and run.status != "missing"]
        if len(runs) < len(repeats):
            raise _Undecided(load, repeats)
        return [run for run in runs if self.causes(run)]

    def _at_most(self, size: float) -> int:
        return bisect.bisect_right(self._sizes, size) - 1
