"""Servers whose true capacity is known, searched by the real strategy. The limit on their latency is 1."""

from itertools import count

import yaml

from clusterbench import load_config
from clusterbench.findings.run import analyse
from clusterbench.questions.capacity.question import CapacitySearch, Prober
from clusterbench.run_results.model import Measurement, Metric, RunResults, Value
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.workloads.points import describe

LATENCY = Metric("latency", "", "lower", max=1)
HIGHEST = 512

# Each gives the latency at a share of the true capacity.
CURVES = {
    "queue": lambda share: 0.2 / (1 - 0.8 * share) if share < 1.2 else 5 * share,
    "line": lambda share: 0.1 + 0.9 * share,
    "cliff": lambda share: 0.5 if share <= 1 else 5,
}


def benchmark_of(loads=f"{{from: 1, to: {HIGHEST}}}") -> Benchmark:

    keys = yaml.safe_load(f"{{command: 'true', timeout: 1, capacity: load, params: {{load: {loads}}}}}")
    return describe(load_config(keys).benchmarks[0], None)


def server(random, curve, noise=0.02, outliers=0.02):
    """A true capacity, and a function that measures the latency at a load."""
    capacity = random.uniform(8, 400)

    def latency(load):
        slowdown = 1.5 if random.random() < outliers else 1
        return CURVES[curve](load / capacity) * random.lognormal(0, noise) * slowdown

    return capacity, latency


def searched(benchmark, latency, rows=()):
    """What the report finds, and the measurements. Where `latency` gives None, the run fails."""
    prober, rows, numbers = Prober(CapacitySearch(benchmark), {}), list(rows), count()
    while requests := prober.next(rows, 1):
        for (point,), repeat, *_ in requests:
            value = latency(float(point["load"]))
            status, values = ("failed", ()) if value is None else ("ok", (Value(LATENCY, value),))
            name = f"{next(numbers)}"
            rows.append(Measurement(name, benchmark.name, point, repeat, "", name, status, "broken", values=values))
    return analyse(RunResults("run", [benchmark], rows)), rows


def by_clusterbench(benchmark, latency):
    findings, _ = searched(benchmark, latency)
    return float(findings.answers["capacity"].result[0].load or 0)
