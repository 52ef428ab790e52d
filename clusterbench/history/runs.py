"""The sources of a history, boiled down to their medians and put in order. A reused measurement counts once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterbench.history.cuts import Floats
from clusterbench.questions.tune.winners import search_results
from clusterbench.run_results.model import Labels, Measurement, Metric, RunResults
from clusterbench.stats.series import execution_of, gather
from clusterbench.stats.summaries import Summary, summarise
from clusterbench.wording import labelled, some

FULL_HASH = re.compile(r"^([0-9a-f]{12})[0-9a-f]{28,}$")

Positions = NDArray[np.int64]


class Source(NamedTuple):
    name: str
    read: Callable[[], RunResults]


class SeriesName(NamedTuple):
    """What a series is about, as one run described it."""

    benchmark: str
    parameters: Labels
    row: Labels
    metric: Metric


@dataclass(frozen=True, eq=False)
class Run:
    """What one deploy measured. A year of them must fit in memory, so it keeps no single values."""

    source: str
    started: float
    labels: Mapping[str, str]
    setting: RunResults  # with just enough measurements to show its nodes and images
    subjects: Positions  # in `Timeline.subjects`
    figures: Floats  # for each of those: median, low, high and the number of samples
    unmeasured: set[tuple[str, Labels]]  # the points of which a measurement failed or is missing

    @property
    def time(self) -> str:
        return f"{datetime.fromtimestamp(self.started, UTC):%Y-%m-%dT%H:%M:%SZ}"

    @property
    def date(self) -> str:
        return f"{datetime.fromtimestamp(self.started, UTC):%Y-%m-%d %H:%M} UTC"

    @property
    def title(self) -> str:
        labels = labelled((name, FULL_HASH.sub(r"\1", value)) for name, value in self.labels.items())
        return f"{self.date} ({labels})" if labels else self.date


class Timeline(NamedTuple):
    runs: list[Run]  # the oldest first
    subjects: list[SeriesName]
    warnings: list[str]


class _Digest(NamedTuple):
    ended: float
    executions: Positions
    runs: list[Run]
    source: Source


def timeline(sources: Iterable[Source]) -> Timeline:
    """A measurement belongs to the source that ended first; of two that hold the same, to the one given first."""
    subjects: dict[SeriesName, int] = {}
    digests = [_digest(source, subjects, set()) for source in sources]
    runs: list[Run] = []
    seen: set[int] = set()
    for digest in sorted(digests, key=lambda each: each.ended):
        executions = digest.executions.tolist()
        if seen.isdisjoint(executions):
            runs += digest.runs
        elif not seen.issuperset(executions):
            runs += _digest(digest.source, subjects, seen).runs
        seen.update(executions)
    empty = [each.source.name for each in digests if not each.runs]
    warnings = [f"nothing was measured in {some(empty)}, which is left out"] if empty else []
    return Timeline(sorted(runs, key=lambda run: run.started), list(subjects), warnings)


def _digest(source: Source, subjects: dict[SeriesName, int], seen: set[int]) -> _Digest:
    results = source.read()
    executions, ended = [], 0.0
    by_labels: dict[Labels, list[Measurement]] = defaultdict(list)
    for each in results.measurements:
        if each.counted:
            if (execution := hash(execution_of(each))) in seen:
                continue
            executions.append(execution)
            ended = max(ended, each.counted.started)
        by_labels[tuple(each.earlier_labels.items()) if each.earlier_labels else ()].append(each)
    runs = [
        run
        for earlier, measurements in by_labels.items()
        for run in _run(source.name, results, {**results.labels, **dict(earlier)}, measurements, subjects)
    ]
    return _Digest(ended, np.array(executions, np.int64), runs, source)


def _run(
    source: str,
    results: RunResults,
    labels: Mapping[str, str],
    measurements: Sequence[Measurement],
    subjects: dict[SeriesName, int],
) -> Iterator[Run]:
    """Nothing, if none of the measurements has run."""
    if not (starts := [each.counted.started for each in measurements if each.counted]):
        return
    positions, figures = [], []
    for series, median, low, high, *_ in _summaries(results, measurements):
        subject = SeriesName(series.benchmark, tuple(series.parameters.items()), series.row, series.metric)
        positions.append(subjects.setdefault(subject, len(subjects)))
        figures.append((median, low, high, len(series.values)))
    places = {(each.image, *each.nodes): each for each in measurements if each.values}
    unmeasured = {
        (each.benchmark, tuple(sorted(each.parameters.items())))
        for each in measurements
        if each.status not in ("ok", "invalid")
    }
    setting = replace(results, measurements=list(places.values()), logic=(), references=())
    yield Run(
        source,
        min(starts),
        labels,
        setting,
        np.array(positions, np.int64),
        np.array(figures, float).reshape(-1, 4),
        unmeasured,
    )


def _summaries(results: RunResults, measurements: Sequence[Measurement]) -> Iterator[Summary]:
    """A search tries other points each time, so what is followed is each problem's winner, whichever that is."""
    on_each_node = results.on_each_node
    stoppings = {each.name: each.stopping for each in results.benchmarks if not each.search}
    for series in gather(each for each in measurements if each.benchmark in stoppings):
        if series.values:
            yield summarise(series, series.benchmark in on_each_node, stoppings[series.benchmark])
    for search in search_results(results):
        if search.summary and search.runs[-1] in measurements:
            yield search.summary._replace(series=replace(search.summary.series, parameters=dict(search.problem)))
