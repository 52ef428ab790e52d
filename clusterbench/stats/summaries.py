"""The median of each series with its exact rank interval, and the limits that it misses."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import median
from typing import Literal, NamedTuple

from clusterbench.run_results.model import Measurement
from clusterbench.rundir.benchmark import Stopping
from clusterbench.stats.checkpoints import CHECKPOINTS, last_checkpoint, median_ranks
from clusterbench.stats.power import ALPHA, repeats_needed
from clusterbench.stats.series import Series
from clusterbench.wording import counted, quantities, quantity, stretch

SAMPLES_NEEDED = repeats_needed(1)
INTERVAL = "95% interval"

Unit = Literal["samples", "processes", "nodes"]


class Summary(NamedTuple):
    series: Series
    median: float | None
    low: float | None
    high: float | None
    kind: str  # what low and high are
    spread: float | None  # standard deviation over mean
    over: Unit = "samples"  # what counts as one

    @property
    def is_range(self) -> bool:
        return self.kind.startswith("range")


class MissedLimit(NamedTuple):
    series: Series
    misses: list[tuple[Measurement, float]]  # the worst first

    @property
    def text(self) -> str:
        return self.describe(self.misses[0][1])

    def is_below(self, value: float) -> bool:
        return self.series.metric.min is not None and value < self.series.metric.min

    def describe(self, value: float) -> str:
        metric, below = self.series.metric, self.is_below(value)
        side, limit = ("below the minimum", metric.min) if below else ("above the maximum", metric.max)
        (shown, bound), unit = quantities([value, limit or 0], metric.unit)
        return f"{shown} is {side} of {bound} {unit}".strip()


def summarise(series: Series, each_node: bool = False, stopping: Stopping | None = None) -> Summary:
    """Repeats on one node of a fleet describe that node, and those against one process of a service that process."""
    if len(series.values) < 2:
        return over_samples(series, stopping)
    if each_node and len(by_node := series.node_medians()) > 1:
        return _over("nodes", series, by_node)
    if len(by_process := series.process_medians()) < len(series.values):
        return _over("processes", series, by_process)
    return over_samples(series, stopping)


def over_samples(series: Series, stopping: Stopping | None = None) -> Summary:
    values = series.values
    if stopping and (look := last_checkpoint(len(values), stopping.most)):
        ordered, rank = sorted(values[:look]), median_ranks(stopping.most)[look]
        return Summary(series, median(ordered), ordered[rank - 1], ordered[-rank], INTERVAL, _spread(values))
    if not values:
        return Summary(series, None, None, None, "", None)
    return _over("samples", series, values, CHECKPOINTS[0] if stopping else SAMPLES_NEEDED)


def _over(unit: Unit, series: Series, independent: list[float], needed: int = SAMPLES_NEEDED) -> Summary:
    values = series.values
    if len(values) == 1:
        return Summary(series, values[0], values[0], values[0], _range(needed, unit), None, unit)
    ordered, spread = sorted(independent), _spread(values)
    if len(ordered) < needed:
        return Summary(series, median(ordered), min(values), max(values), _range(needed, unit), spread, unit)
    rank, kind = interval_rank(len(ordered)), INTERVAL if unit == "samples" else f"{INTERVAL} over {unit}"
    return Summary(series, median(ordered), ordered[rank - 1], ordered[-rank], kind, spread, unit)


@cache
def _range(needed: int, unit: Unit) -> str:
    """One text for all summaries."""
    return f"range; {needed} {unit} needed"


@cache
def interval_rank(samples: int) -> int:
    """The largest k for which the k-th values from either end hold the median 95% of the time; 0 if there is none."""
    whole = math.lgamma(samples + 1) - samples * math.log(2)
    rank, tail = -1, 0.0
    while 2 * tail <= ALPHA:
        rank += 1
        tail += math.exp(whole - math.lgamma(rank + 1) - math.lgamma(samples - rank + 1))
    return rank


def missed_limits(all_series: Iterable[Series]) -> list[MissedLimit]:
    """Limits hold for every value: a median would hide the one node or repeat that misses them."""
    missed = []
    for series in all_series:
        metric = series.metric
        if metric.min is None and metric.max is None:
            continue
        low = -math.inf if metric.min is None else metric.min
        high = math.inf if metric.max is None else metric.max
        if misses := [sample for sample in series.samples() if not metric.allows(sample[1])]:
            missed.append(MissedLimit(series, sorted(misses, key=lambda miss: min(miss[1] - low, high - miss[1]))))
    return missed


def limits_verdict(limits: Sequence[MissedLimit], missed: str = "missed") -> str:
    series = limits[0].series
    such = ":" if len(limits) == 1 else ", such as"
    example = f"{series.metric.name} in {series.point}, where {limits[0].text}"
    return f"{counted(len(limits), 'limit')} {missed}{such} {example}."


def summary_verdict(summaries: Sequence[Summary], is_suite: bool) -> str:
    """A sentence on one benchmark's first metric. For points that can be ranked, `ranking_verdict` says more."""
    measured = [each for each in summaries if each.series.values]
    first = next((each for each in measured if each.series.metric.is_primary), None)
    if first is None:
        return "Nothing was measured." if not measured else "No metric has a value."
    benchmark, metric = first.series.benchmark, first.series.metric
    medians = [each.median or 0 for each in measured if each.series.metric.name == metric.name]
    name = f"{metric.name} of {benchmark}" if is_suite else metric.name
    if len(medians) > 1:
        ends = stretch(min(medians), max(medians), metric.unit)
        return f"Over {len(medians):,} points, {name} ranges from {ends}."
    if len(first.series.values) == 1:
        return f"One sample of {name}: {quantity(first.median, metric.unit)}."
    ends = f"{'range' if first.is_range else INTERVAL} {stretch(first.low, first.high, metric.unit)}"
    return f"Median {name}: {quantity(first.median, metric.unit)} ({ends})."


def _spread(values: list[float]) -> float | None:
    if min(values) == max(values):
        return 0.0
    if min(values) < 0 < max(values):
        return None  # The mean may lie anywhere near zero, so a share of it says nothing.
    mean = sum(value / len(values) for value in values)
    return math.sqrt(sum((value / mean - 1) ** 2 for value in values) / (len(values) - 1)) if mean else None
