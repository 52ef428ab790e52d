"""The points of a sweep from best to worst."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from clusterbench.node.format.built_ins import BUILT_IN_METRICS
from clusterbench.run_results.model import Labels, Metric, RunResults, label
from clusterbench.stats.influences import Influence, best_first, influences, varying
from clusterbench.stats.series import PointKey, can_fail_run, is_impossible, point_key
from clusterbench.stats.summaries import MissedLimit, Summary
from clusterbench.wording import counted, labelled, quantity


@dataclass(frozen=True)
class Ranking:
    """One metric of one benchmark; of a table, one row, since its rows are no settings to choose from."""

    points: list[Summary]  # those with a value, the best first
    varying: list[str]  # the parameters that tell them apart
    eligible: int  # so many come first. The others miss a limit, or took no time at all

    @property
    def best(self) -> Summary:
        return self.points[0]

    @property
    def ties(self) -> list[Summary]:
        """The others whose interval or range overlaps that of the best."""
        low, high, others = self.best.low or 0, self.best.high or 0, self.points[1 : self.eligible or None]
        return [each for each in others if (each.low or 0) <= high and low <= (each.high or 0)]

    @cached_property
    def influences(self) -> list[Influence]:
        return influences(self.points)

    @property
    def subject(self) -> str:
        return label(self.best.series.metric.name, self.best.series.row)

    def name(self, summary: Summary) -> str:
        return labelled(each for each in summary.series.parameters.items() if each[0] in self.varying)


def rank(
    collected: RunResults, benchmarks: Collection[str], summaries: Sequence[Summary], limits: Sequence[MissedLimit]
) -> list[Ranking]:
    """For each metric that can gate. The one that a benchmark is about comes first."""
    groups: dict[tuple[str, str, Labels], list[Summary]] = defaultdict(list)
    for summary in summaries:
        series = summary.series
        if series.values and can_fail_run(series.metric) and series.benchmark in benchmarks:
            groups[series.benchmark, series.metric.name, series.row].append(summary)
    missing = {point_key(each.series) for each in limits}
    rankings = [_ranking(group, missing) for group in groups.values() if len(group) > 1]
    named = {name: list(collected.keys_of(name).get("metrics") or ()) for name in benchmarks}
    return sorted(rankings, key=lambda each: _precedence(each.best.series.metric, named[each.best.series.benchmark]))


def _ranking(group: list[Summary], missing_a_limit: set[PointKey]) -> Ranking:
    def is_out(summary: Summary) -> bool:
        series = summary.series
        return is_impossible(series.metric, summary.median or 0) or (
            bool(missing_a_limit) and point_key(series) in missing_a_limit
        )

    out = {each.series for each in group if is_out(each)}
    points = sorted(group, key=lambda each: (each.series in out, best_first(each)))
    return Ranking(points, list(varying([each.series for each in group])), len(group) - len(out))


def _precedence(metric: Metric, named: list[str]) -> tuple[bool, int]:
    """The config's order. A built-in metric with a limit is only a condition, and one that is not named comes last."""
    has_limit = metric.min is not None or metric.max is not None
    is_aside = metric.name in BUILT_IN_METRICS and (has_limit or metric.name not in named)
    return is_aside, named.index(metric.name) if metric.name in named else len(named)


def ranking_verdict(rankings: Sequence[Ranking], suite: bool) -> list[str]:
    """The best point by a benchmark's first metric, and how far to trust that it is."""
    ranking, *other_rows = [
        each for each in rankings if each.best.series.metric.name == rankings[0].best.series.metric.name
    ]
    best, worst = ranking.best, max(ranking.points, key=best_first)
    series, unit = best.series, best.series.metric.unit
    points = counted(len(ranking.points), "point") + (f" of {series.benchmark}" if suite else "")
    if len({each.median for each in ranking.points}) == 1:
        return [f"All {points} have the same {ranking.subject}: {quantity(best.median, unit)}."]
    samples = len(series.values)
    lost = f", from only {samples:,} of {series.planned:,} samples" if samples < series.planned else ""
    told = [
        f"Best of {points}: {ranking.name(best)}, where {ranking.subject} is {quantity(best.median, unit)}{lost} "
        f"(worst: {quantity(worst.median, unit)})."
    ]
    if not ranking.eligible:
        told.append("It misses a limit.")
    elif ahead := sum(best_first(each) < best_first(best) for each in ranking.points):
        told.append(f"Left out for a missed limit or a time of zero: {counted(ahead, 'point')} with a better value.")
    if unlike := sum(each.best.series.parameters != series.parameters for each in other_rows):
        told.append(f"In {unlike:,} of the table's {len(other_rows) + 1:,} rows, another point is best.")
    if samples == 1:
        told.append("It has one sample, so luck may have chosen it.")
    elif ties := len(ranking.ties):
        told.append(
            f"{'1 other is' if ties == 1 else f'{ties:,} others are'} within its noise, so luck may have chosen it."
        )
    return told
