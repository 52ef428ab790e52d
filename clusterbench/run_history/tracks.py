"""Runs regrouped by what they measured: one track through time for each point, table row and metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from clusterbench.config.units import convert, kind_of
from clusterbench.run_history.cuts import Floats
from clusterbench.run_history.pairings import PairedRun, Role
from clusterbench.run_history.runs import Positions, Run, SeriesName
from clusterbench.run_results.model import Labels, Metric
from clusterbench.stats.series import Series

Key = tuple[str, Labels, str]  # benchmark, parameters and metric


@dataclass(frozen=True, eq=False)
class Track:
    series: Series  # only to name it, with the unit and direction of its latest run
    runs: Positions  # of those that have a value, in the history's runs
    figures: Floats  # for each of those: median, low, high and the number of samples
    pairings: Sequence[PairedRun | None]  # for each of those too
    is_baseline: bool = False  # in its latest run
    rows: Positions | Sequence[int] = ()  # its place among the series of each of those runs

    @property
    def medians(self) -> Floats:
        return self.figures[:, 0]


def tracks_of(
    runs: Sequence[Run], subjects: Sequence[SeriesName], is_wanted: Callable[[SeriesName], bool], warnings: list[str]
) -> list[Track]:
    """In the order of the latest run's config, and in that run's units."""
    last_run = np.full(len(subjects), -1)
    for position, run in enumerate(runs):
        last_run[run.subjects] = position
    latest: dict[Key, tuple[int, SeriesName]] = {}  # by key: the track's number, and its subject
    track_of, factor_of = np.full(len(subjects), -1), np.ones(len(subjects))
    positions = np.argsort(-last_run, kind="stable")[: np.count_nonzero(last_run >= 0)].tolist()
    for position, key in zip(positions, _keys([subjects[each] for each in positions]), strict=True):
        if key not in latest and not is_wanted(subjects[position]):
            continue
        number, newest = latest.setdefault(key, (len(latest), subjects[position]))
        if factor := _factor(subjects[position].metric, newest.metric.unit, warnings):
            track_of[position], factor_of[position] = number, factor
    subject_of_row = np.concatenate([run.subjects for run in runs])
    run_of_row = np.repeat(np.arange(len(runs)), [len(run.subjects) for run in runs])
    place_of_row = np.concatenate([np.arange(len(run.subjects)) for run in runs])
    figures = np.concatenate([run.figures for run in runs])
    pairings = [pairing for run in runs for pairing in run.pairings]
    figures[:, :3] *= factor_of[subject_of_row, None]
    order = np.argsort(track_of[subject_of_row], kind="stable")
    _left_out, *rows = np.split(order, track_of[subject_of_row][order].searchsorted(np.arange(len(latest))))
    return [
        Track(
            Series(benchmark, dict(parameters), row, metric, 0, [], [], rounding=rounding),
            *(run_of_row[own], figures[own], [pairings[each] for each in own.tolist()], role.is_baseline),
            rows=place_of_row[own],
        )
        for (_, (benchmark, parameters, row, metric, role, rounding)), own in zip(latest.values(), rows, strict=True)
    ]


def _keys(subjects: Sequence[SeriesName]) -> list[Key]:
    """`subjects` has the latest first. A comparison's only variant is one series, even if each run names it anew."""

    def key(subject: SeriesName, parameters: Labels) -> Key:
        return subject.benchmark, tuple(sorted(parameters + subject.row)), subject.metric.name

    among_several = {key(each, each.parameters) for each in subjects if each.role == Role()}
    only_variants: dict[Key, Key] = {}  # by family: the key of the latest
    keys = []
    for each in subjects:
        own, family = key(each, each.parameters), each.role.family
        is_named = family is None or own in among_several
        keys.append(own if is_named else only_variants.setdefault(key(each, family or ()), own))
    return keys


def _factor(metric: Metric, unit: str, warnings: list[str]) -> float | None:
    """What brings an earlier run's values into the present unit; None if nothing can."""
    if kind_of(metric.unit) == kind_of(unit):
        return convert(1.0, metric.unit, unit)
    if not metric.unit or not unit:
        warnings.append(f"some runs give {metric.name} without a unit, so it is taken to be in {metric.unit or unit}")
        return 1
    warnings.append(f"{metric.name} is now in {unit}, so the runs that give it in {metric.unit} are left out")
    return None
