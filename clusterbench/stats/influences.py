"""How much each parameter matters to a metric."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from clusterbench.stats.series import Series
from clusterbench.stats.summaries import Summary

Places = dict[str, list[int]]  # which points have each value of a parameter


class Influence(NamedTuple):
    """What one parameter does to a metric, on average over the others."""

    parameter: str
    share: float  # of the variance between points
    typical: dict[str, float]  # the median of the points at each of its values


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
