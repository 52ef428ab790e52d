"""Simulated nights, for the tests and for scripts/benchmarks/history.py."""

from dataclasses import replace

import numpy as np

from clusterbench.run_history.cuts import ALPHA_OF_ONE
from clusterbench.run_history.findings import MIN_EFFECT, analyse_history
from clusterbench.run_history.runs import Source
from clusterbench.run_history.signals import signal_of
from clusterbench.run_history.tracks import Track
from clusterbench.run_history.trends import trend_of
from clusterbench.run_results.model import Measurement, Metric, Value
from clusterbench.rundir.benchmark import Comparison
from clusterbench.stats.series import Series
from tests.analysis.runs import attempt, run

TIME = Metric("time", "ms", "lower")
FIRST_NIGHT, DAY = 1_767_232_800, 86_400  # 2026-01-01 02:00 UTC


def noisy(random, levels, noise=0.02, outliers=0.05):
    """An outlier is 10% to 40% slow."""
    shape = np.shape(levels)
    slow = (random.random(shape) < outliers) * random.uniform(0.1, 0.4, shape)
    return np.asarray(levels) * random.normal(1, noise, shape) * (1 + slow)


def with_step(nights, first, size=0.05):
    return 100 * np.where(np.arange(nights) < first, 1, 1 + size)


def trend(values):
    """What `history` makes of a lone series, without the runs around it."""
    figures = np.column_stack([values, values, values, np.ones(len(values))])
    track = Track(Series("bench", {}, (), TIME, 0, [], []), np.arange(len(values)), figures, [None] * len(values))
    return trend_of(signal_of(track, []), ALPHA_OF_ONE, MIN_EFFECT)


def first_alarm(values, start=1):
    """Run every night: the first night from `start` on that ends with status 3, or None."""
    return next((night for night in range(start, len(values)) if trend(values[: night + 1]).loss), None)


def night(number, values, metric=TIME, **fields):
    """A run with one measurement for each value, at the points n=0, n=1 and so on."""
    measurements = []
    for point, value in enumerate(np.atleast_1d(values).tolist()):
        ran = attempt(started=FIRST_NIGHT + number * DAY + point)
        place = f"{point:016x}.0", "bench", {"n": str(point)}, 0, "task", "", "ok", "", "node1", 0
        measurements.append(Measurement(*place, [Value(metric, value)], [ran], ran))
    return replace(run(measurements, labels={"commit": f"c{number}"}, has_printed_units=True), **fields)


def compared_night(number, base, variants, metric=TIME, baseline="old", ids=None):
    """A run with `compare`. `base` and each of the `variants`, by name, hold one value for each pair."""
    measurements = []
    for build, values in {baseline: base, **variants}.items():
        point = (ids or {}).get(build, build)
        for repeat, value in enumerate(np.atleast_1d(values).tolist()):
            ran = attempt(started=FIRST_NIGHT + number * DAY + len(measurements))
            place = f"{point}.{repeat}", "bench", {"build": build}, repeat, "task", f"g{repeat}", "ok", "", "node1", 0
            measurements.append(Measurement(*place, [Value(metric, value)], [ran], ran))
    return run(measurements, Comparison("build", baseline), labels={"commit": f"c{number}"}, has_printed_units=True)


def nights(values, metric=TIME):
    return [night(number, each, metric) for number, each in enumerate(values)]


def quiet(*stretches):
    """Each stretch is a level, or one for each point, and its number of nights."""
    exact = np.concatenate([[level] * count for level, count in stretches])
    return noisy(np.random.default_rng(1), exact, noise=0.005, outliers=0)


def history_of(runs, **options):
    return analyse_history(
        [Source(f"run{number}", lambda each=each: each) for number, each in enumerate(runs)], **options
    )
