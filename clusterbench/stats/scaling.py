"""Speed-up and efficiency, where the number of cores is a parameter."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clusterbench.run_results.model import Labels, Measurement
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.stats.summaries import Summary


class Step(NamedTuple):
    summary: Summary
    size: float  # its cores
    scale: float  # over the fewest cores
    speed_up: float  # in work done per second

    @property
    def efficiency(self) -> float:
        return self.speed_up / self.scale


class Scaling(NamedTuple):
    """One metric of one point, from its fewest cores to its most."""

    parameters: tuple[str, ...]
    followers: tuple[str, ...]  # parameters that change with the cores, as a process grid or a problem size does
    shared: Labels
    steps: list[Step]
    kind: str | None  # weak or strong, if the config says which


def scaling_studies(benchmarks: Sequence[Benchmark], summaries: Sequence[Summary]) -> list[Scaling]:
    return [study for benchmark in benchmarks if benchmark.scaling for study in _studies(benchmark, summaries)]


def scaling_verdict(studies: Sequence[Scaling]) -> str:
    gating = [study for study in studies if study.steps[0].summary.series.metric.is_primary] or studies
    study = min(gating, key=lambda study: study.steps[-1].efficiency)
    last = study.steps[-1]
    lowest = f", the lowest of {len(gating):,} series" if len(gating) > 1 else ""
    if study.kind == "weak":
        return f"Weak scaling to {last.scale:g} times the cores and work kept {last.efficiency:.0%} efficiency{lowest}."
    gain = f"a speed-up of {last.speed_up:.2f}: {last.efficiency:.0%} efficiency"
    return f"{last.scale:g} times the cores gave {gain}{lowest}."


def _studies(benchmark: Benchmark, summaries: Sequence[Summary]) -> Iterator[Scaling]:
    own = [each for each in summaries if each.series.benchmark == benchmark.name]
    followers = _followers(benchmark, own)
    varied = (*benchmark.scaling, *followers)
    lines: dict[tuple[str, Labels], list[tuple[float, float, Summary]]] = defaultdict(list)
    for summary in own:
        series, size = (
            summary.series,
            cores_of(benchmark.scaling, summary.series.parameters, next(iter(summary.series.sources), None)),
        )
        if series.metric.better and size > 0 and summary.median is not None and summary.median > 0:
            rate = summary.median if series.metric.better == "higher" else 1 / summary.median
            if benchmark.scaling_kind == "weak" and series.metric.better == "lower":
                rate *= size  # the work that was done in that time grew with the cores
            shared = tuple(label for label in series.labels if label[0] not in varied)
            lines[series.metric.name, shared].append((size, rate, summary))
    for (_, shared), line in lines.items():
        line.sort(key=lambda step: step[0])
        least, base, _ = line[0]
        if len(line) > 1:
            steps = [Step(summary, size, size / least, rate / base) for size, rate, summary in line]
            yield Scaling(benchmark.scaling, followers, shared, steps, benchmark.scaling_kind)


def cores_of(scaling: Sequence[str], parameters: Mapping[str, str], source: Measurement | None) -> float:
    if source and source.cores:
        return source.cores
    try:  # format 1 does not record them, but there the parameters are the counts of nodes and ranks
        return math.prod(float(parameters[name]) for name in scaling)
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
