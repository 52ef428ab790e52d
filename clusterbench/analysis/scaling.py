"""Speed-up and efficiency, where the number of MPI ranks is a parameter."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clusterbench.analysis.summaries import Summary
from clusterbench.run_results.model import Labels
from clusterbench.rundir.index import Benchmark


class Step(NamedTuple):
    summary: Summary
    size: float  # the product of the scaling parameters
    scale: float  # size over the smallest size
    speed_up: float

    @property
    def efficiency(self) -> float:
        return self.speed_up / self.scale


class Scaling(NamedTuple):
    """One metric of one point, from its fewest ranks to its most."""

    parameters: tuple[str, ...]
    followers: tuple[str, ...]  # parameters that change with the ranks, as a process grid or a problem size does
    shared: Labels
    steps: list[Step]


def scaling_studies(benchmarks: Sequence[Benchmark], summaries: Sequence[Summary]) -> list[Scaling]:
    return [study for benchmark in benchmarks if benchmark.scaling for study in _studies(benchmark, summaries)]


def scaling_verdict(studies: Sequence[Scaling]) -> str:
    gating = [study for study in studies if study.steps[0].summary.series.metric.gates] or studies
    last = min((study.steps[-1] for study in gating), key=lambda step: step.efficiency)
    lowest = f", the lowest of {len(gating):,} series" if len(gating) > 1 else ""
    gain = f"a speed-up of {last.speed_up:.2f}: {last.efficiency:.0%} efficiency"
    return f"{last.scale:g} times the ranks gave {gain}{lowest}."


def _studies(benchmark: Benchmark, summaries: Sequence[Summary]) -> Iterator[Scaling]:
    own = [each for each in summaries if each.series.benchmark == benchmark.name]
    followers = _followers(benchmark, own)
    varied = (*benchmark.scaling, *followers)
    lines: dict[tuple[str, Labels], list[tuple[float, float, Summary]]] = defaultdict(list)
    for summary in own:
        series, size = summary.series, _size(benchmark, summary)
        if series.metric.better and size > 0 and summary.median is not None and summary.median > 0:
            rate = summary.median if series.metric.better == "higher" else 1 / summary.median
            shared = tuple(label for label in series.labels if label[0] not in varied)
            lines[series.metric.name, shared].append((size, rate, summary))
    for (_, shared), line in lines.items():
        line.sort(key=lambda step: step[0])
        least, base, _ = line[0]
        if line[-1][0] > least:
            steps = [Step(summary, size, size / least, rate / base) for size, rate, summary in line]
            yield Scaling(benchmark.scaling, followers, shared, steps)


def _size(benchmark: Benchmark, summary: Summary) -> float:
    try:
        return math.prod(float(summary.series.parameters[name]) for name in benchmark.scaling)
    except (KeyError, ValueError):
        return 0


def _followers(benchmark: Benchmark, summaries: list[Summary]) -> tuple[str, ...]:
    """The parameters that have one value for each shape of job, and not the same for all."""
    seen: dict[str, set[tuple[Labels, str]]] = defaultdict(set)
    for summary in summaries:
        parameters = summary.series.parameters
        shape = tuple((name, parameters.get(name, "")) for name in benchmark.scaling)
        for name, value in parameters.items():
            seen[name].add((shape, value))
    return tuple(
        name
        for name, pairs in seen.items()
        if name not in benchmark.scaling and len(dict(pairs)) == len(pairs) and len({value for _, value in pairs}) > 1
    )
