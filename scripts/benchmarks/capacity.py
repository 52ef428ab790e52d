"""`capacity` beside a plain bisection and a sweep of powers of two, on simulated servers with 512 loads."""

from collections import defaultdict
from functools import partial
from statistics import mean

import numpy as np
from ratios import Ratio

from tests.questions.capacities import CURVES, HIGHEST, benchmark_of, by_clusterbench, server

TRIALS = 1000  # for each curve
SWEEP_REPEATS = 3


def bisection(latency):
    low, high = 0, HIGHEST + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if latency(middle) <= 1 else (low, middle)
    return low


def powers_of_two(latency):
    medians = {2**power: np.median([latency(2**power) for _ in range(SWEEP_REPEATS)]) for power in range(10)}
    return max((load for load, median in medians.items() if median <= 1), default=0)


def scores(search, noise):
    random, found = np.random.default_rng(1), defaultdict(list)
    for curve in [*CURVES] * TRIALS:
        (capacity, latency), runs = server(random, curve, noise), []
        load = search(lambda load: runs.append(load) or latency(load))  # noqa: B023 - it is called at once
        found["a load named that misses the limits"].append(100 * (load > capacity))
        found["a load named that misses, or is over 10% too low"].append(
            100 * (not 0.9 * int(capacity) <= load <= capacity)
        )
        found["runs"].append(len(runs))
    return {name: mean(values) for name, values in found.items()}


def measure():
    for noise, bounds in ((0.02, (1, 5, 32)), (0.05, (1, 25, 36))):
        ours = scores(partial(by_clusterbench, benchmark_of()), noise)
        for peer, search in {"a plain bisection": bisection, "powers of two, 3 repeats": powers_of_two}.items():
            for (name, theirs), most in zip(scores(search, noise).items(), bounds, strict=True):
                yield Ratio(
                    f"{noise:.0%} noise: {name}", peer, ours[name], theirs, "runs" if name == "runs" else "%", 1, most
                )
