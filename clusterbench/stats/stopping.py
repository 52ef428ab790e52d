"""`repeats: auto`: when a point is settled. The steering and the report both ask here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clusterbench.run_results.model import label
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.stats.changes import Change
from clusterbench.stats.checkpoints import CHECKPOINTS
from clusterbench.stats.series import Series
from clusterbench.stats.summaries import Summary
from clusterbench.wording import counted, some


class Unsettled(NamedTuple):
    series: Series
    samples: int  # or pairs


class Cutoff(NamedTuple):
    """Where one benchmark's repeats have ended without an answer."""

    benchmark: str
    limit: str  # the keys that end its repeats
    at_max: list[str]  # the points that have reached it unsettled


def unsettled(benchmark: Benchmark, summaries: Sequence[Summary], changes: Sequence[Change]) -> list[Unsettled]:
    """Of one point, or of one set of variants. Metrics that cannot gate count only where none can."""
    assert benchmark.stopping
    if changes:
        deciding = [change for change in changes if change.gates] or [
            change for change in changes if change.series.metric.is_primary
        ]
        return [Unsettled(each.series, len(each.match.new)) for each in deciding if each.needs_more]
    return [
        Unsettled(each.series, len(each.series.values))
        for each in summaries
        if each.series.metric.is_primary and not _is_precise(each, benchmark.stopping.precision)
    ]


def _is_precise(summary: Summary, precision: float) -> bool:
    if summary.is_range or summary.median is None or summary.low is None or summary.high is None:
        return False
    return max(summary.high - summary.median, summary.median - summary.low) <= precision * abs(summary.median)


def cutoff_of(benchmark: Benchmark, summaries: Sequence[Summary], changes: Sequence[Change]) -> Cutoff:
    assert benchmark.stopping
    most, seconds = benchmark.stopping.most, benchmark.stopping.seconds
    subjects: dict[tuple[str, ...], tuple[list[Summary], list[Change]]] = defaultdict(lambda: ([], []))
    for summary in (each for each in summaries if each.series.benchmark == benchmark.name):
        subjects[benchmark.family_of(summary.series.parameters)][0].append(summary)
    for change in (each for each in changes if each.series.benchmark == benchmark.name):
        subjects[benchmark.family_of(change.series.parameters)][1].append(change)
    at_max = {
        label(benchmark.name, series.parameters.items()): None
        for subject in subjects.values()
        for series, samples in unsettled(benchmark, *subject)
        if series.planned >= most or (seconds and samples >= CHECKPOINTS[0])
    }
    return Cutoff(benchmark.name, "`max` or `time`" if seconds else "`max`", list(at_max))


def stopping_verdict(cutoffs: Sequence[Cutoff]) -> Iterator[str]:
    if at_max := [point for each in cutoffs for point in each.at_max]:
        limit = max((each.limit for each in cutoffs if each.at_max), key=len)
        yield f"{counted(len(at_max), 'point')} hit {limit} unsettled: {some(at_max)}."
