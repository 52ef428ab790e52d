"""Runs regrouped by what they measured: one track through time for each point, table row and metric."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clusterbench.config.units import convert, kind_of
from clusterbench.run_history.cuts import Floats
from clusterbench.run_history.runs import Positions, Run, SeriesName
from clusterbench.run_results.model import Labels, Metric
from clusterbench.stats.series import Series


@dataclass(frozen=True, eq=False)
class Track:
    series: Series  # only to name it, with the unit and direction of its latest run
    runs: Positions  # of those that have a value, in the history's runs
    figures: Floats  # for each of those: median, low, high and the number of samples

    @property
    def medians(self) -> Floats:
        return self.figures[:, 0]


def tracks_of(runs: Sequence[Run], subjects: Sequence[SeriesName], warnings: list[str]) -> list[Track]:
    """In the order of the latest run's config, and in that run's units."""
    last_run = np.full(len(subjects), -1)
    for position, run in enumerate(runs):
        last_run[run.subjects] = position
    latest: dict[tuple[str, Labels, str], tuple[int, SeriesName]] = {}  # by key: the track's number, and its subject
    track_of, factor_of = np.full(len(subjects), -1), np.ones(len(subjects))
    for position in np.argsort(-last_run, kind="stable")[: np.count_nonzero(last_run >= 0)]:
        benchmark, parameters, row, metric = subject = subjects[position]
        key = benchmark, tuple(sorted(parameters + row)), metric.name
        number, newest = latest.setdefault(key, (len(latest), subject))
        if factor := _factor(metric, newest.metric.unit, warnings):
            track_of[position], factor_of[position] = number, factor
    subject_of_row = np.concatenate([run.subjects for run in runs])
    run_of_row = np.repeat(np.arange(len(runs)), [len(run.subjects) for run in runs])
    figures = np.concatenate([run.figures for run in runs])
    figures[:, :3] *= factor_of[subject_of_row, None]
    order = np.argsort(track_of[subject_of_row], kind="stable")
    _left_out, *rows = np.split(order, track_of[subject_of_row][order].searchsorted(np.arange(len(latest))))
    return [
        Track(Series(benchmark, dict(parameters), row, metric, 0, [], []), run_of_row[own], figures[own])
        for (_, (benchmark, parameters, row, metric)), own in zip(latest.values(), rows, strict=True)
    ]


def _factor(metric: Metric, unit: str, warnings: list[str]) -> float | None:
    """What brings an earlier run's values into the present unit; None if nothing can."""
    if kind_of(metric.unit) == kind_of(unit):
        return convert(1.0, metric.unit, unit)
    if not metric.unit or not unit:
        warnings.append(f"some runs give {metric.name} without a unit, so it is taken to be in {metric.unit or unit}")
        return 1
    warnings.append(f"{metric.name} is now in {unit}, so the runs that give it in {metric.unit} are left out")
    return None
