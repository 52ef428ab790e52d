"""Suites of 20 unchanged benchmarks, as real machines have measured them, through the real `compare`."""

import random
from dataclasses import replace

from clusterbench.findings.two_runs import contrast
from clusterbench.run_results.model import Metric
from tests.analysis.runs import attempt, measured, run
from tests.real_noise import FRESH, real_nights

DAY = 86400


def on_day(measurement, day, **fields):
    ran = replace(attempt(node=measurement.node, started=1.7e9 + day * DAY), **fields)
    return replace(measurement, attempts=[ran], counted=ran)


def suite(data, machine, day, slowdowns):
    """None if some benchmark has too few values on that day."""
    series, better = real_nights(data)
    if any(len(series.get((name, machine), {}).get(day, ())) < 6 for name in better):
        return None
    factors = {name: slowdowns.get(name, 1) ** (1 if better[name] == "lower" else -1) for name in better}
    return run(
        [
            on_day(measured(value * factors[name], Metric("value", better=way), benchmark=name, node=machine), day)
            for name, way in better.items()
            for value in series[name, machine][day]
        ]
    )


def comparisons(data, count, days, other_machine=False, slowdown=1, seed=1, **options):
    """Each with whether the benchmark that has been slowed is called worse."""
    series, better = real_nights(data)
    generator, machines = random.Random(seed), sorted({machine for _, machine in series} - {FRESH})
    while count:
        (first, second), day, name = (
            generator.sample(machines, 2),
            generator.randrange(483),
            generator.choice([*better]),
        )
        if (base := suite(data, first, day, {})) and (
            new := suite(data, second if other_machine else first, day + days, {name: slowdown})
        ):
            found, count = contrast(base, new, **options), count - 1
            yield found, any(each.verdict == "worse" and each.series.benchmark == name for each in found.comparisons)
