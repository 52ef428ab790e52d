"""What a pool waits for: the benchmarks that its own needs, or under a budget the first repeats of all."""

from collections.abc import Callable
from typing import NamedTuple

from clusterbench.node.format.plan import stage_of
from clusterbench.rundir.tracker import Tracker


class Unmet(NamedTuple):
    """A benchmark that is needed, and has not passed."""

    benchmark: str
    pools: list[str]  # of its own, in which work is left
    has_failed: bool

    @property
    def reason(self) -> str:
        return f"it needs {self.benchmark}, which has {'failed' if self.has_failed else 'not finished'}"


def pools_of(tracker: Tracker, benchmark: str) -> list[str]:
    return [name for name, pool in tracker.plan.pools.items() if pool.benchmark == benchmark]


def unmet_need(tracker: Tracker, pool: str, are_faults: Callable[[list[str]], bool] = bool) -> Unmet | None:
    """The first, which the others may be waiting for in turn. `are_faults` judges the failures of these pools."""
    for benchmark in tracker.plan.pools[pool].needs:
        own = {name: tracker.pools[name].values() for name in pools_of(tracker, benchmark)}
        left = [name for name in own if name in tracker.index.open_pools or any(each.left for each in own[name])]
        has_failed = any(each.failures for tallies in own.values() for each in tallies) and are_faults(list(own))
        if left or has_failed:
            return Unmet(benchmark, left, has_failed)
    return None


def awaited_first_repeats(tracker: Tracker) -> set[str]:
    """The pools that have yet to measure some point for the first time."""
    return {
        task.pool
        for task in tracker.plan.tasks
        if tracker.tallies[task.name].left and not stage_of(tracker.index.tasks[task.name].groups)
    }
