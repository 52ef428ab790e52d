"""The points of a sweep from best to worst, and how much each parameter matters."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

from clusterbench.run_results.model import RunResults
from clusterbench.stats.series import Series, can_fail_run
from clusterbench.stats.summaries import MissedLimit, Summary
from clusterbench.wording import counted, labelled, quantity

Places = dict[str, list[int]]  # which points have each value of a parameter


class Influence(NamedTuple):
    """What one parameter does to a metric, on average over the others."""

    parameter: str
    share: float  # of the variance between points
    typical: dict[str, float]  # the median of the points at each of its values


@dataclass(frozen=True)
class Ranking:
    """One metric of one benchmark."""

    points: list[Summary]  # those with a value, the best first
    varying: list[str]  # the labels that tell them apart

    @property
    def best(self) -> Summary:
        return self.points[0]

    @property
    def ties(self) -> list[Summary]:
        """The others whose interval or range overlaps that of the best."""
        low, high = self.best.low or 0, self.best.high or 0
        return [each for each in self.points[1:] if (each.low or 0) <= high and low <= (each.high or 0)]

    @cached_property
    def influences(self) -> list[Influence]:
        return influences(self.points)

    def name(self, summary: Summary) -> str:
        return labelled(label for label in summary.series.labels if label[0] in self.varying)


def rank(collected: RunResults, summaries: Sequence[Summary]) -> dict[tuple[str, str], Ranking]:
    """By benchmark and metric that can gate. Comparisons, searches and node tests have answers of their own."""
    others = {
        each.name for each in collected.benchmarks if each.comparison or each.search or each.pairing
    } | collected.on_each_node
    groups: dict[tuple[str, str], list[Summary]] = defaultdict(list)
    for summary in summaries:
        series = summary.series
        if series.values and can_fail_run(series.metric) and series.benchmark not in others:
            groups[series.benchmark, series.metric.name].append(summary)
    return {
        key: Ranking(sorted(group, key=best_first), list(varying([each.series for each in group])))
        for key, group in groups.items()
        # The rows of one point's table, such as message sizes, are no settings to choose from.
        if not collected.logic and any(each.series.parameters != group[0].series.parameters for each in group)
    }


def best_first(summary: Summary) -> float:
    value = summary.median or 0
    return -value if summary.series.metric.better == "higher" else value


def varying(all_series: Sequence[Series]) -> dict[str, list[str]]:
    """The labels that have several values, with those values in the config's order."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for series in all_series:
        for name, value in series.labels:
            values[name][value] = None
    return {name: list(seen) for name, seen in values.items() if len(seen) > 1}


def influences(summaries: Sequence[Summary]) -> list[Influence]:
    """The strongest first."""
    measured = [each for each in summaries if each.median is not None]
    medians = [each.median or 0 for each in measured]
    labels = [dict(each.series.labels) for each in measured]
    places: dict[str, Places] = {name: defaultdict(list) for name in varying([each.series for each in measured])}
    for name, by_value in places.items():
        for index, own in enumerate(labels):
            by_value[own.get(name, "")].append(index)
    shares = _shares(_deviations(medians), places)
    found = [
        Influence(name, shares[name], {value: median(medians[i] for i in group) for value, group in by_value.items()})
        for name, by_value in places.items()
    ]
    return sorted(found, key=lambda each: -each.share)


def _deviations(values: Sequence[float]) -> list[float]:
    """From their mean. Where all are positive it is their ratios that count, so logarithms are taken."""
    largest = max(map(abs, values)) or 1
    scores = list(map(math.log, values)) if min(values) > 0 else [value / largest for value in values]
    mean = fmean(scores) if min(scores) < max(scores) else scores[0]
    return [score - mean for score in scores]


def _shares(deviations: Sequence[float], places: Mapping[str, Places]) -> dict[str, float]:
    """An analysis of variance: what lies between each parameter's values, less what noise alone would put there."""
    total = sum(each**2 for each in deviations)
    # A parameter with a new value at each point, such as a name, would seem to explain everything.
    shared = {name: by_value for name, by_value in places.items() if total and len(by_value) < len(deviations)}
    between = {
        name: sum(sum(deviations[index] for index in group) ** 2 / len(group) for group in by_value.values())
        for name, by_value in shared.items()
    }
    freedom = len(deviations) - 1 - sum(len(by_value) - 1 for by_value in shared.values())
    noise = max(total - sum(between.values()), 0) / max(freedom, 1)
    shares = {name: max(between[name] - (len(shared[name]) - 1) * noise, 0) / total for name in shared}
    return dict.fromkeys(places, 0.0) | shares


def ranking_verdict(ranking: Ranking, suite: bool, limits: Sequence[MissedLimit]) -> str:
    """The best point, and how far to trust that it is."""
    best, worst = ranking.best, ranking.points[-1]
    series, unit = best.series, best.series.metric.unit
    points = counted(len(ranking.points), "point") + (f" of {series.benchmark}" if suite else "")
    if best.median == worst.median:
        return f"All {points} have the same {series.metric.name}: {quantity(best.median, unit)}."
    samples = len(series.values)
    lost = f", from only {samples:,} of {series.planned:,} samples" if samples < series.planned else ""
    told = (
        f"Best of {points}: {ranking.name(best)}, where {series.metric.name} is {quantity(best.median, unit)}{lost} "
        f"(worst: {quantity(worst.median, unit)})."
    )
    if any((each.series.benchmark, each.series.parameters) == (series.benchmark, series.parameters) for each in limits):
        told += " It misses a limit."
    if samples == 1:
        return f"{told} It has one sample, so luck may have chosen it."
    if ties := len(ranking.ties):
        others = "1 other is" if ties == 1 else f"{ties:,} others are"
        return f"{told} {others} within its noise, so luck may have chosen it."
    return told
