"""The points of a sweep from best to worst, and how much each parameter matters."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from clusterbench.analysis.series import Series, decides
from clusterbench.analysis.summaries import Summary
from clusterbench.analysis.wording import counted, labelled, quantity
from clusterbench.run_results.model import Labels, RunResults


class Influence(NamedTuple):
    """What one parameter does to a metric, on average over the others."""

    parameter: str
    share: float  # of the variance between points
    typical: dict[str, float]  # the median of the points at each of its values


class Ranking(NamedTuple):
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

    def name(self, summary: Summary) -> str:
        return labelled(label for label in summary.series.labels if label[0] in self.varying)


def rank(collected: RunResults, summaries: Sequence[Summary]) -> list[Ranking]:
    """For each metric that can gate. Comparisons and node tests ask other questions, and are left out."""
    others = {each.name for each in collected.benchmarks if each.comparison} | collected.on_each_node
    groups: dict[tuple[str, str], list[Summary]] = defaultdict(list)
    for summary in summaries:
        series = summary.series
        if series.values and decides(series.metric) and series.benchmark not in others:
            groups[series.benchmark, series.metric.name].append(summary)
    return [
        Ranking(sorted(group, key=best_first), list(varying([each.series for each in group])))
        for group in groups.values()
        # The rows of one point's table, such as message sizes, are no settings to choose from.
        if not collected.logic and any(each.series.parameters != group[0].series.parameters for each in group)
    ]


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
    """The strongest first. Ratios are what counts where all values are positive, so those are taken as logarithms."""
    measured = [each for each in summaries if each.median is not None]
    medians = [each.median or 0 for each in measured]
    largest = max(map(abs, medians), default=0) or 1
    is_positive = all(value > 0 for value in medians)
    scores = [math.log(value) if is_positive else value / largest for value in medians]
    labels: list[Labels] = [each.series.labels for each in measured]
    found = []
    for name in varying([each.series for each in measured]):
        places: dict[str, list[int]] = defaultdict(list)
        for index, own in enumerate(labels):
            places[dict(own).get(name, "")].append(index)
        share = _explained([[scores[index] for index in group] for group in places.values()])
        typical = {value: median(medians[index] for index in group) for value, group in places.items()}
        found.append(Influence(name, share, typical))
    return sorted(found, key=lambda each: -each.share)


def _explained(groups: list[list[float]]) -> float:
    """Epsilon squared: the share of the variance that lies between groups, less what chance gives to many groups."""
    everything = [score for group in groups for score in group]
    if len(everything) == len(groups) or min(everything) == max(everything):
        return 0.0
    within = sum(map(_squares, groups)) / (len(everything) - len(groups))
    return max(0.0, 1 - within / (_squares(everything) / (len(everything) - 1) or math.inf))


def _squares(scores: list[float]) -> float:
    mean = fmean(scores)
    return sum((score - mean) ** 2 for score in scores)


def ranking_verdict(ranking: Ranking, suite: bool) -> str:
    """The best point, and how far to trust that it is."""
    best, worst = ranking.best, ranking.points[-1]
    series, unit = best.series, best.series.metric.unit
    points = counted(len(ranking.points), "point") + (f" of {series.benchmark}" if suite else "")
    if best.median == worst.median:
        return f"All {points} have the same {series.metric.name}: {quantity(best.median, unit)}."
    lost = f", from only {len(series.values):,} of {series.planned:,} samples" * (len(series.values) < series.planned)
    told = (
        f"Best of {points}: {ranking.name(best)}, where {series.metric.name} is {quantity(best.median, unit)}{lost} "
        f"(worst: {quantity(worst.median, unit)})."
    )
    if len(series.values) == 1:
        return f"{told} That is one sample, so luck may have chosen it."
    if ties := len(ranking.ties):
        others = "1 other is" if ties == 1 else f"{ties:,} others are"
        return f"{told} {others} within its noise, so luck may have chosen it."
    return told
