"""The medians that a run may hand to another tool. It takes any number for a good one, so no doubtful one goes."""

from dataclasses import replace
from typing import NamedTuple

from clusterbench.config.units import convert, kind_of
from clusterbench.findings.run import Findings, completeness, losses, summaries_of
from clusterbench.run_results.model import label
from clusterbench.stats.series import Series, point_key
from clusterbench.stats.summaries import Summary

BASE_UNITS = {"time": "s", "size": "B", "size/time": "B/s", "flop": "FLOP", "flop/time": "FLOP/s"}
BASE_UNITS |= {"count/time": "ops/s", "frequency": "Hz", "power": "W", "energy": "J"}


class Exportable(NamedTuple):
    summaries: list[Summary]  # each has a median
    doubts: list[str]  # why they are not all that the config asks for


def exportable(findings: Findings) -> Exportable:
    evidence, collected = findings.evidence, findings.collected
    searches = {each.benchmark.name for each in evidence.questions if each.chooses_points}
    unsettled = [each for each in findings.checks if each.outcome == "unknown" and each.benchmark in searches]
    incomplete = set(map(point_key, losses(evidence.questions)))

    def is_whole(series: Series) -> bool:
        """The median of those that passed would flatter a point whose slow measurements have timed out."""
        if len(series.values) < series.planned and point_key(series) in incomplete:
            return False
        own = (each for each in unsettled if each.benchmark == series.benchmark)
        return not any(each.parameters.items() <= series.parameters.items() for each in own)

    summaries = [
        summary
        for question in evidence.questions
        for summary in summaries_of(question, [_in_steady_unit(each) for each in question.series() if each.values])
        if is_whole(summary.series)
    ]
    doubts = ["the run is still in progress"] if collected.partial else []
    for check in (*completeness(collected, evidence.questions), *unsettled):
        point = label(check.benchmark, check.parameters.items())
        doubts.append(f"{point}: {check.why}" if point else check.why)
    return Exportable(summaries, list(dict.fromkeys(doubts)))


def _in_steady_unit(series: Series) -> Series:
    """A program that prints 990 us tonight may print 1.01 ms tomorrow, and the other tool compares bare numbers."""
    metric = series.metric
    if not (metric.unit_may_change and (unit := BASE_UNITS.get(kind_of(metric.unit)))):
        return series
    values = [convert(value, metric.unit, unit) for value in series.values]
    return replace(series, metric=replace(metric, unit=unit), values=values)
