"""Measurements regrouped by what was measured: one series for each point, table row and metric."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median

from clusterbench.config.units import kind_of
from clusterbench.run_results.model import SECONDS, Labels, Measurement, Metric
from clusterbench.wording import labelled

PointKey = tuple[str, ...]
TIME_NAME = re.compile(
    r"(?i)(^|[\W_])([mun]?s|[mun]?secs?|seconds|elapsed|duration|latency|cycles)($|[\W_])|time($|[\W_])"
)


@dataclass(slots=True, eq=False)
class Series:
    benchmark: str
    parameters: Mapping[str, str]
    row: Labels
    metric: Metric
    planned: int  # measurements of the point, with a value or without
    values: list[float]
    sources: list[Measurement]  # of each value
    searched: tuple[str, ...] = ()  # the parameters whose values are part of the answer, as a winner's are
    rounding: float = 0  # the finest of its values', since some programs drop their last zeros
    is_lower_bound: bool = False  # the true value may be any higher one

    @property
    def point_identity(self) -> Labels:
        return identity(self.parameters, self.searched)

    @property
    def labels(self) -> Labels:
        """The parameters, and the table's groups that act as such."""
        return (*self.parameters.items(), *self.row)

    @property
    def point(self) -> str:
        return f"{self.benchmark} ({labelled(self.labels)})" if self.labels else self.benchmark

    def samples(self) -> Iterator[tuple[Measurement, float]]:
        return zip(self.sources, self.values, strict=True)

    def node_medians(self) -> list[float]:
        return self._medians(each.node for each in self.sources)

    def process_medians(self) -> list[float]:
        """Values that met the same process of a service describe that process, and so count as one."""
        processes = [each.counted and each.counted.service for each in self.sources]
        return self._medians(name or place for place, name in enumerate(processes)) if any(processes) else self.values

    def _medians(self, keys: Iterable[Hashable]) -> list[float]:
        alike = defaultdict(list)
        for key, value in zip(keys, self.values, strict=True):
            alike[key].append(value)
        return [median(values) for values in alike.values()]


def can_fail_run(metric: Metric) -> bool:
    """Whether a change in this metric can fail the run."""
    return metric.is_primary and metric.better is not None


def is_impossible(metric: Metric, value: float) -> bool:
    """A time of zero or less: the work was skipped, or is too short for its timer."""
    if value > 0 or metric.better != "lower":
        return False
    return kind_of(metric.unit) == "time" if metric.unit else bool(TIME_NAME.search(metric.name))


def identity(parameters: Mapping[str, str], searched: Collection[str]) -> Labels:
    """What makes a point the same in another run."""
    return tuple(sorted(each for each in parameters.items() if each[0] not in searched))


def point_key(of: Series | Measurement) -> PointKey:
    return (of.benchmark, *of.parameters, *of.parameters.values())


def by_point(measurements: Iterable[Measurement]) -> dict[PointKey, list[Measurement]]:
    points = defaultdict(list)
    for measurement in measurements:
        points[point_key(measurement)].append(measurement)
    return points


def gather(measurements: Iterable[Measurement]) -> list[Series]:
    """Every series, in the config's order. A point without any value keeps an empty one, so that it stays in sight."""
    return [series for point in by_point(measurements).values() for series in _of_point(point)]


def _of_point(point: list[Measurement]) -> Iterable[Series]:
    benchmark, parameters = point[0].benchmark, point[0].parameters
    found: dict[tuple[str, Labels], Series] = {}
    for measurement in point:
        for metric, value, row, rounding in measurement.values:
            if (series := found.get(key := (metric.name, row))) is None:
                found[key] = Series(
                    benchmark, parameters, row, metric, len(point), [value], [measurement], (), rounding or 0
                )
                continue
            if rounding and not 0 < series.rounding <= rounding:
                series.rounding = rounding
            if series.sources[-1] is measurement:
                series.values[-1] = value  # A row printed twice by one process is still one sample.
            else:
                series.values.append(value)
                series.sources.append(measurement)
    return found.values() or [Series(benchmark, parameters, (), SECONDS, len(point), [], [])]


def execution_of(measurement: Measurement) -> Hashable:
    """The same in every run and report that holds this very measurement, as its id is not where a value is hidden."""
    attempt = measurement.counted
    assert attempt
    parameters = frozenset(measurement.parameters.items())
    return measurement.benchmark, parameters, measurement.repeat, attempt.node, attempt.slot, attempt.started
