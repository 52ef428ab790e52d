"""The sources of a history, boiled down to their medians and put in order. A reused measurement counts once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterbench.findings.run import summaries_of
from clusterbench.questions.registry import questions_of
from clusterbench.run_history.cuts import Floats
from clusterbench.run_history.pairings import PairedRun, Role, pairings_of, roles_of
from clusterbench.run_results.model import Labels, Measurement, Metric, RunResults
from clusterbench.stats.series import Series, execution_of
from clusterbench.stats.summaries import Summary
from clusterbench.wording import labelled, short_hashes

MOST_SAMPLES = 10  # that are kept of a series, for its mark on the page

Positions = NDArray[np.int64]
Subjects = dict[tuple[str, Labels, Labels, Metric, Role, float], int]  # positions, by a `SeriesName` as a tuple


class Source(NamedTuple):
    name: str
    read: Callable[[], RunResults]


class SeriesName(NamedTuple):
    """What a series is about, as one run described it."""

    benchmark: str
    parameters: Labels
    row: Labels
    metric: Metric
    role: Role
    rounding: float = 0


class FirstSamples:
    """The first few values of each of a run's series, with their nodes. They are flat, to take little room."""

    def __init__(self) -> None:
        self._values, self._ends = array("d"), array("L", [0])
        self._nodes, self._units = list[str](), list[str]()

    def add(self, series: Series) -> None:
        self._values.extend(series.values[:MOST_SAMPLES])
        self._nodes += [each.node for each in series.sources[:MOST_SAMPLES]]
        self._ends.append(len(self._values))
        self._units.append(series.metric.unit)

    def of(self, row: int) -> tuple[list[tuple[str, float]], str]:
        """Each with its node, and then their unit."""
        own = slice(*self._ends[row : row + 2])
        return list(zip(self._nodes[own], self._values[own], strict=True)), self._units[row]


@dataclass(frozen=True, eq=False)
class Run:
    """What one deploy measured. A year of them must fit in memory, so it keeps no measurements whole."""

    source: Source
    started: float
    labels: Mapping[str, str]
    setting: RunResults  # with just enough measurements to show its nodes and images
    subjects: Positions  # in `Timeline.subjects`
    figures: Floats  # for each of those: median, low, high and the number of samples
    pairings: Sequence[PairedRun | None]  # for each of those too
    samples: FirstSamples

    @property
    def time(self) -> str:
        return f"{datetime.fromtimestamp(self.started, UTC):%Y-%m-%dT%H:%M:%SZ}"

    @property
    def date(self) -> str:
        return f"{datetime.fromtimestamp(self.started, UTC):%Y-%m-%d %H:%M} UTC"

    @property
    def title(self) -> str:
        labels = short_hashes(labelled(self.labels.items()))
        return f"{self.date} ({labels})" if labels else self.date


class Unmeasured(NamedTuple):
    """A source that has measured nothing."""

    source: Source
    deployed: float | None
    labels: Mapping[str, str]


class Timeline(NamedTuple):
    runs: list[Run]  # the oldest first
    subjects: list[SeriesName]
    unmeasured: list[Unmeasured]

    def with_labels(self, are_wanted: Callable[[Mapping[str, str]], bool]) -> "Timeline":
        runs = [run for run in self.runs if are_wanted(run.labels)]
        return Timeline(runs, self.subjects, [each for each in self.unmeasured if are_wanted(each.labels)])

    @property
    def last(self) -> Source:
        """It may have measured nothing."""
        times = [(each.deployed or 0, each.source) for each in self.unmeasured]
        return max([*times, *((run.started, run.source) for run in self.runs)], key=lambda each: each[0])[1]


class _Digest(NamedTuple):
    ended: float
    executions: Positions
    runs: list[Run]
    source: Source
    deployed: float | None  # if it has measured nothing
    labels: Mapping[str, str]


def timeline(sources: Iterable[Source]) -> Timeline:
    """A measurement belongs to the source that ended first; of two that hold the same, to the one given first."""
    subjects: Subjects = {}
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
    runs.sort(key=lambda run: run.started)
    unmeasured = [Unmeasured(each.source, each.deployed, each.labels) for each in digests if not each.runs]
    return Timeline(runs, list(map(SeriesName._make, subjects)), unmeasured)


def _digest(source: Source, subjects: Subjects, seen: set[int]) -> _Digest:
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
        for run in _run(source, results, {**results.labels, **dict(earlier)}, measurements, subjects)
    ]
    return _Digest(ended, np.array(executions, np.int64), runs, source, results.deployed, results.labels)


def _run(
    source: Source,
    results: RunResults,
    labels: Mapping[str, str],
    measurements: Sequence[Measurement],
    subjects: Subjects,
) -> Iterator[Run]:
    """Nothing, if none of the measurements has run."""
    if not (starts := [each.counted.started for each in measurements if each.counted]):
        return
    positions, figures, pairings, samples = [], [], [], FirstSamples()
    for (series, median, low, high, _, _, _), role, pairing in _summaries(results, measurements):
        parameters = tuple(series.parameters.items())
        if series.searched:
            parameters = tuple(each for each in parameters if each[0] not in series.searched)
        rounding = series.rounding and float(f"{series.rounding:.2g}")  # a formula's differs a little from run to run
        subject = series.benchmark, parameters, series.row, series.metric, role, rounding
        positions.append(subjects.setdefault(subject, len(subjects)))
        figures.append((median, low, high, len(series.values)))
        pairings.append(pairing)
        samples.add(series)
    places = {(each.image, *each.nodes): each for each in measurements if each.values}
    setting = replace(results, measurements=list(places.values()), logic=(), references=())
    yield Run(
        source,
        min(starts),
        labels,
        setting,
        np.array(positions, np.int64),
        np.array(figures, float).reshape(-1, 4),
        pairings,
        samples,
    )


def _summaries(
    results: RunResults, measurements: Sequence[Measurement]
) -> Iterator[tuple[Summary, Role, PairedRun | None]]:
    """Of these measurements. Where the points were chosen, it takes all of the run's to tell which stand for it."""
    own = questions_of(results.benchmarks, measurements)
    is_whole = len(measurements) == len(results.measurements)
    whole = own if is_whole else questions_of(results.benchmarks, results.measurements)
    ids, no_role = {each.id for each in measurements}, Role()
    for part, question in zip(own, whole, strict=True):
        series = (question if question.chooses_points else part).series()
        roles, pairings = roles_of(question.benchmark, series), pairings_of(results, question.benchmark, series)
        for summary in summaries_of(question, [each for each in series if each.values and each.sources[-1].id in ids]):
            yield summary, roles.get(summary.series, no_role), pairings.get(summary.series)
